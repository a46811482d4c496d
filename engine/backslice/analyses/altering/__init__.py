"""Alters a run in terms of its source: switch a condition, suppress a statement, set a value."""
