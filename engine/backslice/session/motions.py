"""The motions that a user can ask for, each from a selection to a rest."""

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from backslice.errors import Cancelled
from backslice.model import Address, Range, ThreadId, Time
from backslice.program.ranges import holds, merged
from backslice.replay.timeline.probes import CodeProbe, Reason, Step
from backslice.session.branch_state import BranchState
from backslice.session.breakpoints import Breakpoints
from backslice.session.cursor import callee_base, read_word, seek
from backslice.session.executions import Execution
from backslice.session.locations import Location
from backslice.session.selection import RestingPlace, Selection
from backslice.session.stepping import BackwardStep, ForwardStep, Landing, PositionFinder
from backslice.session.stop_records import Cause, Direction, Site, Stopped
from backslice.session.stops import describe_end, describe_hits, describe_pause, describe_start
from backslice.session.traps import CodeTrap, shows
from backslice.session.travel import Arrival, Travel
from backslice.symbols.descriptions import Frame, FrameKind


class Motions:
    def __init__(
        self, branch_state: BranchState, selection: Selection, breakpoints: Breakpoints
    ) -> None:
        self._timeline = branch_state.timeline
        self._selection = selection
        self._symbols = selection.symbols
        self._breakpoints = breakpoints
        self.positions = PositionFinder(self._timeline, self._symbols)
        self.travel = Travel(self._timeline, self._symbols, breakpoints, branch_state.stop_sources)

    # These heed breakpoints.

    def resume(self, direction: Direction) -> RestingPlace:
        return self._land(Landing(self.travel.go(direction)))

    def run_to_main(self) -> RestingPlace:
        if goals := self.positions.main_probes():
            arrival = self.travel.go(Direction.FORWARD, goals=goals)
            if not arrival.at_goal:
                return self._land(Landing(arrival))
        thread = self._timeline.current_thread
        stopped = Stopped(Cause.ENTRY, self._timeline.clock, thread)
        return RestingPlace(stopped, self.positions.entering(thread))

    def step_line(self, direction: Direction, into: bool, hidden: int) -> RestingPlace:
        kind = ForwardStep if direction is Direction.FORWARD else BackwardStep
        return self._land(
            kind(self.positions, self._selection.thread, into, hidden).run(self.travel)
        )

    def step_instruction(self, direction: Direction, into: bool) -> RestingPlace:
        thread = self._selection.thread
        arrival = self.travel.go(direction, Step(thread, any_instruction=into))
        return self._land(
            Landing(arrival, self.positions.entering(thread) if arrival.at_goal else 0)
        )

    def step_out(self, direction: Direction, frame: Frame) -> RestingPlace:
        assert frame.cfa is not None
        is_inlined = frame.kind is FrameKind.INLINED
        step = (
            self._out_of_inlined(frame) if is_inlined else Step(frame.thread, frame_base=frame.cfa)
        )
        return_address = read_word(self._timeline, frame.cfa - 8)
        arrival = self.travel.go(direction, step)
        if arrival.stop.reason is not Reason.STEP or direction is Direction.BACKWARD:
            return self._land(Landing(arrival))
        value = None
        # After a `longjmp` or an exception, nothing was returned.
        if not is_inlined and self._timeline.registers(step.thread).pc == return_address:
            value = self._symbols.return_value(Address(frame.pc - (frame.level > 0)), step.thread)
        stopped, hidden = self._land(Landing(arrival, self.positions.entering(step.thread)))
        return RestingPlace(replace(stopped, returned=value.text if value else None), hidden)

    def run_to(self, sites: list[Site], frame: Frame, in_calls: bool) -> RestingPlace:
        thread, timeline = frame.thread, self._timeline
        goals = [CodeProbe(each.address, thread=thread) for each in sites]
        step = Step(thread, frame_base=frame.cfa) if frame.cfa else None
        while (arrival := self.travel.go(Direction.FORWARD, step, goals=goals)).at_goal:
            pc = timeline.registers(thread).pc
            site = next((each for each in sites if each.address == pc), None)
            if site is None:
                return self._land(Landing(arrival, self.positions.entering(thread)))
            if in_calls or (self._symbols.frame(thread).cfa or 0) >= (frame.cfa or 0):
                return self._land(Landing(arrival, self._frames_above(thread, site)))
        return self._land(Landing(arrival))

    def step_past(self, hidden: int) -> RestingPlace:
        thread = self._selection.thread
        start = self.positions.position(thread)
        rest = self.step_line(Direction.FORWARD, False, hidden)
        now = self.positions.position(thread).point if rest.stopped.cause is Cause.STEP else None
        if not (start.point and now and now.outline is start.point.outline):
            return rest
        function = now.outline.function
        row = function.row_at(start.point.pc)
        earlier = Range(function.entry, row.span.end if row else start.point.pc)
        if not holds(earlier, now.pc) or self.positions.position(thread).sp > start.sp:
            return rest
        arrival = self.travel.go(Direction.FORWARD, Step(thread, (earlier,)))
        row = (
            function.row_at(pc := self._timeline.registers(thread).pc) if arrival.at_goal else None
        )
        if arrival.at_goal and not (row and row.is_stmt and row.span.start == pc):
            return self.step_line(Direction.FORWARD, False, 0)
        return self._land(Landing(arrival, self.positions.entering(thread) * arrival.at_goal))

    # These pass over breakpoints.

    def goto(self, clock: Time, thread: ThreadId | None, hidden: int) -> RestingPlace:
        self._jump(clock)
        return RestingPlace(
            Stopped(Cause.GOTO, clock, thread or self._timeline.current_thread), hidden
        )

    def goto_start(self) -> RestingPlace:
        self._jump(self._timeline.recording.start)
        return RestingPlace(describe_start(self._timeline))

    def goto_end(self) -> RestingPlace:
        self._jump(self._timeline.recording.end)
        return RestingPlace(describe_end(self._timeline))

    def goto_execution(self, location: Location, execution: Execution) -> RestingPlace:
        place, thread, hidden = execution.place, execution.thread, 0
        self._jump(execution.clock)
        if point := self.positions.position(thread).point:
            function = point.outline.function
            body = function.row_at(function.body)
            # In a function of one line, the arguments are not in place before its body.
            if point.pc == function.entry != function.body and body and body.place == place:
                finish = Step(thread, merged(function.ranges))
                self._timeline.forward([CodeProbe(function.body, thread=thread)], finish)
            hidden = self._frames_above(thread, Site(point.pc, place.file, place.line, ""))
        reached = replace(location, file=Path(place.file).name, instance=execution.number)
        return RestingPlace(Stopped(Cause.GOTO, self._timeline.clock, thread, str(reached)), hidden)

    def _out_of_inlined(self, frame: Frame) -> Step:
        assert frame.cfa is not None
        inner = self._symbols.stack(frame.thread, 0, frame.level)[::-1] if frame.level else []
        nested = len(list(takewhile(lambda each: each.kind is FrameKind.INLINED, inner)))
        is_caller = nested < len(inner)
        point = self.positions.point(Address(frame.pc - is_caller))
        if point is None or len(point.stretch.path) <= nested:
            return Step(frame.thread, frame_base=frame.cfa)
        base = callee_base(self._symbols, frame.thread, frame.cfa) if is_caller else None
        return Step(frame.thread, merged(point.stretch.path[-1 - nested].ranges), frame_base=base)

    def _jump(self, clock: Time) -> None:
        origin = self._timeline.clock
        seek(self._timeline, clock)
        for output in self._timeline.recording.output(origin, clock) if clock > origin else ():
            self.travel.listener.output(output)

    def _land(self, landing: Landing) -> RestingPlace:
        arrival, hidden = landing
        if arrival.sprung or arrival.marks:
            return self._land_on_hits(arrival)
        stop, description = arrival.stop, ""
        match stop.reason:
            case Reason.START:
                return RestingPlace(describe_start(self._timeline), hidden)
            case Reason.END:
                return RestingPlace(describe_end(self._timeline), hidden)
            case Reason.INTERRUPTED:
                return RestingPlace(describe_pause(self._timeline))
            case Reason.THREAD_EDGE:
                origin = self._selection
                edge = "begins here" if stop.clock <= origin.stopped.clock else "has ended"
                description = f"Thread {origin.thread} {edge}."
        return RestingPlace(Stopped(Cause.STEP, stop.clock, stop.thread, description), hidden)

    def _land_on_hits(self, arrival: Arrival) -> RestingPlace:
        stopped, hidden = describe_hits(arrival), 0
        for trap, hit in arrival.sprung:
            if isinstance(trap, CodeTrap) and hit.thread == stopped.thread:
                # An interrupt must not turn a hit into a pause.
                with suppress(Cancelled):
                    site = trap.site_of(hit)
                    hidden = self._frames_above(hit.thread, site) if site else 0
            self._breakpoints.use_up(trap.breakpoint)
        return RestingPlace(stopped, hidden)

    def _frames_above(self, thread: ThreadId, site: Site) -> int:
        """How many of the inlined frames that begin here to hide, so that the site's is on top."""
        count = self.positions.entering(thread)
        frames = self._symbols.stack(thread, 0, count) if count else []
        return next((frame.level for frame in frames if shows(frame, site)), count)
