"""System calls that only ask something, or whose effect no branch can see."""

import errno
import os
import random
import struct
import termios
from typing import NamedTuple

from backslice.branching.past.calls import Arguments, Call
from backslice.branching.past.paths import PATH_ARGUMENT, path_of
from backslice.branching.sandbox.descriptors import Descriptors
from backslice.branching.sandbox.filesystem import FileSystem
from backslice.branching.sandbox.world import Request, World, fail


class _Query(NamedTuple):
    keys: tuple[int, ...] = ()
    """The arguments that the answer depends on."""
    outputs: tuple[int, ...] = ()
    default: int | None = None
    """When the recording has no answer. None stops the branch."""
    on_descriptor: bool = False
    changes: bool = False
    """An answer holds only in its own place."""


_DONE = _Query(default=0, changes=True)
_DONE_TO_DESCRIPTOR = _Query(default=0, on_descriptor=True, changes=True)
_MISSING = _Query(default=-errno.ENOSYS)

QUERIES = {
    **dict.fromkeys(("getuid", "geteuid"), _Query(default=os.getuid())),
    **dict.fromkeys(("getgid", "getegid"), _Query(default=os.getgid())),
    **dict.fromkeys(("getppid", "getpgrp", "getsid", "getpgid"), _Query(default=1)),
    **dict.fromkeys(("sched_yield", "msync", "mlock", "munlock", "mlockall", "sync"), _DONE),
    **dict.fromkeys(("setrlimit", "setpriority", "sched_setaffinity", "membarrier"), _DONE),
    **dict.fromkeys(("fsync", "fdatasync", "fadvise64", "flock", "fchmod"), _DONE_TO_DESCRIPTOR),
    **dict.fromkeys(("fchown", "bind", "listen", "setsockopt", "readahead"), _DONE_TO_DESCRIPTOR),
    **dict.fromkeys(("clone3", "rseq", "openat2", "io_uring_setup", "pidfd_open"), _MISSING),
    **dict.fromkeys(("getsockname", "getpeername"), _Query((), (1, 2), -errno.ENOTCONN, True)),
    **dict.fromkeys(("getxattr", "lgetxattr"), _Query((3,), (2,), -errno.ENOTSUP, changes=True)),
    "getsockopt": _Query((1, 2), (3, 4), -errno.ENOPROTOOPT, True),
    "ioctl": _Query((1,), (2,), -errno.ENOTTY, True),
    "fstatfs": _Query((), (1,), -errno.ENOSYS, True),
    "statfs": _Query((), (1,), -errno.ENOSYS),
    "statx": _Query((2, 3), (4,), -errno.ENOSYS, changes=True),
    "umask": _Query(default=0o022, changes=True),
    "uname": _Query((), (0,)),
    "sysinfo": _Query((), (0,), -errno.ENOSYS),
    "times": _Query((), (0,), 0),
    "getrusage": _Query((0,), (1,), 0),
    "getgroups": _Query((0,), (1,), 0),
    "getpriority": _Query((0, 1), (), 20),
    "getcpu": _Query((), (0, 1), -errno.ENOSYS),
    "clock_getres": _Query((0,), (1,), -errno.EINVAL),
    "getrlimit": _Query((0,), (1,), -errno.EINVAL),
    "prlimit64": _Query((1,), (3,), -errno.EINVAL),
    "sched_getaffinity": _Query((1,), (2,), -errno.ENOSYS),
    "wait4": _Query((0, 2), (1, 3), -errno.ECHILD, changes=True),
    "waitid": _Query((0, 1, 3), (2, 4), -errno.ECHILD, changes=True),
}

_NEVER_REPEATED = (
    "execve",
    "execveat",
    "ptrace",
    "shmat",
    "shmdt",
    "sendmmsg",
    "recvmmsg",
    "splice",
)
_MOST_RANDOM = 1 << 25


def _key(query: _Query, call: Arguments) -> list[int]:
    return [call.args[index] & 0xFFFFFFFF for index in query.keys]


class Queries:
    def __init__(self, world: World, files: FileSystem, descriptors: Descriptors) -> None:
        self._world = world
        self._files = files
        self._descriptors = descriptors
        self._random = random.Random(world.start)

    def answer(self, request: Request) -> int:
        query = QUERIES.get(request.name)
        if query is None:
            return self._repeat_exactly(request)
        source = self._descriptors.get(request.args[0]).source if query.on_descriptor else None
        named = request.name in PATH_ARGUMENT
        path = path_of(request, self._descriptors.directory) if named else None

        def fits(call: Call) -> bool:
            if call.result is None or call.interrupted or _key(query, call) != _key(query, request):
                return False
            if call.source and source and call.source is not source:
                return False
            if named and (call.path != path or not self._files.is_as_recorded(call)):
                return False
            return all(call.args[index] or not request.args[index] for index in query.outputs)

        if request.name == "ioctl" and request.args[1] == termios.FIONBIO:
            self._set_blocking(request)
        if request.hint and fits(request.hint):
            return request.repeat(request.hint, *query.outputs)
        lineage = () if query.changes else self._world.history.lineage("")
        others = [c for each in lineage for c in each.calls_named.get(request.name, ()) if fits(c)]
        if others:
            nearest = min(others, key=lambda call: abs(call.entered - self._world.start))
            return request.repeat(nearest, *query.outputs)
        return self._invent(request, query)

    def _set_blocking(self, request: Request) -> None:
        description = self._descriptors.get(request.args[0])
        (wanted,) = request.unpack("<i", request.args[2])
        description.flags = description.flags & ~os.O_NONBLOCK | (os.O_NONBLOCK if wanted else 0)

    def _invent(self, request: Request, query: _Query) -> int:
        if request.name == "uname":
            request.write(
                request.args[0], struct.pack("65s" * 6, *map(os.fsencode, os.uname()), b"")
            )
            return 0
        if request.name == "ioctl" and request.args[1] == termios.FIONBIO:
            return 0
        if request.name == "prlimit64" and not request.args[3]:
            return 0
        return request.unsupported() if query.default is None else query.default

    def _repeat_exactly(self, request: Request) -> int:
        """A call that we do not know, made in the same place with the same values."""
        hint = request.same(0, 1, 2)
        if hint is None or (request.name in _NEVER_REPEATED and (hint.result or 0) >= 0):
            request.unsupported()
        inputs_differ = any(request.read_prefix(at, len(data)) != data for at, data in hint.inputs)
        if inputs_differ or hint.mappings or hint.descriptors:
            request.unsupported()
        return request.repeat_in_place(hint)

    def sys_getrandom(self, request: Request) -> int:
        if hint := request.same(1):
            return request.repeat(hint, 0)
        size = min(request.args[1], _MOST_RANDOM)
        if not self._world.machine.can_write(request.args[0], size):
            fail(errno.EFAULT)
        request.write(request.args[0], self._random.randbytes(size))
        return size
