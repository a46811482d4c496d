"""Backslice: record one run of a program, then ask what happened and why."""
