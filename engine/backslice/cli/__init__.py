"""The `backslice` command. A module for each subcommand, which imports the engine only when run."""
