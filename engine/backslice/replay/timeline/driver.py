"""Runs replays forward in short legs, and leaves checkpoints on the way."""

import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress

from backslice.errors import Cancelled, Divergence
from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import Address, Progress, Range, Time
from backslice.record.channel import ToolGone
from backslice.replay.timeline.checkpoints import Checkpoints
from backslice.replay.timeline.probe_protocol import PLAIN, Report, Search
from backslice.replay.timeline.probes import CodeProbe, LineProbe, Probe
from backslice.replay.timeline.replay import Replay, Replays

LEG = 1 << 25
"""A twentieth of a second or so: the delay before a cancel, or our own death, is noticed."""

_SPACING = 2 * LEG
_FORKING_SHARE = 0.05
"""A large process is slow to fork, so it gets checkpoints less often than `_SPACING`."""

_RUNGS = tuple(512 * 8**power for power in reversed(range(6)))
"""Checkpoints this far before a target make the next steps back cheap. The nearest are so near
because code that runs for the first time must be translated, at a tenth of a millisecond a block.
"""

_LEAST_LOADING = 50_000
"""The dynamic loader runs at least this many instructions."""
_AT_ENTRY = 9


class Driver:
    uses_snapshots = True
    """False for a pass whose state depends on all of the run so far."""

    def __init__(self, recording: Recording, budget: int) -> None:
        self.recording = recording
        self.replays = Replays(recording)
        self.checkpoints = Checkpoints(budget)
        self.progress: Progress | None = None
        self.interrupted = False
        self.shielded = 0
        """While above 0, interrupts wait."""
        self._next_fork = 0.0
        self.loaded: Time | None = None
        """Where the loader hands over to the program, once that has been looked for."""

    def close(self) -> None:
        self.replays.close()

    def check_interrupt(self) -> None:
        if self.interrupted and not self.shielded:
            raise Cancelled

    def report_progress(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(done, total)

    def copy_before(self, clock: int, other: Replay | None = None) -> Replay:
        """A new process at the latest checkpoint that is not past `clock`, or at `other`."""
        origin = self.checkpoints.at_or_before(clock)
        usable = other is not None and not other.closed and other.clock <= clock
        if other and usable and (origin is None or origin.clock <= other.clock):
            origin = other
        snapshots = (each for each in self.recording.segment.snapshots if each.clock <= clock)
        saved = max(snapshots, key=lambda each: each.clock, default=None)
        saved = saved if self.uses_snapshots else None
        if origin is None or (saved and saved.clock > origin.clock + _SPACING):
            origin = self.replays.start(saved)
            self.checkpoints.add(origin)
        return origin.fork()

    def leave_checkpoint(self, replay: Replay, focus: int) -> None:
        self.checkpoints.add(replay.fork())
        self.checkpoints.thin(focus)

    def leg(
        self,
        replay: Replay,
        goal: int,
        search: Search = PLAIN,
        *,
        flags: int = 0,
        last_flags: int = 0,
        step_state: Sequence[int] = (),
        frame_base: int = 0,
    ) -> Report:
        """One short run toward `goal`. `last_flags` and `frame_base` hold only if it ends there."""
        until = min(goal, (replay.clock // LEG + 1) * LEG)
        if until == goal:
            flags |= last_flags
        report = replay.run(
            until,
            search,
            flags=flags,
            step_state=step_state,
            frame_base=frame_base if until == goal else 0,
        )
        if report.clock % _SPACING == 0 and time.monotonic() >= self._next_fork:
            nearest = self.checkpoints.at_or_before(report.clock)
            if nearest is None or nearest.clock < report.clock:
                started = time.monotonic()
                copy = replay.fork()
                self._next_fork = started + (time.monotonic() - started) / _FORKING_SHARE
                self.checkpoints.add(copy)
                self.checkpoints.thin(report.clock)
        return report

    def run_to(self, replay: Replay, goal: int, *, ladder: bool = False) -> None:
        """Plain replay. With `ladder`, leaves checkpoints ever closer to the goal."""
        start = replay.clock
        for rung in (*_RUNGS, 0) if ladder else (0,):
            if rung and goal - replay.clock < 2 * rung:
                continue
            while self.leg(replay, goal - rung).clock < goal - rung:
                self.report_progress(replay.clock - start, goal - start)
                self.check_interrupt()
            if rung:
                self.leave_checkpoint(replay, goal)

    def reach(self, clock: int, other: Replay | None = None, *, ladder: bool = True) -> Replay:
        """A new process at `clock`."""
        self._pass_loader(clock)
        replay = self.copy_before(clock, other)
        try:
            self.run_to(replay, clock, ladder=ladder)
        except BaseException:
            replay.close()
            raise
        return replay

    def quiet_until(self, probes: Sequence[Probe], start: int, end: int) -> Time:
        """No probe hits from `start` up to and including this clock, unless it is `start`.

        It is that of the latest checkpoint, up to `end`, that has never run the probes' code.
        """
        code = _code_of(probes)
        if code is None:
            return Time(start)
        self._pass_loader(end)
        return self._unvisited_until(code, start, end)

    def _unvisited_until(self, code: Sequence[Range], start: int, end: int) -> Time:
        quiet = Time(start)
        for replay in self.checkpoints.within(start + 1, end):
            with suppress(ToolGone):
                if replay.origin > quiet or replay.has_visited(code):
                    break
                quiet = replay.clock
        return quiet

    def _pass_loader(self, goal: int) -> None:
        """Leaves a checkpoint at the program's entry, if that is before `goal`.

        Translating the loader is most of the cost of replaying a short run.
        """
        start = self.recording.start
        if self.loaded is not None or min(goal, self.recording.end) < start + _LEAST_LOADING:
            return
        entry = Address(dict(struct.iter_unpack("<2Q", self.recording.auxv)).get(_AT_ENTRY, 0))
        segment, until = self.recording.segment, min(goal, self.recording.end, LEG)
        if start or segment.excerpt or (segment.snapshots and goal > LEG):
            self.loaded = start
            return
        known = (each for each in self.checkpoints.within(0, LEG) if each.origin == start)
        with suppress(ToolGone, Divergence), ExitStack() as unwanted:
            if there := next((each for each in known if _is_at(each, entry)), None):
                self.loaded = there.clock
                return
            before = self._unvisited_until([Range(entry, entry + 1)], start, until)
            replay = unwanted.enter_context(closing(self.copy_before(before)))
            self.loaded = start
            report = replay.run(until, Search([CodeProbe(entry)], start, 1))
            if report.hits or report.clock == LEG:
                self.loaded = report.clock
            elif goal < self.recording.end:
                self.loaded = None
            unwanted.pop_all()
            self.checkpoints.add(replay)

    def vouch_for(self, replay: Replay) -> None:
        """Raises `Divergence` unless a register check at or after the replay's clock holds."""
        if replay.clock <= self.replays.verified:
            return
        scout = replay.fork()
        try:
            scout.run(self.recording.end, flags=C.RUN_TO_CHECK)
        except Divergence:
            if replay.clock > self.replays.verified:
                raise
        finally:
            scout.close()

    def scan(self, replay: Replay, end: Time, search: Search, last_flags: int) -> Iterator[Report]:
        quiet = self.quiet_until(search.probes, replay.clock, end)
        if quiet == replay.clock:
            yield from self._scan(replay, end, search, last_flags)
        else:
            with closing(self.reach(quiet, ladder=False)) as later:
                yield from self._scan(later, end, search, last_flags)

    def _scan(self, replay: Replay, end: Time, search: Search, last_flags: int) -> Iterator[Report]:
        start = replay.clock
        while True:
            self.check_interrupt()
            report = self.leg(replay, end, search, last_flags=last_flags)
            if report.clock == end:
                self.vouch_for(replay)
            yield report
            if report.clock == end:
                return
            self.report_progress(report.clock - start, end - start)


def _is_at(replay: Replay, address: Address) -> bool:
    return replay.registers(replay.thread).pc == address


def _code_of(probes: Sequence[Probe]) -> list[Range] | None:
    """The code that must run for any to hit. None if that could be any code."""
    code = []
    for probe in probes:
        match probe:
            case CodeProbe():
                code.append(Range(probe.address, probe.address + 1))
            case LineProbe():
                code += probe.ranges
            case _:
                return None
    return code
