"""One debugging session. Every front end drives this, from one thread at a time."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Self, TypeVar, cast

from backslice.debugger.breakpoints import Breakpoints
from backslice.debugger.course import Course, States
from backslice.debugger.cursor import callee_base, read_word, seek
from backslice.debugger.locations import Location, parse_location
from backslice.debugger.records import Cause, Direction, Listener, Site, Stopped
from backslice.debugger.stepping import BackwardStep, ForwardStep, Landing, Terrain
from backslice.debugger.stops import describe_end, describe_hits
from backslice.debugger.traps import CodeTrap, shows
from backslice.debugger.travel import Arrival, Travel
from backslice.errors import BacksliceError, Cancelled
from backslice.findings.records import Run
from backslice.model import Address, ThreadId, Time
from backslice.recording.recorder import Launch, Recorder
from backslice.recording.recording import Recording
from backslice.recording.spawn import Spawn
from backslice.symbols.ranges import merged
from backslice.symbols.records import Frame, FrameKind
from backslice.symbols.symbols import Symbols
from backslice.timeline.probes import CodeProbe, Reason, Step
from backslice.timeline.timeline import Timeline

DEFAULT_BUDGET = 2 << 30
"""The bytes that checkpoints may take."""

T = TypeVar("T")


class Debugger:
    def __init__(
        self,
        timeline: Timeline,
        resources: ExitStack,
        source_map: Mapping[str, str] | None = None,
        listener: Listener | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        """Use `open` or `launch`. Closing the debugger closes `resources`."""
        self.symbols = resources.enter_context(Symbols(timeline, source_map))
        recording = timeline.recording
        run = Run(recording.id, str(recording.folder), recording.process)
        self.original = Course(timeline, self.symbols.code, run)
        self._shared = States()
        resources.callback(self.original.states.close)
        resources.callback(self._shared.close)
        self.breakpoints = Breakpoints(
            timeline,
            self.symbols,
            lambda: self.frame,
            lambda breakpoint: self.listener.breakpoint_changed(breakpoint),
        )
        self._follow(self.original)
        self.thread = timeline.current_thread
        self.frame_level = 0
        self.stopped = self._at_start()
        self._recorder = recorder
        self._hidden = 0
        """How many inlined frames of the stopped thread have not been stepped into yet."""
        self._told: set[str] = set()
        self.listener = listener or Listener()
        self._tell_problems()
        program = next((each for each in self.recording.modules() if each.is_program), None)
        if program is not None and not self.symbols.code.has_debug_info(program):
            name = Path(program.path).name
            self.listener.message(f"`{name}` has no debug information: rebuild it with `-g`.")
        self._resources = resources.pop_all()

    @classmethod
    def open(
        cls,
        folder: Path,
        *,
        process: int | None = None,
        budget: int = DEFAULT_BUDGET,
        source_map: Mapping[str, str] | None = None,
        listener: Listener | None = None,
    ) -> Self:
        """Opens a recording, with the cursor at its start."""
        with ExitStack() as resources:
            recording = resources.enter_context(Recording.open(folder, process))
            timeline = resources.enter_context(Timeline(recording, budget=budget))
            return cls(timeline, resources, source_map, listener)

    @classmethod
    def launch(
        cls,
        launch: Launch,
        folder: Path,
        *,
        spawn: Spawn | None = None,
        budget: int = DEFAULT_BUDGET,
        source_map: Mapping[str, str] | None = None,
        listener: Listener | None = None,
    ) -> Self:
        """Starts a program, paused before its first instruction, and records it into `folder`."""
        with ExitStack() as resources:
            recorder = resources.enter_context(Recorder(launch, folder, paused=True, spawn=spawn))
            timeline = Timeline(recorder.recording, recorder=recorder, budget=budget)
            return cls(resources.enter_context(timeline), resources, source_map, listener, recorder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def state(self, factory: Callable[["Debugger"], T]) -> T:
        """A feature's own object for the current branch, made on first use and closed with it.

        A class that sets `spans_branches` has one object for the whole session.
        """
        states = self._shared if hasattr(factory, "spans_branches") else self.course.states
        if factory not in states.made:
            states.add(factory, factory(self))
        return cast(T, states.made[factory])

    def enter(self, course: Course) -> Stopped:
        """Changes to another branch, at its own cursor. Breakpoints come along.

        Each feature's object that has a method `inherit` is handed its predecessor.
        """
        left, listener = self.course, self.listener
        self.symbols.follow(course.timeline)
        self._follow(course)
        self.listener, self._hidden = listener, 0
        self.breakpoints.follow(course.timeline)
        for factory, previous in [*left.states.made.items(), *self._shared.made.items()]:
            if hasattr(previous, "inherit"):
                self.state(factory).inherit(previous)
        return self._settle(Stopped(Cause.GOTO, self.clock, self.timeline.current_thread))

    def _follow(self, course: Course) -> None:
        self.course, self.run, self.executions = course, course.run, course.executions
        self.timeline, self.recording = course.timeline, course.timeline.recording
        self.stop_sources = course.stop_sources
        self._terrain = Terrain(self.timeline, self.symbols)
        self._travel = Travel(self.timeline, self.symbols, self.breakpoints, self.stop_sources)
        self.timeline.progress = lambda done, total: self.listener.progress(done, total)

    @property
    def listener(self) -> Listener:
        return self._travel.listener

    @listener.setter
    def listener(self, listener: Listener) -> None:
        self._travel.listener = listener

    @property
    def clock(self) -> Time:
        return self.timeline.clock

    def interrupt(self) -> None:
        """Safe from any thread and from a signal handler. It lasts until `clear_interrupt`."""
        self.original.timeline.interrupt()  # A branch is compared with it.
        self.timeline.interrupt()
        self.symbols.interrupt()

    def clear_interrupt(self) -> None:
        self.original.timeline.clear_interrupt()
        self.timeline.clear_interrupt()

    # The selection

    def frames(
        self, thread: ThreadId | None = None, limit: int | None = None, start: int = 0
    ) -> list[Frame]:
        """The stack as the user sees it: without inlined calls that are only about to begin."""
        thread = thread or self.thread
        return self.symbols.stack(thread, self.hidden_frames(thread) + start, limit)

    def hidden_frames(self, thread: ThreadId) -> int:
        return self._hidden if thread == self.stopped.thread else 0

    @property
    def frame(self) -> Frame:
        return self.symbols.frame(self.thread, self.hidden_frames(self.thread) + self.frame_level)

    def select_thread(self, thread: ThreadId) -> None:
        if not self._is_alive(thread):
            raise BacksliceError(f"There is no thread {thread} now. `info threads` lists them.")
        self.thread, self.frame_level = thread, 0

    def select_frame(self, level: int) -> None:
        if level < 0 or not self.frames(limit=1, start=level):
            raise BacksliceError(f"There is no frame {level}. `backtrace` lists them.")
        self.frame_level = level

    # Motions that heed breakpoints

    def resume(self, direction: Direction = Direction.FORWARD) -> Stopped:
        return self._move(lambda: self._land(Landing(self._travel.go(direction))))

    def main_probes(self) -> list[CodeProbe]:
        """They hit at the first line of `main`."""
        return self._terrain.main_probes()

    def run_to_main(self) -> Stopped:
        """Stays where it is if the program has no symbol for `main`."""

        def run() -> Stopped:
            if goals := self._terrain.main_probes():
                arrival = self._travel.go(Direction.FORWARD, goals=goals)
                if not arrival.at_goal:
                    return self._land(Landing(arrival))
            thread = self.timeline.current_thread
            self._hidden = self._terrain.entering(thread)
            return Stopped(Cause.ENTRY, self.clock, thread)

        return self._move(run)

    def step_over(
        self, direction: Direction = Direction.FORWARD, *, instruction: bool = False
    ) -> Stopped:
        return self._step(direction, False, instruction)

    def step_into(
        self, direction: Direction = Direction.FORWARD, *, instruction: bool = False
    ) -> Stopped:
        return self._step(direction, True, instruction)

    def step_out(self, direction: Direction = Direction.FORWARD) -> Stopped:
        """Leaves the selected frame: forward just after it returns, backward at its call."""
        frame = self.frame
        if frame.cfa is None:
            raise BacksliceError("This frame's caller is not known. Use `step` or `stepi`.")
        is_inlined = frame.kind is FrameKind.INLINED
        step = (
            self._out_of_inlined(frame) if is_inlined else Step(self.thread, frame_base=frame.cfa)
        )
        return_address = read_word(self.timeline, frame.cfa - 8)
        inside = Address(frame.pc - (frame.level > 0))

        def run() -> Stopped:
            arrival = self._travel.go(direction, step)
            if arrival.stop.reason is not Reason.STEP or direction is Direction.BACKWARD:
                return self._land(Landing(arrival))
            value = None
            # After a `longjmp` or an exception, nothing was returned.
            if not is_inlined and self.timeline.registers(step.thread).pc == return_address:
                value = self.symbols.return_value(inside, step.thread)
            stopped = self._land(Landing(arrival, self._terrain.entering(step.thread)))
            return replace(stopped, returned=value.text if value else None)

        return self._move(run)

    # Jumps, which pass over breakpoints

    def goto(self, clock: Time, thread: ThreadId | None = None, hidden: int = 0) -> Stopped:
        start, end = self.recording.start, self.recording.end
        if not start <= clock <= end:
            raise BacksliceError(f"There is no clock {clock}: the run spans {start} to {end}.")

        def run() -> Stopped:
            self._jump(clock)
            self._hidden = hidden
            return Stopped(Cause.GOTO, clock, thread or self.timeline.current_thread)

        return self._move(run)

    def goto_start(self) -> Stopped:
        def run() -> Stopped:
            self._jump(self.recording.start)
            return self._at_start()

        return self._move(run)

    def goto_end(self) -> Stopped:
        """Goes to the end of what is recorded. A live program does not run further."""

        def run() -> Stopped:
            self._jump(self.recording.end)
            return describe_end(self.timeline)

        return self._move(run)

    def goto_location(self, location: str | Location) -> Stopped:
        """Goes to just before an execution of a line: the last, unless the location says which."""
        if isinstance(location, str):
            location = parse_location(location)
        execution = self.executions.find(location)
        place, thread = execution.place, execution.thread

        def run() -> Stopped:
            self._jump(execution.clock)
            if point := self._terrain.position(thread).point:
                function = point.outline.function
                body = function.row_at(function.body)
                # In a function of one line, the arguments are not in place before its body.
                if point.pc == function.entry != function.body and body and body.place == place:
                    finish = Step(thread, merged(function.ranges))
                    self.timeline.forward([CodeProbe(function.body, thread=thread)], finish)
                self._hidden = self._frames_above(
                    thread, Site(point.pc, place.file, place.line, "")
                )
            reached = replace(location, file=Path(place.file).name, instance=execution.number)
            return Stopped(Cause.GOTO, self.clock, thread, str(reached))

        return self._move(run)

    def _step(self, direction: Direction, into: bool, instruction: bool) -> Stopped:
        thread = self.thread
        if not instruction and not self.symbols.code.project_ranges():
            raise BacksliceError(
                "There are no lines to step by: the program has no debug information. "
                "Rebuild it with `-g`, or use `stepi` and `nexti`."
            )

        def by_line() -> Stopped:
            kind = ForwardStep if direction is Direction.FORWARD else BackwardStep
            return self._land(kind(self._terrain, thread, into, hidden).run(self._travel))

        def by_instruction() -> Stopped:
            arrival = self._travel.go(direction, Step(thread, any_instruction=into))
            entering = self._terrain.entering(thread) if arrival.at_goal else 0
            return self._land(Landing(arrival, entering))

        hidden = self.hidden_frames(thread)
        return self._move(by_instruction if instruction else by_line)

    def _out_of_inlined(self, frame: Frame) -> Step:
        assert frame.cfa is not None
        inner = self.symbols.stack(frame.thread, 0, frame.level)[::-1] if frame.level else []
        nested = len(list(takewhile(lambda each: each.kind is FrameKind.INLINED, inner)))
        is_caller = nested < len(inner)
        point = self._terrain.point(Address(frame.pc - is_caller))
        if point is None or len(point.stretch.path) <= nested:
            return Step(frame.thread, frame_base=frame.cfa)
        base = callee_base(self.symbols, frame.thread, frame.cfa) if is_caller else None
        return Step(frame.thread, merged(point.stretch.path[-1 - nested].ranges), frame_base=base)

    def _jump(self, clock: Time) -> None:
        origin = self.clock
        seek(self.timeline, clock)
        for output in self.recording.output(origin, clock) if clock > origin else ():
            self.listener.output(output)

    def _move(self, motion: Callable[[], Stopped]) -> Stopped:
        origin, hidden = self.clock, self._hidden
        self._hidden = 0
        try:
            stopped = motion()
        except Cancelled:
            stopped = self._paused()
        except BacksliceError:
            if self.clock == origin:
                self._hidden = hidden
            else:
                self._settle(self._paused())
            raise
        return self._settle(stopped)

    def _settle(self, stopped: Stopped) -> Stopped:
        if not self._is_alive(stopped.thread):
            stopped, self._hidden = replace(stopped, thread=self.timeline.current_thread), 0
        self.stopped, self.thread, self.frame_level = stopped, stopped.thread, 0
        self._tell_problems()
        return stopped

    def _land(self, landing: Landing) -> Stopped:
        arrival, self._hidden = landing
        stop = arrival.stop
        if arrival.sprung or arrival.marks:
            return self._land_on_hits(arrival)
        match stop.reason:
            case Reason.START:
                return self._at_start()
            case Reason.END:
                return describe_end(self.timeline)
            case Reason.INTERRUPTED:
                return self._paused()
            case Reason.THREAD_EDGE:
                edge = "begins here" if stop.clock <= self.stopped.clock else "has ended"
                return Stopped(Cause.STEP, stop.clock, stop.thread, f"Thread {self.thread} {edge}.")
        return Stopped(Cause.STEP, stop.clock, stop.thread)

    def _land_on_hits(self, arrival: Arrival) -> Stopped:
        stopped = describe_hits(arrival)
        self._hidden = 0
        for trap, hit in arrival.sprung:
            if isinstance(trap, CodeTrap) and hit.thread == stopped.thread:
                # An interrupt must not turn a hit into a pause.
                with suppress(Cancelled):
                    site = trap.site_of(hit)
                    self._hidden = self._frames_above(hit.thread, site) if site else 0
            self.breakpoints.use_up(trap.breakpoint)
        return stopped

    def _frames_above(self, thread: ThreadId, site: Site) -> int:
        """How many of the inlined frames that begin here to hide, so that the site's is on top."""
        count = self._terrain.entering(thread)
        frames = self.symbols.stack(thread, 0, count) if count else []
        return next((frame.level for frame in frames if shows(frame, site)), count)

    def _at_start(self) -> Stopped:
        thread = self.timeline.current_thread
        return Stopped(Cause.START, self.clock, thread, "This is the start of history.")

    def _paused(self) -> Stopped:
        self._hidden = 0
        return Stopped(Cause.PAUSE, self.clock, self.timeline.current_thread, "Interrupted.")

    def _is_alive(self, thread: ThreadId) -> bool:
        return any(each.id == thread for each in self.timeline.threads())

    def _tell_problems(self) -> None:
        recording = self.recording
        problems = list(recording.warnings)
        if self._recorder is not None and self._recorder.problem:
            problems.append(self._recorder.problem)
        elif not recording.complete and not self.timeline.live:
            problems.append("The recording is incomplete: it ends before the program did.")
        for problem in problems:
            if problem not in self._told:
                self._told.add(problem)
                self.listener.message(problem)
