"""Looks at the processes that a test has started. Any of them may end while it is looked at."""

import os
import time
from contextlib import suppress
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


def children(pid):
    return [each for each in descendants(pid) if status_fields(each)[1:2] == [str(pid)]]


def name_of(pid):
    return _read(pid, "comm").decode().strip()


def command_line(pid):
    return os.fsdecode(_read(pid, "cmdline")).split("\0")


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def status_fields(pid):
    """The fields of /proc/PID/stat after the name: the state, the parent and so on."""
    return _read(pid, "stat").rpartition(b")")[2].decode().split()


def _read(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""
