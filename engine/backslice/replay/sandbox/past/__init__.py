"""What a recording knows that a branch will need: its system calls, files and schedule."""
