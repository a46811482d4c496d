"""Alters a run in the terms of its source: switch a condition, suppress a statement, set a value."""
