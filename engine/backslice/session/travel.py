"""Moves the cursor toward a goal, and stops at the breakpoints on the way.

A journey is made of legs, each one motion of the timeline. A leg ends early where Python has
something to decide: a slow condition, a log message, a new library, the end of a variable's life.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from backslice.errors import Cancelled
from backslice.model import Address, Output, Time
from backslice.program.ranges import covers
from backslice.replay.timeline.probes import Hit, Probe, Reason, Step, Stop
from backslice.replay.timeline.timeline import Timeline
from backslice.session.breakpoints import Breakpoints
from backslice.session.cursor import callee_base, excursion, force_seek, seek, walk_stack
from backslice.session.hit_counter import HitCounter
from backslice.session.stop_records import Change, Direction, Listener
from backslice.session.stop_sources import Mark, StopSource
from backslice.session.traps import CodeTrap, ForeseenTrap, Trap
from backslice.session.watches import WatchTrap
from backslice.symbols.symbols import Symbols

# Log messages appear after each leg. This is about half a second of replay.
_LOGGING_LEG = 200_000_000

# Some stops can be found only in what is recorded, so a live program runs this long between looks.
_LIVE_LEG_SECONDS = 0.2


@dataclass(frozen=True)
class Arrival:
    """Where a motion stopped, and the breakpoints that were hit there."""

    stop: Stop
    sprung: tuple[tuple[Trap, Hit], ...] = ()
    marks: tuple[Mark, ...] = ()
    changes: tuple[Change, ...] = ()

    @property
    def at_goal(self) -> bool:
        """The step reached its goal, and nothing else asks for a stop there."""
        return self.stop.reason is Reason.STEP and not self.sprung and not self.marks


@dataclass
class _Leg:
    start: Time
    recorded_end: Time
    told: Time
    """The listener has heard of everything up to here."""
    probed: list[Trap] = field(default_factory=list)
    counted_live: list[tuple[Trap, HitCounter]] = field(default_factory=list)
    logging: list[CodeTrap] = field(default_factory=list)
    """These need no stop: a scan of the leg finds their hits afterwards."""
    due: list[tuple[Time, Trap, HitCounter, Time]] = field(default_factory=list)
    """Where to stop for a counted hit, and the clock of that hit."""
    marks: list[Mark] = field(default_factory=list)
    calls: list[tuple[ForeseenTrap, Hit]] = field(default_factory=list)
    limits: list[Time] = field(default_factory=list)

    def foreseen(self) -> list[Time]:
        return [mark.clock for mark in self.marks] + [hit.clock for _, hit in self.calls]


class Travel:
    """Carries out one motion in legs, between which the breakpoints' hits are judged."""

    def __init__(
        self,
        timeline: Timeline,
        symbols: Symbols,
        breakpoints: Breakpoints,
        stop_sources: Sequence[StopSource],
    ) -> None:
        self._timeline = timeline
        self._symbols = symbols
        self._breakpoints = breakpoints
        self._stop_sources = stop_sources
        self.listener = Listener()

    def go(
        self,
        direction: Direction,
        step: Step | None = None,
        until: Time | None = None,
        goals: Sequence[Probe] = (),
    ) -> Arrival:
        """A hit of one of `goals` ends the journey as the step's own goal does."""
        errand = None if step is None else _StepGoal(self._timeline, self._symbols, step)
        while True:
            leg = self._plan(direction)
            stop = self._move(direction, leg, step, until, goals)
            try:
                stop = self._look_back(leg, stop)
                self._tell_passed(direction, leg, stop.clock)
                sprung = tuple(self._judge(leg, stop))
                changes = tuple(t.change(hit) for t, hit in sprung if isinstance(t, WatchTrap))
            except Cancelled:
                # Resuming skips what is at the cursor, so it must not pass anything untold.
                force_seek(self._timeline, leg.told)
                raise
            marks = tuple(mark for mark in leg.marks if mark.clock == stop.clock)
            if any(hit.probe in goals for hit in stop.hits):
                stop = replace(stop, reason=Reason.STEP)
            is_detour = stop.reason in (Reason.HIT, Reason.LIMIT) and stop.clock != until
            if sprung or marks or not is_detour:
                return Arrival(stop, sprung, marks, changes)
            if errand is not None and (step := errand.rest(direction)) is None:
                return Arrival(Stop(Reason.STEP, stop.clock, errand.step.thread))

    def has_stops_before(self, origin: Time) -> bool:
        """Whether going back from `origin` to the cursor could have met a breakpoint."""
        clock = self._timeline.clock
        marks = (source.nearest(origin, Direction.BACKWARD) for source in self._stop_sources)
        calls = (trap.nearest(origin, Direction.BACKWARD) for trap in self._foreseen_traps())
        if any(each is not None and each.clock >= clock for each in (*marks, *calls)):
            return True
        probes = {probe: None for trap, _ in self._breakpoints.armed() for probe in trap.probes}
        return bool(probes) and any(True for _ in self._timeline.scan(list(probes), clock, origin))

    def _plan(self, direction: Direction) -> _Leg:
        timeline = self._timeline
        leg = _Leg(timeline.clock, timeline.recording.end, timeline.clock)
        forward = direction is Direction.FORWARD
        may_run_live = forward and timeline.live
        for trap, tally in self._breakpoints.armed():
            if (edge := trap.next_edge(direction)) is not None:
                leg.limits.append(edge)
            if not trap.probes or not trap.is_active(direction):
                continue
            if trap.hit_condition is None:
                if isinstance(trap, CodeTrap) and trap.logs_natively() and not may_run_live:
                    leg.logging.append(trap)
                else:
                    leg.probed.append(trap)
            elif may_run_live and leg.start >= leg.recorded_end:
                leg.counted_live.append((trap, tally))
            elif (clock := tally.nearest(direction)) is not None:
                past_access = forward and not isinstance(trap, CodeTrap)
                leg.due.append((Time(clock + past_access), trap, tally, clock))
            elif may_run_live:
                leg.limits.append(leg.recorded_end)
        reach = leg.start + _LOGGING_LEG * direction.value
        if leg.logging and timeline.recording.start < reach < leg.recorded_end:
            leg.limits.append(Time(reach))
        self._foresee(leg, direction)
        leg.limits += leg.foreseen() + [due[0] for due in leg.due]
        return leg

    def _foreseen_traps(self) -> list[ForeseenTrap]:
        return [trap for trap, _ in self._breakpoints.armed() if isinstance(trap, ForeseenTrap)]

    def _foresee(self, leg: _Leg, direction: Direction) -> None:
        marks = (source.nearest(leg.start, direction) for source in self._stop_sources)
        leg.marks = [mark for mark in marks if mark is not None]
        calls = ((trap, trap.nearest(leg.start, direction)) for trap in self._foreseen_traps())
        leg.calls = [(trap, hit) for trap, hit in calls if hit is not None]

    def _look_back(self, leg: _Leg, stop: Stop) -> Stop:
        """A live program may have run past a stop that could not be foreseen."""
        if self._timeline.recording.end == leg.recorded_end or stop.clock <= leg.start:
            return stop
        self._foresee(leg, Direction.FORWARD)
        first = min(leg.foreseen(), default=stop.clock)
        if first >= stop.clock:
            return stop
        seek(self._timeline, first)
        return Stop(Reason.LIMIT, first, self._timeline.current_thread)

    def _move(
        self,
        direction: Direction,
        leg: _Leg,
        step: Step | None,
        until: Time | None,
        goals: Sequence[Probe],
    ) -> Stop:
        traps = [*leg.probed, *(trap for trap, _ in leg.counted_live)]
        probes = list(dict.fromkeys([*goals, *(probe for trap in traps for probe in trap.probes)]))
        limits = leg.limits if until is None else [*leg.limits, until]
        if direction is Direction.BACKWARD:
            return self._go_back(probes, step, max(limits, default=None))
        new_sites = any(
            isinstance(trap, CodeTrap | ForeseenTrap) for trap, _ in self._breakpoints.armed()
        )
        patience = _LIVE_LEG_SECONDS if self._stop_sources or self._foreseen_traps() else None
        limit = min(limits, default=None)
        if step is None:
            self._skip_quiet(probes, limit)
        return self._timeline.forward(
            probes, step, limit, stop_at_modules=new_sites, patience=patience
        )

    def _go_back(self, probes: Sequence[Probe], step: Step | None, limit: Time | None) -> Stop:
        timeline, start = self._timeline, self._timeline.recording.start
        quiet = start if step else timeline.driver.quiet_until(probes, start, timeline.clock)
        if quiet <= (limit or start):
            return timeline.backward(probes, step, limit)
        stop = timeline.backward(probes, until=quiet)
        return timeline.backward(until=limit) if stop.reason is Reason.LIMIT else stop

    def _skip_quiet(self, probes: Sequence[Probe], limit: Time | None) -> None:
        timeline, end = self._timeline, self._timeline.recording.end
        latest = end if limit is None else min(limit, end)
        seek(timeline, timeline.driver.quiet_until(probes, timeline.clock, latest))

    def _judge(self, leg: _Leg, stop: Stop) -> Iterator[tuple[Trap, Hit]]:
        found = [(trap, _accepted_hit(trap, stop)) for trap in leg.probed]
        for trap, tally in leg.counted_live:
            hit = _accepted_hit(trap, stop)
            if tally.watched_live(leg.start, stop.clock, hit):
                found.append((trap, hit))
        found += [(trap, tally.hit_at(at)) for due, trap, tally, at in leg.due if due == stop.clock]
        found += [(trap, hit) for trap, hit in leg.calls if hit.clock == stop.clock]
        for trap, hit in sorted(found, key=lambda pair: pair[0].breakpoint.id):
            if hit is None:
                continue
            if isinstance(trap, CodeTrap) and trap.breakpoint.log is not None:
                self.listener.log(trap.log_line(hit))
            else:
                yield trap, hit

    def _tell_passed(self, direction: Direction, leg: _Leg, end: Time) -> None:
        passed: Iterable[tuple[Time, Output | str]]
        if direction is Direction.BACKWARD:
            passed = reversed(list(self._log_lines(leg, end, leg.start)))
        else:
            outputs = self._timeline.recording.output(leg.start, min(end, leg.recorded_end))
            lines = self._log_lines(leg, Time(leg.start + 1), Time(end + 1))
            timed = [(output.clock, output) for output in outputs]
            passed = heapq.merge(timed, lines, key=lambda pair: pair[0])
        for clock, item in passed:
            leg.told = clock
            if isinstance(item, str):
                self.listener.log(item)
            else:
                self.listener.output(item)
        if end != leg.start:
            leg.told = Time(end - direction.value)

    def _log_lines(self, leg: _Leg, start: Time, end: Time) -> Iterator[tuple[Time, str]]:
        probes = list({probe: None for trap in leg.logging for probe in trap.probes})
        if probes and start < end:
            for hit in self._timeline.scan(probes, start, end):
                for trap in leg.logging:
                    if hit.probe in trap.probes and trap.accepts(hit):
                        yield hit.clock, trap.log_line(hit)


def _accepted_hit(trap: Trap, stop: Stop) -> Hit | None:
    hits = [hit for hit in stop.hits if hit.probe in trap.probes]
    # Of an instruction that reads and then writes, the write says more.
    hits.sort(key=lambda hit: -hit.access.value if hit.access else 0)
    return hits[0] if hits and trap.accepts(hits[0]) else None


class _StepGoal:
    """A step's goal, which is relative to its frame, restated after each detour."""

    def __init__(self, timeline: Timeline, symbols: Symbols, step: Step) -> None:
        self._timeline = timeline
        self._symbols = symbols
        self.step = step
        self._clock = timeline.clock
        self._registers = timeline.registers(step.thread)
        self._cfa: Address | None = None

    def rest(self, direction: Direction) -> Step | None:
        """None if the thread has reached the goal, and only waits for its turn."""
        step, then = self.step, self._registers
        now = self._timeline.registers(step.thread)
        if (now.pc, now.sp) == (then.pc, then.sp):
            return step
        if step.frame_base is not None and now.sp < step.frame_base:
            return step
        if not step.any_instruction and (step.frame_base is None or step.within):
            base = callee_base(self._symbols, step.thread, self._frame_address())
            if base is not None:
                return replace(step, frame_base=base)
        if direction is Direction.FORWARD and not covers(step.within, now.pc):
            return None
        return replace(step, frame_base=None)

    def _frame_address(self) -> Address:
        if self._cfa is None:
            with excursion(self._timeline):
                seek(self._timeline, self._clock)
                frames = walk_stack(self._symbols, self.step.thread)
                floor = self.step.frame_base or 0
                cfa = next((f.cfa for f in frames if f.cfa is not None and f.cfa > floor), None)
            self._cfa = cfa or Address(self._registers.sp + 8)
        return self._cfa
