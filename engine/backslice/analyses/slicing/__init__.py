"""Dynamic slices and value chains: one backward walk over the run's dependences."""
