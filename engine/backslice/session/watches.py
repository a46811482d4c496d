"""Watchpoints: what they cover, for how long, and the values around an access."""

import re
from typing import NamedTuple

from backslice.errors import BacksliceError, Cancelled
from backslice.model import Address, Range, ThreadId, Time
from backslice.replay.timeline.probes import Access, Hit, Reason, Step, WatchProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import excursion, seek, walk_stack
from backslice.session.own_frames import project_frame
from backslice.session.stop_records import Activation, Breakpoint, Change, Direction, Watched
from backslice.session.traps import Trap
from backslice.symbols.descriptions import Frame, FrameKind
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols

_RED_ZONE = 128
_SIGNAL_FRAME = 4096
_BYTES_SHOWN = 16
_MEMBER_PATH = re.compile(r"\s*(\w+)(\.\w+)*\s*")


def locate(
    timeline: Timeline, symbols: Symbols, expression: str, frame: Frame, verb: str = "watched"
) -> Watched:
    value = symbols.evaluate(expression, frame)
    if value.address is None:
        if not value.available:
            raise BacksliceError(f"`{expression}` is optimised out here. Build with -O0.")
        raise BacksliceError(
            f"`{expression}` is not in memory, so it cannot be {verb}: it is computed, or is "
            "kept in a register. Name a variable or `*POINTER`, or build with -O0."
        )
    span = Range(value.address, value.address + max(value.size, 1))
    cfa = owning_frame(timeline, symbols, frame, span.start)
    if cfa and (path := _MEMBER_PATH.fullmatch(expression)):
        # An argument passed on the stack lies in the caller's frame, but lasts only for this call.
        by_value = [each.name for each in symbols.arguments(frame) if not each.type.endswith("&")]
        cfa = frame.cfa if path[1] in by_value else cfa
    scope = None if cfa is None else Activation(frame.thread, cfa, timeline.clock)
    return Watched(expression, span, value.type, scope)


def owning_frame(timeline: Timeline, symbols: Symbols, frame: Frame, at: int) -> Address | None:
    if at < timeline.registers(frame.thread).sp - _RED_ZONE:
        return None
    stack = walk_stack(symbols, frame.thread)
    owner = next((each for each in stack if each.cfa is not None and at < each.cfa), None)
    # A signal's frame spans all the memory between a handler's own stack and the usual one.
    return None if owner is None or owner.kind is FrameKind.SIGNAL else owner.cfa


def watched_text(
    timeline: Timeline, symbols: Symbols, watched: Watched, thread: ThreadId
) -> str | None:
    """Its value at the cursor, where `thread` has touched it."""
    if watched.type is None:
        return None
    frame = _frame_for(timeline, symbols, watched, thread)
    # Only the expression knows of bit-fields and unnamed types, but it may mean something
    # else, or nothing, in this frame.
    for expression in (watched.expression, f"{{{watched.type}}} {watched.span.start:#x}"):
        try:
            value = symbols.evaluate(expression, frame)
        except EvaluationError:
            continue
        if (value.address, value.type) == (watched.span.start, watched.type):
            return value.text
    return None


def _frame_for(timeline: Timeline, symbols: Symbols, watched: Watched, thread: ThreadId) -> Frame:
    """Where the names in the expression and the condition are most likely to be in scope."""
    alive, scope = {each.id for each in timeline.threads()}, watched.scope
    frame = None
    if scope is not None and scope.thread in alive:
        frame = next((f for f in walk_stack(symbols, scope.thread) if f.cfa == scope.cfa), None)
    elif thread in alive:
        frame = project_frame(symbols, thread)
    return frame or symbols.frame()


class _Lifetime:
    """The clocks between which a frame exists, found only as far as hits make it necessary."""

    def __init__(self, timeline: Timeline, scope: Activation) -> None:
        self._timeline = timeline
        self._finish = Step(scope.thread, frame_base=scope.cfa)
        seen = min(scope.clock, timeline.recording.end)  # Another branch may have been longer.
        self._known = (seen, seen)
        self.called: Time | None = None
        self.returned: Time | None = None

    def includes(self, clock: Time) -> bool:
        first, last = self._known
        if clock < first and self.called is None:
            self.called = self._edge(first, clock)
            self._known = (clock, last) if self.called is None else self._known
        elif clock > last and self.returned is None:
            self.returned = self._edge(last, clock)
            self._known = (first, clock) if self.returned is None else self._known
        return (self.called is None or self.called <= clock) and (
            self.returned is None or clock < self.returned
        )

    def _edge(self, start: Time, until: Time) -> Time | None:
        timeline = self._timeline
        with excursion(timeline):
            seek(timeline, start)
            move = timeline.forward if until > start else timeline.backward
            stop = move(step=self._finish, until=until)
        if stop.reason is Reason.INTERRUPTED:
            raise Cancelled
        return stop.clock if stop.reason in (Reason.STEP, Reason.THREAD_EDGE) else None


class _Sample(NamedTuple):
    text: str | None
    accessed: bytes


class WatchTrap(Trap):
    def __init__(self, timeline: Timeline, symbols: Symbols, breakpoint: Breakpoint) -> None:
        super().__init__(timeline, symbols, breakpoint)
        assert isinstance(breakpoint.where, Watched) and breakpoint.access is not None
        self._watched = watched = breakpoint.where
        self._lifetime = None if watched.scope is None else _Lifetime(timeline, watched.scope)
        self.probes = (WatchProbe(watched.span, breakpoint.access),)

    def is_native(self) -> bool:
        return self._lifetime is None and self.breakpoint.condition is None

    def accepts(self, hit: Hit) -> bool:
        self.problem = None
        if self._lifetime is not None and not self._lifetime.includes(hit.clock):
            return False
        if self.breakpoint.condition is None:
            return True
        # The condition sees the new value in both directions, so that both stop at the same hits.
        with excursion(self._timeline):
            self._seek_past(hit)
            return self._test(_frame_for(self._timeline, self._symbols, self._watched, hit.thread))

    def is_active(self, direction: Direction) -> bool:
        if self._lifetime is None:
            return True
        ahead = self._timeline.clock - (direction is Direction.BACKWARD)
        called, returned = self._lifetime.called, self._lifetime.returned
        return (called is None or called <= ahead) and (returned is None or ahead < returned)

    def next_edge(self, direction: Direction) -> Time | None:
        if self._lifetime is None:
            return None
        edges = (self._lifetime.called, self._lifetime.returned)[:: direction.value]
        clock = self._timeline.clock
        return next((e for e in edges if e is not None and (e - clock) * direction.value > 0), None)

    def change(self, hit: Hit) -> Change:
        timeline, watched = self._timeline, self._watched
        with excursion(timeline):
            is_past = timeline.clock > hit.clock
            new = self._sample(hit) if is_past else None
            seek(timeline, hit.clock)
            old = self._sample(hit)
            frame = project_frame(self._symbols, hit.thread)
            if new is None:
                self._seek_past(hit)
                new = self._sample(hit)
            by_signal = hit.by_syscall and self._is_in_signal_frame(hit)
        access = hit.access or Access.WRITE
        if Access.WRITE in (self.breakpoint.access or access) and old.accessed != new.accessed:
            access = Access.WRITE  # An instruction that reads and then writes hits only once.
        expression, before, after = watched.expression, old.text, new.text
        if before is None or after is None or (before == after and old != new):
            # There is no type, or the summary of a large value leaves out what changed.
            offset = max(hit.address - watched.span.start, 0)
            expression += f", from byte {offset}" if offset else ""
            before, after = (sample.accessed.hex(" ") or "<unmapped>" for sample in (old, new))
        place = frame.place if frame else None
        from_outside = hit.by_syscall and timeline.recording.outside_writes.found(
            watched.span, hit.clock, hit.clock + 1
        )
        by_syscall = hit.by_syscall and not by_signal and not from_outside
        number = self.breakpoint.id
        return Change(
            number, expression, access, before, after, by_syscall, place, by_signal, from_outside
        )

    def _is_in_signal_frame(self, hit: Hit) -> bool:
        signals = self._timeline.recording.signals()
        if all((each.clock, each.thread) != (hit.clock + 1, hit.thread) for each in signals):
            return False
        self._seek_past(hit)
        return 0 <= hit.address - self._timeline.registers(hit.thread).sp < _SIGNAL_FRAME

    def _seek_past(self, hit: Hit) -> None:
        seek(self._timeline, Time(min(hit.clock + 1, self._timeline.recording.end)))

    def _sample(self, hit: Hit) -> _Sample:
        span = self._watched.span
        start = Address(max(hit.address, span.start))
        accessed = self._timeline.read_memory(start, min(_BYTES_SHOWN, span.end - start))
        return _Sample(
            watched_text(self._timeline, self._symbols, self._watched, hit.thread), accessed
        )
