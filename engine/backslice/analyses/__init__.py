"""The questions that can be asked of a run. Each returns records, and knows nothing of editors."""
