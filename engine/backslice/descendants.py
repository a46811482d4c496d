"""Ends every process that this one started, however far down."""

import contextlib
import ctypes
import os
import signal

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """From now on, a descendant whose parent ends becomes our child."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> None:
    adopt_orphans()
    while killed := [child for child in _children() if _kill(child)]:
        for child in killed:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(child, 0)


def _kill(process: int) -> bool:
    try:
        os.kill(process, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _children() -> list[int]:
    import psutil

    return [child.pid for child in psutil.Process().children()]
