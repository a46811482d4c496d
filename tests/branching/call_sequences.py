"""Runs generated sequences of system calls on the kernel and in branches, and compares them.

Each sequence has a folder of its own, a common beginning, and two endings. The recorded run takes
the original ending, which changes the files. A branch takes the edited one, and so does a native
run in a copy of the folder. For a long run: python -m tests.branching.call_sequences COUNT [SEED]
"""

import errno
import fcntl
import os
import random
import select
import socket
import stat
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from backslice.linux import F_OFD_GETLK, F_OFD_SETLK, O_TMPFILE
from backslice.replay.sandbox import SetMemory, Trials
from backslice.replay.sandbox.past.tree import directory_entries
from backslice.replay.timeline.syscall_names import syscall_name

from tests.branching.checks import address_of, clocks_of, opened
from tests.support import compile_program, record

BATCH = 100
ALWAYS, ORIGINAL, EDITED, DECISION, END = range(5)
CALL = struct.Struct("<10q304s")
NOT_MADE = -9999
NUMBERS = {syscall_name(number): number for number in range(450)} | {"write_through_a_mapping": -1}
NOBODY, HERE, OLD_TIME = 65534, -100, 1_000_000_000


class Output(NamedTuple):
    """A buffer that the call fills."""

    size: int


class Call(NamedTuple):
    name: str
    args: tuple

    def pack(self, when):
        data, words, pointers = b"", [], 0
        for index, arg in enumerate(self.args):
            if not isinstance(arg, int):
                pointers |= 1 << index
                text = arg.encode() + b"\0" if isinstance(arg, str) else arg
                text = bytes(arg.size) if isinstance(arg, Output) else text
                arg, data = len(data), data + text + bytes(-len(text) % 8)
            words.append(arg)
        words += [0] * (6 - len(words))
        return CALL.pack(when, NUMBERS[self.name], pointers, *words, NOT_MADE, data)

    def observed(self, packed):
        """Its result and output, without what differs between two copies of a folder."""
        _, _, _, *words, result, data = CALL.unpack(packed)
        if result < 0:
            return errno.errorcode.get(-result, result)
        at = next((w for w, a in zip(words, self.args, strict=False) if isinstance(a, Output)), 0)
        if self.name in ("newfstatat", "fstat", "statx"):
            layout = "<16x3IH10xq64xq" if self.name == "statx" else "<16xQ3I12xq32xq"
            links, *rest, size, modified = struct.unpack_from(layout, data, at)
            mode = rest[2 if self.name == "statx" else 0]
            is_stored = stat.S_ISREG(mode) or stat.S_ISLNK(mode) or stat.S_ISDIR(mode)
            if not is_stored:
                return stat.S_IFMT(mode)
            size = None if stat.S_ISDIR(mode) else size
            return links, rest, size, min(modified, OLD_TIME + 100)
        if self.name == "getdents64":
            entries = directory_entries(data[at : at + result])
            return sorted((name, entry[18]) for name, entry in entries.items())
        if self.name == "epoll_wait":
            return sorted(struct.iter_unpack("<IQ", data[: 12 * result]))
        if self.name == "getcwd":
            return data[at : at + result].rpartition(b"/top")[2]
        if self.name == "fcntl" and self.args[1] in (fcntl.F_GETLK, F_OFD_GETLK):
            *lock, pid = struct.unpack_from("<2h4x2qi", data)
            return lock, min(pid, 1)
        return result, data.rstrip(b"\0")


class Generator:
    """No path leads out of a sequence's folder: `..` never yields a descriptor or a link."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.one_of = lambda *choices: self.random.choice(choices)

    def flags(self, *choices, chance=0.2):
        return sum(each for each in choices if self.random.random() < chance)

    def path(self, may_go_up=True):
        names = self.random.choices(
            "abcdelmn.", [6, 4, 4, 6, 3, 3, 2, 3, 1], k=self.one_of(1, 1, 1, 2)
        )
        roll = self.random.random()
        if roll < 0.25:
            names = [self.one_of("d", "d", "e", "m"), names[0]]
        elif roll < 0.3 and may_go_up:
            names.insert(self.random.randrange(len(names) + 1), "..")
        return "" if roll > 0.99 else "/".join(names) + "/" * (self.random.random() < 0.06)

    def fd(self):
        return self.one_of(3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7)

    def at(self, may_go_up=True):
        return self.one_of(*[HERE] * 7, self.fd()), self.path(may_go_up)

    def offset(self):
        return self.one_of(0, 0, 1, 3, 7, 20, 4090, 9000, -1)

    def text(self):
        text = self.random.randbytes(self.one_of(0, 1, 4, 7, 8)).hex()[::2].encode()
        return text or Output(0), len(text)

    def mode(self):
        return self.one_of(0o777, 0o755, 0o644, 0o600, 0o555, 0o444, 0o200, 0o1777)

    def open(self):
        access = self.one_of(os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR)
        access |= self.flags(os.O_CREAT, chance=0.4) | self.flags(
            os.O_TRUNC, os.O_APPEND, os.O_CLOEXEC
        )
        access |= self.flags(os.O_EXCL, os.O_NOFOLLOW, os.O_DIRECTORY, os.O_PATH, chance=0.06)
        if self.random.random() < 0.15:
            flags = self.one_of(0, 0, 0, O_TMPFILE | os.O_RDWR)
            return Call("openat", (HERE, self.one_of(".", "d", "e"), flags, 0o640))
        return Call("openat", (*self.at(False), access, self.mode()))

    def lock(self):
        commands = (fcntl.F_SETLK, F_OFD_SETLK, F_OFD_SETLK, F_OFD_GETLK)
        command = self.one_of(*commands, fcntl.F_GETLK)
        kind = self.one_of(
            fcntl.F_RDLCK,
            fcntl.F_WRLCK,
            fcntl.F_WRLCK if command == F_OFD_GETLK else fcntl.F_UNLCK,
        )
        span = self.one_of(0, 0, 1, 2), self.one_of(0, 2, 5), self.one_of(0, 1, 4, -2)
        return "fcntl", self.fd(), command, struct.pack("<2h4x2q8x", kind, *span)

    def on_names(self):
        one_of, at, no_follow = self.one_of, self.at, self.flags(0x100, chance=0.4)
        times = struct.pack(
            "<4q", OLD_TIME, 0, OLD_TIME + one_of(1, 2, 3), one_of(0, 0, (1 << 30) - 2)
        )
        return one_of(
            *[("newfstatat", *at(), Output(144), no_follow)] * 2,
            ("statx", *at(), no_follow, 0x7FF, Output(256)),
            ("faccessat", *at(), one_of(0, 1, 2, 4, 6)),
            ("readlinkat", *at(), Output(16), one_of(16, 16, 1, 0)),
            ("mkdirat", *at(), self.mode()),
            ("unlinkat", *at(), self.flags(0x200, chance=0.3)),
            (one_of("unlink", "rmdir"), self.path()),
            ("rename", self.path(), self.path()),
            ("renameat2", *at(), *at(), one_of(0, 1, 2)),
            ("linkat", *at(), *at(), self.flags(0x400)),
            ("symlinkat", self.path(False), *at()),
            ("fchmodat", *at(), self.mode()),
            ("fchownat", *at(), one_of(-1, 0, NOBODY), one_of(-1, 0, NOBODY), no_follow),
            ("utimensat", *at(), one_of(0, times, times), no_follow),
            ("truncate", self.path(), self.offset()),
            one_of(("chdir", self.path(False)), ("fchdir", self.fd())),
            one_of(("getcwd", Output(296), one_of(296, 296, 2)), ("umask", one_of(0, 0o22, 0o77))),
        )

    def on_descriptors(self):
        one_of, fd, size = self.one_of, self.fd(), self.one_of(0, 3, 8, 40)
        return one_of(
            *[("read", fd, Output(size), size)] * 3,
            *[("write", fd, *self.text())] * 3,
            ("pread64", fd, Output(size), size, self.offset()),
            ("pwrite64", fd, *self.text(), self.offset()),
            *[("lseek", fd, self.offset(), one_of(0, 0, 1, 1, 2, 2, 3, 4))] * 2,
            ("ftruncate", fd, self.offset()),
            ("fallocate", fd, one_of(0, 0, 1, 3), self.offset(), size),
            ("fstat", fd, Output(144)),
            one_of(("fchmod", fd, self.mode()), ("fsync", fd)),
            ("getdents64", fd, Output(296), 296),
            ("close", fd),
            one_of(("dup", fd), ("dup2", fd, self.fd()), ("dup3", fd, self.fd(), os.O_CLOEXEC)),
            ("fcntl", fd, one_of(fcntl.F_GETFD, fcntl.F_GETFL, fcntl.F_SETFD), one_of(0, 1)),
            (
                "fcntl",
                fd,
                *one_of(
                    (fcntl.F_DUPFD_CLOEXEC, 5),
                    (fcntl.F_SETFL, os.O_NONBLOCK | self.flags(os.O_APPEND)),
                ),
            ),
            ("flock", fd, one_of(fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN) | fcntl.LOCK_NB),
            *[self.lock()] * 2,
            ("sendfile", fd, self.fd(), 0, size),
            ("write_through_a_mapping", fd, one_of(1, 1, 2), one_of(*b"XYZ")),
        )

    def on_channels(self):
        one_of, fd, size = self.one_of, self.fd(), self.one_of(1, 3, 8, 40)
        wanted = one_of(select.POLLIN, select.POLLIN | select.POLLOUT)
        interest = struct.pack("<IQ", wanted | self.flags(select.EPOLLET, select.EPOLLONESHOT), fd)
        return one_of(
            *[("read", fd, Output(size), size)] * 2,
            *[("write", fd, *one_of(self.text(), (struct.pack("<Q", size), 8)))] * 2,
            ("recvfrom", fd, Output(size), size, self.flags(socket.MSG_PEEK, socket.MSG_TRUNC)),
            *[("poll", struct.pack("<i2h", fd, wanted, 0), 1, 0)] * 2,
            *[("epoll_ctl", 3, one_of(1, 1, 1, 2, 3), fd, interest)] * 2,
            *[("epoll_wait", 3, Output(96), 8, 0)] * 2,
            one_of(("close", fd), ("shutdown", fd, one_of(0, 1, 2))),
        )

    def channel(self):
        kind = self.one_of(socket.SOCK_STREAM, socket.SOCK_DGRAM) | socket.SOCK_NONBLOCK
        return self.one_of(
            Call("pipe2", (Output(8), os.O_NONBLOCK)),
            Call("socketpair", (socket.AF_UNIX, kind, 0, Output(8))),
            Call("eventfd2", (self.one_of(0, 2), os.O_NONBLOCK | self.one_of(0, 1))),
        )

    def calls(self, count, weights):
        makers = (self.open, self.on_names, self.on_descriptors, self.on_channels)
        made = (maker() for maker in self.random.choices(makers, weights, k=count))
        return [each if isinstance(each, Call) else Call(each[0], each[1:]) for each in made]

    def sequence(self):
        """The common beginning, the original ending and the edited one."""
        weights = self.one_of((2, 8, 2, 0), (2, 8, 2, 0), (2, 3, 6, 0), (2, 1, 8, 0), (0, 0, 2, 8))
        if weights[-1]:
            first = [Call("epoll_create1", (0,)), self.channel(), self.channel()]
        else:
            first = [Call("open", (self.one_of(*"aabl"), os.O_RDWR)), self.open()]
        calls = first + self.calls(self.random.randrange(12), weights)
        split = self.random.randrange(len(calls) + 1)
        original = calls[split:] + self.calls(14, weights)
        edited = original.copy()
        for _ in range(self.one_of(0, 1, 1, 2, 4, 12)):
            at = self.random.randrange(len(first), len(edited))
            edited[at : at + self.one_of(0, 1, 1)] = self.calls(self.one_of(0, 1, 1), weights)
        looks = []
        for path in (self.path(False) for _ in range(3)):
            looks += Call("newfstatat", (HERE, path, Output(144), 0x100)), Call("close", (3,))
            looks += Call("open", (path, os.O_RDONLY)), Call("read", (3, Output(64), 64))
            looks += (Call("getdents64", (3, Output(296), 296)),)
        return calls[:split], original + looks * self.one_of(0, 1), edited + looks


def lay_out(folder, user):
    """The files that a sequence starts with."""
    work = folder / "top/above/work"
    (work / "d").mkdir(parents=True)
    (work / "e").mkdir()
    for name, text in {"a": b"alpha", "b": b"0123456789" * 500, "d/a": b"inner"}.items():
        (work / name).write_bytes(text)
    (work / "d/b").hardlink_to(work / "b")
    for name, target in {"l": "a", "m": "d", "d/l": "../b", "d/n": "nowhere"}.items():
        (work / name).symlink_to(target)
    for path in (folder / "top", *(folder / "top").rglob("*")):
        os.utime(path, (OLD_TIME, OLD_TIME), follow_symlinks=False)
        if user != os.getuid():
            os.lchown(path, user, user)


def script(seeds):
    """All calls with when each is made. The working directory starts as descriptor 50."""
    steps = [(ALWAYS, Call("open", (".", os.O_PATH))), (ALWAYS, Call("dup2", (3, 50)))]
    spans = []
    for seed in seeds:
        beginning, original, edited = Generator(seed).sequence()
        steps += (
            (ALWAYS, Call(name, args))
            for name, *args in [
                ("close_range", 3, 49, 0),
                ("umask", 0o22),
                ("fchdir", 50),
                ("chdir", f"{seed}/top/above/work"),
            ]
        )
        start = len(steps)
        steps += [*((ALWAYS, call) for call in beginning), (DECISION, Call("getpid", ()))]
        steps += [*((ORIGINAL, call) for call in original), *((EDITED, call) for call in edited)]
        spans.append(range(start, len(steps)))
        steps.append((END, Call("getpid", ())))
    return steps, spans


def compare(seeds, folder):
    """Yields for each seed the branch's outcome, and its first difference from the kernel."""
    program, (steps, spans) = compile_program("branching/call_sequences.c"), script(seeds)
    user = NOBODY if os.getuid() == 0 and seeds[0] // BATCH % 2 else os.getuid()
    for side in "native", "recorded":
        for seed in seeds:
            lay_out(folder / side / str(seed), user)
    given = b"".join(call.pack(when) for when, call in steps)
    (folder / "calls").write_bytes(given)
    with (folder / "calls").open("rb") as stdin, (folder / "results").open("wb") as stdout:
        command = [program.path, str(user), "edited"]
        subprocess.run(command, stdin=stdin, stdout=stdout, cwd=folder / "native", check=True)
    native = (folder / "results").read_bytes()
    run = record(program, user, stdin=given, folder=folder / "recorded")
    with opened(run) as timeline, Trials(timeline, workers=1) as trials:
        edit, calls = (
            SetMemory(address_of(timeline, "edited"), b"\1"),
            address_of(timeline, "calls"),
        )
        for seed, span, clock in zip(seeds, spans, clocks_of(timeline, "decide"), strict=True):
            memory = []

            def look(_, replay, span=span, memory=memory):
                memory.append(
                    replay.read_memory(calls + span.start * CALL.size, len(span) * CALL.size)
                )

            outcome = trials.run(clock, [edit], at_end=look)
            kernel = native[span.start * CALL.size : span.stop * CALL.size]
            yield seed, outcome, _difference(steps[span.start : span.stop], kernel, memory[0])


def _difference(steps, kernel, sandbox):
    story = []
    for index, (when, call) in enumerate(steps):
        right, got = (
            call.observed(each[index * CALL.size :][: CALL.size]) for each in (kernel, sandbox)
        )
        story.append(
            f"{'  ' if when == ALWAYS else ' -+='[when] + ' '}{call.name}{call.args}: {right}"
        )
        if got not in (right, NOT_MADE):
            return "\n".join([*story, f"but the sandbox gave {got}"])
    return None


def main(count, first=0):
    endings, differences = Counter(), 0
    for start in range(first, first + count, BATCH):
        with tempfile.TemporaryDirectory() as folder:
            seeds = range(start, min(start + BATCH, first + count))
            for seed, outcome, difference in compare(seeds, Path(folder)):
                endings[
                    outcome.message.replace(folder, "").translate(dict.fromkeys(b"0123456789"))
                    or "ran to its end"
                ] += 1
                differences += bool(difference)
                if difference:
                    print(f"Seed {seed}:\n{difference}\n", flush=True)
    for message, times in endings.most_common():
        print(f"{times:6} {message}")
    print(f"{differences} of {count} sequences differed.")
    return differences


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
