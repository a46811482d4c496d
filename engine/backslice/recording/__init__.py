"""Recordings: their format, making them, and building the tool that does."""
