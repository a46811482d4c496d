"""Runs replays forward in short legs, and leaves checkpoints on the way."""

import time
from collections.abc import Iterator, Sequence

from backslice.errors import Cancelled
from backslice.model import Progress, Time
from backslice.recording.layout import C
from backslice.recording.recording import Recording
from backslice.timeline.checkpoints import Checkpoints
from backslice.timeline.replay import Replay, Replays
from backslice.timeline.wire import PLAIN, Report, Search

LEG = 1 << 25
"""A twentieth of a second or so: the delay before a cancel, or our own death, is noticed."""

_SPACING = 2 * LEG
_FORKING_SHARE = 0.05
"""A large process is slow to fork, so it gets checkpoints less often than `_SPACING`."""

_RUNGS = tuple(512 * 8**power for power in reversed(range(6)))
"""Checkpoints this far before a target make the next steps back cheap. The nearest are so near
because code that runs for the first time must be translated, at a tenth of a millisecond a block.
"""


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
        replay = self.copy_before(clock, other)
        try:
            self.run_to(replay, clock, ladder=ladder)
        except BaseException:
            replay.close()
            raise
        return replay

    def vouch_for(self, replay: Replay) -> None:
        """Raises `Divergence` unless a register check at or after the replay's clock holds."""
        if replay.clock <= self.replays.verified:
            return
        scout = replay.fork()
        try:
            scout.run(self.recording.end, flags=C.RUN_TO_CHECK)
        finally:
            scout.close()

    def scan(self, replay: Replay, end: Time, search: Search, last_flags: int) -> Iterator[Report]:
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
