"""One debugging session. Every front end drives this, from one thread at a time."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TypeVar, cast

from backslice.errors import BacksliceError, Cancelled
from backslice.findings.finding import Run
from backslice.format.locking import in_use
from backslice.format.recording import Recording
from backslice.format.saved_sources import is_system_module
from backslice.model import ThreadId, Time
from backslice.record.recorder import Launch, Recorder
from backslice.record.spawn import Spawn
from backslice.replay.timeline.probes import CodeProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.session.branch_state import BranchState, Feature, FeatureStates
from backslice.session.breakpoints import Breakpoints
from backslice.session.locations import Location, parse_location
from backslice.session.motions import Motions
from backslice.session.selection import RestingPlace, Selection
from backslice.session.stop_records import (
    AtAddress,
    AtFunction,
    AtLine,
    Cause,
    Direction,
    Listener,
    Stopped,
)
from backslice.session.stops import describe_pause, describe_start
from backslice.session.traps import resolve_sites
from backslice.symbols.symbols import Symbols

DEFAULT_BUDGET = 2 << 30
"""The bytes that checkpoints may take."""

_LONG_MOTION = 1 << 28
"""Instructions. Such a replay keeps one core busy for long enough to start gdb on another."""

T = TypeVar("T", bound=Feature)


class Debugger(Selection):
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
        self.original = BranchState(timeline, self.symbols.code, run)
        self._shared = FeatureStates()
        self._is_moving = False
        resources.callback(self.original.states.close)
        resources.callback(self._shared.close)
        self.breakpoints = Breakpoints(
            timeline,
            self.symbols,
            lambda: self.frame,
            lambda breakpoint: self.listener.breakpoint_changed(breakpoint),
        )
        self._follow(self.original)
        self._select(RestingPlace(describe_start(timeline)))
        self._recorder = recorder
        self._told: set[str] = set()
        self.listener = listener or Listener()
        self._tell_problems()
        modules = self.recording.modules()
        program = next((each for each in modules if each.is_program), None)
        own = (each for each in modules if each.is_program or not is_system_module(each))
        if program is not None and not any(map(self.symbols.code.has_debug_info, own)):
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
            resources.enter_context(in_use(folder))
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
        """A feature's own object, made on first use and closed with its branch or the session."""
        feature = self._shared.made.get(factory, self.branch_state.states.made.get(factory))
        if feature is None:
            feature = factory(self)
            owner = self._shared if feature.spans_branches else self.branch_state.states
            owner.add(factory, feature)
        return cast(T, feature)

    def enter(self, branch_state: BranchState) -> Stopped:
        """Changes to another branch, at its own cursor. Breakpoints come along."""
        left, listener = self.branch_state, self.listener
        self.symbols.follow(branch_state.timeline)
        self._follow(branch_state)
        self.listener, self._hidden = listener, 0
        self.breakpoints.follow(branch_state.timeline)
        for feature in [*left.states.made.values(), *self._shared.made.values()]:
            feature.branch_changed()
        return self._settle(
            RestingPlace(Stopped(Cause.GOTO, self.clock, self.timeline.current_thread))
        )

    def _follow(self, branch_state: BranchState) -> None:
        self.branch_state, self.run = branch_state, branch_state.run
        self.executions, self.index = branch_state.executions, branch_state.index
        self.timeline, self.recording = branch_state.timeline, branch_state.timeline.recording
        self.stop_sources = branch_state.stop_sources
        self._motions = Motions(branch_state, self, self.breakpoints)
        self.timeline.progress = self._report_progress

    def _report_progress(self, done: int, total: int) -> None:
        if self._is_moving and done >= _LONG_MOTION:
            self.symbols.prepare()
        self.listener.progress(done, total)

    @property
    def listener(self) -> Listener:
        return self._motions.travel.listener

    @listener.setter
    def listener(self, listener: Listener) -> None:
        self._motions.travel.listener = listener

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

    # Motions that heed breakpoints

    def resume(self, direction: Direction = Direction.FORWARD) -> Stopped:
        return self._move(lambda: self._motions.resume(direction))

    def main_probes(self) -> list[CodeProbe]:
        """They hit at the first line of `main`."""
        return self._motions.positions.main_probes()

    def run_to_main(self) -> Stopped:
        """Stays where it is if the program has no symbol for `main`."""
        return self._move(self._motions.run_to_main)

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
        return self._move(lambda: self._motions.step_out(direction, frame))

    def run_to(self, where: AtLine | AtFunction | AtAddress, *, in_calls: bool) -> Stopped:
        """Forward to a place, unless the selected frame returns first."""
        frame, sites = self.frame, [site for site, _ in resolve_sites(self.symbols.code, where)]
        return self._move(lambda: self._motions.run_to(sites, frame, in_calls))

    def step_past(self) -> Stopped:
        """Like `step_over`, but a jump back within the function ends no step."""
        hidden = self.hidden_frames(self.thread)
        return self._move(lambda: self._motions.step_past(hidden))

    # Jumps, which pass over breakpoints

    def goto(self, clock: Time, thread: ThreadId | None = None, hidden: int = 0) -> Stopped:
        start, end = self.recording.start, self.recording.end
        if not start <= clock <= end:
            raise BacksliceError(f"There is no clock {clock}: the run spans {start} to {end}.")
        return self._move(lambda: self._motions.goto(clock, thread, hidden))

    def goto_start(self) -> Stopped:
        return self._move(self._motions.goto_start)

    def goto_end(self) -> Stopped:
        """Goes to the end of what is recorded. A live program does not run further."""
        return self._move(self._motions.goto_end)

    def goto_location(self, location: str | Location) -> Stopped:
        """Goes to just before an execution of a line: the last, unless the location says which."""
        parsed = parse_location(location) if isinstance(location, str) else location
        execution = self.executions.find(parsed)
        return self._move(lambda: self._motions.goto_execution(parsed, execution))

    def _step(self, direction: Direction, into: bool, instruction: bool) -> Stopped:
        if instruction:
            return self._move(lambda: self._motions.step_instruction(direction, into))
        if not self.symbols.code.project_ranges():
            raise BacksliceError(
                "There are no lines to step by: the program has no debug information. "
                "Rebuild it with `-g`, or use `stepi` and `nexti`."
            )
        hidden = self.hidden_frames(self.thread)
        return self._move(lambda: self._motions.step_line(direction, into, hidden))

    def _move(self, motion: Callable[[], RestingPlace]) -> Stopped:
        origin, hidden = self.clock, self._hidden
        self._hidden, self._is_moving = 0, True
        try:
            rest = motion()
        except Cancelled:
            rest = RestingPlace(describe_pause(self.timeline))
        except BacksliceError:
            if self.clock == origin:
                self._hidden = hidden
            else:
                self._settle(RestingPlace(describe_pause(self.timeline)))
            raise
        finally:
            self._is_moving = False
        return self._settle(rest)

    def _settle(self, rest: RestingPlace) -> Stopped:
        self._select(rest)
        self._tell_problems()
        return self.stopped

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
