"""Makes a failure smaller: its inputs, its events, or the part of the run that is kept."""
