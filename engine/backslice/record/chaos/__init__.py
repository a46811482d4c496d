"""Makes rare failures of threaded programs happen, and notices deadlocks."""
