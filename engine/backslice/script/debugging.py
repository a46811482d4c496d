"""Debugging a script itself, with debugpy. It listens on the loopback interface only."""

import os
import re
from collections.abc import Callable

from backslice.errors import SetupError

HOST = "127.0.0.1"
WAITING = re.compile(rf"Waiting for a Python debugger on {re.escape(HOST)}:(\d+)")
"""How another process learns the port."""


def wait_for_debugger(port: int, report: Callable[[str], None]) -> None:
    os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")
    import debugpy

    try:
        debugpy.configure(subProcess=False)  # Ours are gdb and replays, not Python.
        _, port = debugpy.listen((HOST, port))
    except (OSError, RuntimeError) as error:
        raise SetupError(
            f"debugpy cannot listen on {HOST}:{port}: {error}. Choose another with --port."
        ) from None
    report(f"Waiting for a Python debugger on {HOST}:{port}.")
    debugpy.wait_for_client()
