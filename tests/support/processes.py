"""Looks at the processes that a test has started."""

import time
from pathlib import Path


def descendants(pid, zombies=False):
    """The processes below `pid`."""
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        status = status_fields(int(folder.name))
        if status and (zombies or status[0] != "Z"):
            parents[int(folder.name)] = int(status[1])
    found = [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


def is_alive(pid):
    status = status_fields(pid)
    return bool(status) and status[0] != "Z"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def status_fields(pid):
    """The fields of /proc/PID/stat after the name: the state, the parent and so on."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return []
