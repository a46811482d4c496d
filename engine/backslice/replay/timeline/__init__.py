"""Time travel: replay processes, checkpoints and motion. Knows nothing of symbols."""
