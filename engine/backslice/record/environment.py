"""The environment that a recorded program inherits."""

import os
from pathlib import Path


def inherited_environment() -> dict[str, str]:
    """`os.environ` will not do: in the C locale, Python adds LC_CTYPE to it."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry.find("=") > 0)
