"""Questions about the whole run, which the index makes quick: calls, writes and coverage."""
