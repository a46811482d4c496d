"""Each module here is a suite: it has `run(bench: Bench) -> Iterator[Figure]`."""
