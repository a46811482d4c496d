"""Makes rare failures of threaded programs happen, and says what a stuck program waits for."""
