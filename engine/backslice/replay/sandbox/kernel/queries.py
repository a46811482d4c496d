"""System calls that only ask something, or whose effect no branch can see."""

import errno
import os
import random
import resource
import socket
import stat
import struct
import termios
from contextlib import suppress
from typing import NamedTuple

from backslice.replay.sandbox.kernel.descriptors import Descriptors
from backslice.replay.sandbox.kernel.pipes import PipeEnd
from backslice.replay.sandbox.kernel.world import CHILDREN_AS_RECORDED, Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.open_files import Kind, Source
from backslice.replay.sandbox.past.tree import Unknown, fail


class _Query(NamedTuple):
    keys: tuple[int, ...] = ()
    """The arguments that the answer depends on."""
    outputs: tuple[int, ...] = ()
    default: int | None = None
    """When the recording has no answer. None stops the branch."""
    on_descriptor: bool = False
    changes: bool = False
    """An answer holds only in its own place."""


_WITH_A_FALLBACK = ("clone3", "rseq", "io_uring_setup")
"""Recordings refuse these too, and programs do without them."""

_DONE = _Query(default=0, changes=True)
_DONE_TO_DESCRIPTOR = _Query(default=0, on_descriptor=True, changes=True)
_MISSING = _Query(default=-errno.ENOSYS)

QUERIES = {
    **dict.fromkeys(("getuid", "geteuid", "getgid", "getegid"), _Query(changes=True)),
    **dict.fromkeys(("getppid", "getpgrp", "getsid", "getpgid"), _Query()),
    **dict.fromkeys(("msync", "mlock", "munlock", "mlockall", "sync"), _DONE),
    **dict.fromkeys(("setpriority", "sched_setaffinity", "membarrier"), _DONE),
    **dict.fromkeys(("fsync", "fdatasync", "fadvise64"), _DONE_TO_DESCRIPTOR),
    **dict.fromkeys(("listen", "setsockopt", "readahead"), _DONE_TO_DESCRIPTOR),
    "bind": _Query(on_descriptor=True, changes=True),
    "setrlimit": _Query((0,), changes=True),
    **dict.fromkeys(_WITH_A_FALLBACK, _MISSING),
    **dict.fromkeys(("getsockname", "getpeername"), _Query((), (1, 2), None, True)),
    "getsockopt": _Query((1, 2), (3, 4), None, True),
    "ioctl": _Query((1,), (2,), None, True),
    "fstatfs": _Query((), (1,), None, True),
    "uname": _Query((), (0,)),
    "sysinfo": _Query((), (0,)),
    "times": _Query((), (0,), 0),
    "getrusage": _Query((0,), (1,), 0),
    "getgroups": _Query((0,), (1,)),
    "getpriority": _Query((0, 1)),
    "getcpu": _Query((), (0, 1)),
    "getrlimit": _Query((0,), (1,)),
    "prlimit64": _Query((1,), (3,)),
    "sched_getaffinity": _Query((1,), (2,)),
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
_WAITS = ("wait4", "waitid")


def _key(query: _Query, call: Arguments) -> list[int]:
    return [call.args[index] & 0xFFFFFFFF for index in query.keys]


class Queries:
    def __init__(self, world: World, descriptors: Descriptors) -> None:
        self._world = world
        self._descriptors = descriptors
        self._random = random.Random(world.start)
        self._waits: list[Call] = []

    def answer(self, request: Request) -> int:
        query = QUERIES.get(request.name)
        if query is None:
            return self._repeat_exactly(request)
        source = self._descriptors.get(request.args[0]).source if query.on_descriptor else None
        if request.name == "prlimit64" and request.args[2]:
            query = query._replace(changes=True)
        is_sync = request.name in ("fsync", "fdatasync")
        if source and is_sync and source.kind not in (Kind.FILE, Kind.DIRECTORY):
            fail(errno.EINVAL)

        def fits(call: Call) -> bool:
            if call.result is None or call.interrupted or _key(query, call) != _key(query, request):
                return False
            if source and (call.result == -errno.EBADF or call.source not in (None, source)):
                return False
            return all(call.args[index] or not request.args[index] for index in query.outputs)

        if request.name == "ioctl" and request.args[1] == termios.FIONBIO:
            self._set_blocking(request)
        if source and request.name == "ioctl" and request.args[1] == termios.FIONREAD:
            channel = self._descriptors.channel(source)
            if isinstance(channel, PipeEnd) and (self._world.has_strayed or not request.hint):
                if source.socket_type > socket.SOCK_STREAM:
                    request.unsupported("a question about the size of the next datagram")
                request.pack("<i", request.args[2], len(channel.incoming))
                return 0
        if request.hint and fits(request.hint):
            if request.name in _WAITS and (request.hint.result or 0) >= 0:
                self._world.remark(CHILDREN_AS_RECORDED)
                self._waits.append(request.hint)
            if request.name in ("setrlimit", "prlimit64"):
                request.repeat_mappings(request.hint)
            return request.repeat(request.hint, *query.outputs)
        lineage = () if query.changes else self._world.history.lineage()
        others = [c for each in lineage for c in each.calls_named.get(request.name, ()) if fits(c)]
        if others:
            if request.name in ("getrusage", "times") or (
                request.name == "ioctl" and request.args[1] == termios.FIONREAD
            ):
                self._world.remark(f"`{request.name}` gave its answer from another moment.")
            nearest = min(others, key=lambda call: abs(call.entered - self._world.start))
            return request.repeat(nearest, *query.outputs)
        return self._invent(request, query, source)

    def _set_blocking(self, request: Request) -> None:
        description = self._descriptors.get(request.args[0])
        (wanted,) = request.unpack("<i", request.args[2])
        description.flags = description.flags & ~os.O_NONBLOCK | (os.O_NONBLOCK if wanted else 0)

    def _invent(self, request: Request, query: _Query, source: Source | None) -> int:
        name, args = request.name, request.args
        if name in _WAITS:
            if self._has_children_left():
                request.unsupported("a wait for a child process")
            fail(errno.ECHILD)
        if name == "ioctl" and source:
            is_terminal = source.path.startswith(("/dev/pts/", "/dev/tty"))
            if (
                args[1] in (termios.TCGETS, termios.TIOCGWINSZ, termios.TIOCGPGRP)
                and not is_terminal
            ):
                fail(errno.ENOTTY)
            if args[1] == termios.FIONBIO:
                return 0
        if name == "setrlimit" or (name == "prlimit64" and args[2]):
            if as_int(args[name == "prlimit64"]) != resource.RLIMIT_CORE:
                request.unsupported("a change of its limits")
            if name == "setrlimit":
                return 0
        if name in ("getuid", "geteuid", "getgid", "getegid"):
            me = self._descriptors.files.credentials
            return me.real_user if name == "getuid" else me.user if "uid" in name else me.group
        if name in ("getppid", "getpgrp", "getsid", "getpgid"):  # Any number could be the real one.
            return self._world.pid - (name in ("getppid", "getsid"))
        if (made_up := self._made_up(request)) is not None:
            if address := args[query.outputs[0]]:
                request.write(address, made_up)
            return len(made_up) if name == "sched_getaffinity" else 0
        if source and name.startswith(("getsock", "getpeer")) and not stat.S_ISSOCK(source.mode):
            fail(errno.ENOTSOCK)
        if query.default is None:
            raise Unknown("an answer that is not in the recording")
        return query.default

    def _made_up(self, request: Request) -> bytes | None:
        """A true answer about this machine, or a likely one about the program."""
        args, spent = request.args, self._world.machine.clock // 1000
        match request.name:
            case "uname":
                return struct.pack("65s" * 6, *map(os.fsencode, os.uname()), b"")
            case "sysinfo":
                pages = map(os.sysconf, ("SC_PHYS_PAGES", "SC_AVPHYS_PAGES"))
                return struct.pack("<32x2Q56xI4x", *pages, resource.getpagesize())
            case "getrlimit" | "prlimit64":
                with suppress(ValueError):
                    which = as_int(args[request.name == "prlimit64"])
                    return struct.pack("<2q", *resource.getrlimit(which))
            case "sched_getaffinity":
                mask = sum(1 << each for each in os.sched_getaffinity(0))
                size = (mask.bit_length() + 63) // 64 * 8
                return mask.to_bytes(size, "little") if size <= as_int(args[1]) else None
            case "getrusage":
                return struct.pack("<2q128x", *divmod(spent, 1_000_000))
            case "times":
                return struct.pack("<q24x", spent // 10_000)
            case "ioctl" if args[1] == termios.TCGETS:
                modes = termios.ICRNL, termios.OPOST, termios.CS8, termios.ICANON | termios.ECHO
                return struct.pack("<4I20x", *modes)
        return None

    def _has_children_left(self) -> bool:
        """Those that the original started later count too, since the branch may have."""
        history = self._world.history
        born = max((since for since, _, _ in history.forks), default=0)
        forks = (
            c for name in ("clone", "fork", "vfork") for c in history.calls_named.get(name, ())
        )
        children = sum(c.entered > born and not c.child and (c.result or 0) > 0 for c in forks)
        waits = (c for c in (*self._world.past(*_WAITS), *self._waits) if c.entered > born)
        return children > sum(bool(c.result) or c.name == "waitid" for c in waits)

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
