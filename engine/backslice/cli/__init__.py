"""The `backslice` command: a front end for the commands, and those that need the terminal."""
