"""Applies alterations to a stopped program, be it a branch or the real one."""

from collections.abc import Sequence
from typing import Protocol

from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.model import ThreadId, Time
from backslice.replay.sandbox import branch_protocol
from backslice.replay.sandbox.alterations import (
    Alteration,
    Lift,
    Redirect,
    SetMemory,
    SetRegisters,
    encode,
)
from backslice.replay.sandbox.branch_protocol import B, Segment
from backslice.replay.sandbox.past.history import History


class Target(Protocol):
    thread: ThreadId

    def emit(self, kind: int, thread: ThreadId, payload: bytes = b"") -> None: ...
    def ask(self, request: int, payload: bytes = b"") -> bytes: ...
    def read_memory(self, address: int, size: int) -> bytes: ...
    def segments(self) -> list[Segment]: ...


class Alterer:
    """Numbers alterations in the order of the log, from those that the run already has."""

    def __init__(self, target: Target, history: History, clock: Time) -> None:
        self._target = target
        self._earlier = [each for each in history.alterations if each.clock <= clock]
        self._clock = clock
        self._all = [each.alteration for each in self._earlier]

    def inherit(self) -> None:
        """The redirects that are still active go on in a branch."""
        for number, logged in enumerate(self._earlier):
            redirect, seen = logged.alteration, logged.seen_by(self._clock)
            if not isinstance(redirect, Redirect) or Lift(redirect.label) in self._all[number:]:
                continue
            if redirect.count is None or seen < redirect.skip + redirect.count:
                spec = branch_protocol.encode_redirect(
                    number, redirect, seen, self._target.read_memory
                )
                self._target.ask(B.BRANCH_REDIRECT, spec)

    def apply(self, alterations: Sequence[Alteration], threads: Sequence[ThreadId]) -> None:
        """Nothing is changed unless all of them can be. `threads` may have registers set."""
        target, known = self._target, list(self._all)
        events: list[tuple[int, ThreadId, bytes]] = []
        redirects: list[bytes] = []
        for alteration in alterations:
            events.append((C.EVENT_ALTERATION, target.thread, encode(alteration)))
            match alteration:
                case SetRegisters(values, thread):
                    if thread is not None and thread not in threads:
                        raise BacksliceError(
                            f"The registers of thread {thread} cannot be set here: choose from "
                            f"thread {', '.join(map(str, threads))}."
                        )
                    change = branch_protocol.encode_registers(
                        branch_protocol.register_words(values)
                    )
                    events.append((C.EVENT_REGISTERS, thread or target.thread, change))
                case SetMemory(address, data):
                    writes = branch_protocol.forced_write(
                        target.segments(), address, data, C.CAUSE_ALTERATION
                    )
                    events += ((kind, target.thread, payload) for kind, payload in writes)
                case Redirect():
                    redirects += [
                        branch_protocol.encode_redirect(
                            len(known), alteration, 0, target.read_memory
                        )
                    ]
                case Lift(label):
                    redirects += (
                        B["RedirectSpec"].pack(alteration=number)
                        for number, each in enumerate(known)
                        if isinstance(each, Redirect) and each.label == label
                    )
            known.append(alteration)
        self._all = known
        for event in events:
            target.emit(*event)
        for spec in redirects:
            target.ask(B.BRANCH_REDIRECT, spec)

    def fired(self) -> tuple[int, ...]:
        """For each redirect of ours, not those inherited: the instances that it has altered."""
        own = list(enumerate(self._all))[len(self._earlier) :]
        redirects = [(number, each) for number, each in own if isinstance(each, Redirect)]
        words = memoryview(self._target.ask(B.BRANCH_COUNTS) if redirects else b"").cast("Q")
        seen = dict(zip(words[::2], words[1::2], strict=True))
        return tuple(max(seen[number] - each.skip, 0) for number, each in redirects)
