"""Steps by source lines.

Forward, the tool runs through all the code in which gdb's rules have nothing to say, and the
rules are applied where it stops. Backward has no rules of its own: it goes back to an
instruction after which the state of a forward step is certain, and applies the forward rules
from there. So both directions visit the same stops.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from backslice.errors import Cancelled
from backslice.model import Address, Module, Range, ThreadId, Time
from backslice.program.ranges import EVERYWHERE, covers, without
from backslice.replay.timeline.probes import CodeProbe, Reason, Step, Stop
from backslice.replay.timeline.timeline import Timeline
from backslice.session import line_rules as rules
from backslice.session.cursor import read_word, seek
from backslice.session.line_rules import Focus, Point
from backslice.session.outline import Outline
from backslice.session.own_frames import project_frame
from backslice.session.stop_records import Direction
from backslice.session.travel import Arrival, Travel
from backslice.symbols.descriptions import InlinedCall
from backslice.symbols.errors import LocationError
from backslice.symbols.symbols import Symbols

# Going back over more instructions than this takes longer than a few more motions do.
_LONG_CALL = 2_000_000
_CALLS_EXAMINED = 8
# A long jump leaves the old stack within this many instructions of its end.
_STACK_SWITCH = 8
_JUMP_TO_REGISTER = re.compile(rb"\x3e?\x41?\xff[\xe0-\xe7]")
_RETURN_INSTRUCTIONS = (b"\xc3", b"\xf3\xc3", b"\xf2\xc3")


@dataclass(frozen=True)
class Position:
    sp: Address
    point: Point | None
    """None in a library, or any other code without lines."""


class Landing(NamedTuple):
    arrival: Arrival
    hidden: int = 0


class PositionFinder:
    """Tells where a thread is, in the terms of the stepping rules."""

    def __init__(self, timeline: Timeline, symbols: Symbols) -> None:
        self.timeline = timeline
        self.symbols = symbols
        self._outlines: dict[tuple[Address, Module], Outline] = {}

    def project(self) -> tuple[Range, ...]:
        return self.symbols.code.project_ranges(self.timeline.modules())

    def point(self, pc: Address) -> Point | None:
        if not covers(self.project(), pc):
            return None
        module = next((m for m in self.timeline.modules() if covers([m.span], pc)), None)
        function = self.symbols.code.function_at(pc, module)
        if function is None:
            return None
        key = (function.entry, function.module)
        if key not in self._outlines:
            self._outlines[key] = Outline(function)
        stretch = self._outlines[key].stretch_at(pc)
        return None if stretch is None else Point(pc, self._outlines[key], stretch)

    def position(self, thread: ThreadId) -> Position:
        registers = self.timeline.registers(thread)
        return Position(registers.sp, self.point(registers.pc))

    def entering(self, thread: ThreadId) -> int:
        point = self.position(thread).point
        return point.entering if point else 0

    def main_probes(self) -> list[CodeProbe]:
        try:
            sites = self.symbols.code.resolve_function("main")
        except LocationError:
            return []
        return [CodeProbe(site.address) for site in sites if site.module.is_program]


class _LineStep:
    def __init__(
        self, positions: PositionFinder, thread: ThreadId, into: bool, hidden: int
    ) -> None:
        self._positions = positions
        self._timeline = positions.timeline
        self._thread = thread
        self._into = into
        self._hidden = hidden
        self._origin = positions.position(thread)
        self._project = positions.project()
        self._adrift = self._origin.point is None and self._is_adrift()
        """No code of the project waits on the stack, so any that runs is the place to stop."""

    def _is_adrift(self) -> bool:
        pc = self._timeline.registers(self._thread).pc
        is_wild = self._positions.symbols.code.module_at(pc) is None
        return is_wild or project_frame(self._positions.symbols, self._thread) is None

    def _enters(self, call: InlinedCall) -> bool:
        return self._into

    def _callees(self, position: Position) -> tuple[Range, ...]:
        return self._project if self._into or (self._adrift and position.point is None) else ()

    def _libraries(self) -> tuple[Range, ...]:
        return without(EVERYWHERE, self._project)

    def _through_library(self, position: Position) -> Step:
        """`position` is the cursor's. A test runner or an interpreter calls us from deep inside."""
        if self._is_adrift():
            return Step(self._thread, self._libraries(), any_instruction=True)
        return Step(self._thread, self._libraries(), self._callees(position))

    def _goal(self, focus: Focus, position: Position) -> Step:
        if position.point is None:
            return self._through_library(position)
        quiet = rules.quiet_ranges(focus, position.point, self._enters)
        return Step(self._thread, quiet, () if focus.in_prologue else self._callees(position))

    def _judge(self, focus: Focus, before: Position, now: Position) -> Focus | int:
        point = now.point
        if point is None:
            return Focus(None)
        if point.pc == point.outline.function.entry and (not before.point or now.sp < before.sp):
            return rules.on_call(point)
        same_frame = before.point is not None and before.point.outline is point.outline
        if same_frame and now.sp > before.sp:
            # A return from a recursive call leaves its address just below the stack.
            same_frame = read_word(self._timeline, now.sp - 8) != point.pc
        return rules.on_arrival(focus, point, same_frame, self._enters)

    def _landing(self, hidden: int) -> Landing:
        return Landing(Arrival(Stop(Reason.STEP, self._timeline.clock, self._thread)), hidden)


class ForwardStep(_LineStep):
    def run(self, travel: Travel) -> Landing:
        if self._into and self._hidden:
            return self._landing(self._hidden - 1)
        position = self._origin
        focus = rules.focus_at(position.point, self._hidden) if position.point else Focus(None)
        # The C library calls `main`, and a step passes over what a library calls.
        main = self._positions.main_probes() if self._adrift else []
        while True:
            arrival = travel.go(Direction.FORWARD, self._goal(focus, position), goals=main)
            if not arrival.at_goal:
                return Landing(arrival)
            if any(hit.probe in main for hit in arrival.stop.hits):
                return Landing(arrival, self._positions.entering(arrival.stop.thread))
            self._project = self._positions.project()
            before, position = position, self._positions.position(self._thread)
            verdict = self._judge(focus, before, position)
            if isinstance(verdict, int):
                return Landing(arrival, verdict)
            focus = verdict


class _Halted(Exception):
    """History, or the thread's life, ran out before a stop was found."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class _Moment(NamedTuple):
    clock: Time
    hidden: int

    def precedes(self, other: "_Moment") -> bool:
        return (self.clock, -self.hidden) < (other.clock, -other.hidden)


class _Run(NamedTuple):
    """Consecutive instructions of one frame that have one certain focus, or none."""

    first: Time
    before: Position
    before_clock: Time | None
    """None if that was a call, and we have not gone back over it."""


class BackwardStep(_LineStep):
    def run(self, travel: Travel) -> Landing:
        origin = self._timeline.clock
        point = self._origin.point
        self._inside = set(point.shown(self._hidden)) if point else set()
        if point is not None and self._hidden < point.entering - 1:
            return self._landing(self._hidden + 1)
        try:
            landing = self._landing(self._find_stop())
        except _Halted as halted:
            landing = Landing(Arrival(halted.stop))
        # The search goes past the stop that it finds, so it must not heed breakpoints itself.
        target = self._timeline.clock
        if target < origin and travel.has_stops_before(origin):
            seek(self._timeline, origin)
            arrival = travel.go(Direction.BACKWARD, until=target)
            if arrival.sprung or arrival.marks or arrival.stop.clock != target:
                return Landing(arrival)
        return landing

    def _enters(self, call: InlinedCall) -> bool:
        return self._into or call in self._inside

    def _find_stop(self) -> int:
        """Leaves the cursor at the latest stop before it, and gives the frames to hide there."""
        limit = _Moment(self._timeline.clock, self._hidden)
        point = self._origin.point
        may_stop_at_limit = point is not None and self._hidden < point.entering
        self._back(Step(self._thread, (), self._callees(self._origin)))
        if point is not None:
            self._undo_long_jump(limit.clock)
        last = self._origin
        while True:
            last = self._adopt(last, self._positions.position(self._thread))
            focus = self._certain_focus(last)
            run = self._back_over_run(last, focus)
            self._adopt(last, run.before)
            if last.point is not None and (focus or not _in_one_function(last, run.before)):
                seek(self._timeline, run.first)
                settled = None if may_stop_at_limit or self._has_inlined_stops(last) else focus
                found = self._last_stop(run.before, settled, limit, may_stop_at_limit)
                if found is not None:
                    seek(self._timeline, found.clock)
                    return found.hidden
                limit, may_stop_at_limit = _Moment(run.first, 0), False
            if run.before_clock is None:
                seek(self._timeline, run.first)
                self._back(Step(self._thread))
            else:
                seek(self._timeline, run.before_clock)

    def _adopt(self, later: Position, earlier: Position) -> Position:
        """On reaching another function, the inlined frames that we land in are not skipped."""
        if earlier.point is not None and not _in_one_function(later, earlier):
            self._inside.update(earlier.point.stretch.path)
        return earlier

    def _has_inlined_stops(self, position: Position) -> bool:
        assert position.point is not None
        return any(map(self._enters, position.point.outline.function.inlined))

    def _certain_focus(self, position: Position) -> Focus | None:
        point = position.point
        if point is None:
            return None
        return rules.certain_focus(point.stretch, point.entering > 0, self._enters)

    def _back_over_run(self, last: Position, focus: Focus | None) -> _Run:
        clock = self._timeline.clock
        if last.point is None:
            step = self._through_library(last)
        else:
            within = rules.run_ranges(focus, last.point.outline, self._enters)
            step = Step(self._thread, within, self._callees(last))
        horizon = Time(clock - _LONG_CALL)
        passes_calls = not step.enter and not step.any_instruction
        is_far = passes_calls and horizon > self._timeline.recording.start
        stop = self._back(step, until=horizon if is_far else None)
        if stop.reason is Reason.LIMIT:
            seek(self._timeline, clock)
            if (run := self._run_that_follows_a_call(step.within)) is not None:
                return run
            seek(self._timeline, clock)
            stop = self._back(step)
        first = stop.entered or clock
        if last.point is not None:
            self._undo_long_jump(first)
        return _Run(first, self._positions.position(self._thread), self._timeline.clock)

    def _undo_long_jump(self, landed: Time) -> None:
        """The cursor has just gone back from `landed`, where a `longjmp` or `throw` may have come.

        A call that ends so has no `ret` at which to enter it, or by which to know it for a call.
        """
        timeline, thread = self._timeline, self._thread
        cursor = timeline.clock
        if not self._is_at_library_jump() and not (self._into and landed - cursor > 1):
            return
        seek(timeline, landed)
        here = self._positions.position(thread)
        if here.point is None or here.point.pc == here.point.outline.function.entry:
            seek(timeline, cursor)
        elif not self._into:
            self._back(Step(thread, frame_base=here.sp))
        elif self._back(Step(thread, any_instruction=True)) and self._is_at_library_jump():
            seek(timeline, Time(timeline.clock - _STACK_SWITCH))
            while self._positions.position(thread).point is None:
                self._back(Step(thread, self._libraries()))
        else:
            seek(timeline, cursor)

    def _is_at_library_jump(self) -> bool:
        pc = self._timeline.registers(self._thread).pc
        if covers(self._project, pc):
            return False
        return _JUMP_TO_REGISTER.match(self._timeline.read_memory(pc, 4)) is not None

    def _run_that_follows_a_call(self, within: tuple[Range, ...]) -> _Run | None:
        """If the previous line ends in a call, its return address tells all that we need of it."""
        first, base = self._timeline.clock, None
        for _ in range(_CALLS_EXAMINED):
            first = self._back(Step(self._thread, within, EVERYWHERE, base)).entered or first
            registers = self._timeline.registers(self._thread)
            if not self._timeline.read_memory(registers.pc, 2).startswith(_RETURN_INSTRUCTIONS):
                return None
            call = Address(read_word(self._timeline, registers.sp) - 1)
            base = Address(registers.sp + 8)
            if not covers(within, call):
                return _Run(first, Position(base, self._positions.point(call)), None)
        return None

    def _last_stop(
        self, before: Position, settled: Focus | None, limit: _Moment, may_stop_at_limit: bool
    ) -> _Moment | None:
        """Steps forward from the cursor. Once the focus is `settled`, no further stop can come."""
        focus = self._certain_focus(before)
        if focus is None:
            focus = rules.focus_at(before.point, 0) if before.point else Focus(None)
        found = None
        while True:
            now, clock = self._positions.position(self._thread), self._timeline.clock
            focus = rules.outside_of_skipped(focus, self._enters)
            verdict = self._judge(focus, before, now)
            if isinstance(verdict, Focus):
                focus = verdict
            else:
                assert now.point is not None
                for hidden in range(verdict, -1, -1):
                    if not all(map(self._enters, now.point.shown(hidden))):
                        break
                    if _Moment(clock, hidden).precedes(limit):
                        found = _Moment(clock, hidden)
                focus = rules.focus_at(now.point, 0)
            focus = rules.outside_of_skipped(focus, self._enters)
            if focus == settled or clock >= limit.clock:
                return found
            stop = self._timeline.forward(step=self._goal(focus, now), until=limit.clock)
            if stop.reason is Reason.INTERRUPTED:
                raise Cancelled
            if stop.clock >= limit.clock and not may_stop_at_limit:
                return found
            before = now

    def _back(self, step: Step, until: Time | None = None) -> Stop:
        stop = self._timeline.backward(step=step, until=until)
        if stop.reason is Reason.INTERRUPTED:
            raise Cancelled
        if stop.reason not in (Reason.STEP, Reason.LIMIT):
            raise _Halted(stop)
        return stop


def _in_one_function(first: Position, second: Position) -> bool:
    return bool(first.point and second.point and first.point.outline is second.point.outline)
