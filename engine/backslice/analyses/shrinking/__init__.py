"""Makes a recording smaller: fewer events, or only a part of the run."""
