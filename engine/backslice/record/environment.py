"""The environment that a recorded program inherits."""

import os
from pathlib import Path


def inherited_environment() -> dict[str, str]:
    """The environment that we started with. In the C locale, `os.environ` gains LC_CTYPE."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry.find("=") > 0)
