"""Relevant inputs: which input bytes a value depends on, in which role, and how strongly."""
