"""Scripts over a whole run. The public names are those that `backslice` itself exports."""
