"""Backslice: record one run of a program, then ask what happened and why."""

__version__ = "0.1.0"
