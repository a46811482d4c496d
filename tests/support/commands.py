"""Runs the installed commands, as a user would."""

import os
import subprocess
import sys
from pathlib import Path


def script(name):
    """The path of `backslice`, or of a server such as `backslice-dap`."""
    return Path(sys.executable).with_name(name)


def backslice(*args, cwd=None, stdin="", env=None, status=0, timeout=120, launcher=()):
    """Runs `backslice ARGS`, and checks its exit status (unless None). The output is text."""
    done = subprocess.run(
        [*launcher, script("backslice"), *map(str, args)],
        cwd=cwd,
        input=stdin,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=timeout,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done
