"""Building the tool, and recording a program and its processes with it."""
