"""The tree of processes that a manifest describes, and the one that a user most likely wants."""

import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field

from backslice.format.manifest import Ending, Manifest, ProcessEntry

_SYSTEM_FOLDERS = ("/bin/", "/sbin/", "/lib", "/usr/bin/", "/usr/sbin/", "/usr/lib", "/usr/share/")

_CRASHES = frozenset(
    signal.Signals[f"SIG{name}"] for name in ("SEGV", "BUS", "FPE", "ILL", "ABRT", "TRAP", "SYS")
)


@dataclass(frozen=True)
class Program:
    id: int
    argv: list[str]


@dataclass(eq=False)
class Process:
    """A process as users see it, under the id and arguments of the last program that it ran."""

    id: int
    argv: list[str]
    pid: int | None
    ending: Ending | None
    earlier: list[Program]
    """What it ran before each `exec`."""
    is_own: bool
    """Its program is not one of the system's."""
    parent: "Process | None" = field(default=None, repr=False)

    @property
    def crashed(self) -> bool:
        return self.ending is not None and self.ending.signal in _CRASHES

    @property
    def failed(self) -> bool:
        if self.ending is None:
            return False
        return bool(self.ending.exit) or self.ending.signal not in (None, signal.SIGPIPE)

    def ancestors(self) -> Iterator["Process"]:
        process = self.parent
        while process is not None:
            yield process
            process = process.parent


def list_processes(manifest: Manifest) -> list[Process]:
    """Each is followed by its descendants, and siblings come in the order of their forks."""
    processes: list[Process] = []
    by_segment: dict[int | None, Process] = {}
    for entry in _in_order_of_forks(manifest):
        *earlier, last = (
            Program(each.id, [os.fsdecode(word) for word in each.argv]) for each in entry.segments
        )
        segment = entry.segments[-1]
        is_own = not is_system_program(os.fsdecode(segment.program))
        parent = by_segment.get(entry.parent)
        process = Process(last.id, last.argv, entry.pid, segment.ending, earlier, is_own, parent)
        processes.append(process)
        by_segment.update((each.id, process) for each in entry.segments)
    return processes


def _in_order_of_forks(manifest: Manifest) -> Iterator[ProcessEntry]:
    """Ids do not give that order: they go to whichever process the kernel runs first."""
    children: dict[int | None, list[ProcessEntry]] = {}
    seen: set[int | None] = set()
    for entry in sorted(manifest.processes, key=lambda each: each.segments[0].id):
        children.setdefault(entry.parent if entry.parent in seen else None, []).append(entry)
        seen.update(each.id for each in entry.segments)
    waiting = children[None][::-1]
    while waiting:
        entry = waiting.pop()
        yield entry
        for segment in reversed(entry.segments):
            waiting += sorted(children.pop(segment.id, ()), key=_fork_clock)[::-1]


def _fork_clock(entry: ProcessEntry) -> int:
    fork = entry.segments[0].fork
    return fork.clock if fork else 0


def default_process(processes: list[Process]) -> Process:
    """docs/processes.md gives these rules in words."""
    root, own = processes[0], [each for each in processes if each.is_own]
    if stopped := [each for each in processes if each.ending and each.ending.stopped]:
        return stopped[0]
    for group in (own, processes):
        if crashed := _innermost([each for each in group if each.crashed]):
            return crashed[0]
    # A program of the user's that goes on to succeed has dealt with its children's failures.
    failed = [
        each
        for each in own
        if each.failed and not any(up.is_own and not up.failed for up in each.ancestors())
    ]
    fatal = [each for each in failed if all(up.failed for up in each.ancestors())]
    if chosen := _innermost(fatal or failed):
        return chosen[-1]
    if own:
        return own[-1] if root.failed and not root.is_own else own[0]
    chain = [e for e in processes if e.failed and all(up.failed for up in e.ancestors())]
    return _innermost(chain)[-1] if chain else root


def _innermost(processes: list[Process]) -> list[Process]:
    """A parent often fails only because its child did."""
    outer = {up for each in processes for up in each.ancestors()}
    return [each for each in processes if each not in outer]


def is_system_program(real_path: str) -> bool:
    return real_path.startswith(_SYSTEM_FOLDERS)
