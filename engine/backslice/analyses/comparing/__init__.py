"""Where two runs part, in control and in values."""
