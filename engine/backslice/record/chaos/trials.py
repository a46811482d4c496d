"""A series of recordings of one command, each of them watched, and perhaps scheduled adversely."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Self

from backslice.format.recording import Recording
from backslice.record.chaos.plan_protocol import Forced, Plan, reports_in
from backslice.record.chaos.planning import Planner
from backslice.record.chaos.watching import DeadlockWatch
from backslice.record.recorder import Launch, Recorder
from backslice.scratch import ScratchFolder

FIRST_TIME_LIMIT = 60.0
_LEAST_TIME_LIMIT = 10.0
_TIME_LIMIT_FACTOR = 20
"""Holds lengthen a run a few times at most. The rest is for a machine that gets busy."""

_POLL_SECONDS = 0.1


class Trials:
    def __init__(self, seed: int | None, time_limit: float | None) -> None:
        """Without a seed, threads are scheduled as in a plain recording. Without a time limit,
        one is derived from the passing runs."""
        self.planner = None if seed is None else Planner(seed)
        self._time_limit = time_limit
        self._scratch = ScratchFolder()
        self._folder = self._scratch.path
        self._plan = Plan()
        self._started = self._seconds = 0.0
        self._longest: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    @property
    def time_limit(self) -> float:
        """For the present run, in seconds."""
        if self._time_limit is not None:
            return self._time_limit
        if self._longest is None:
            return FIRST_TIME_LIMIT
        return max(_LEAST_TIME_LIMIT, round(_TIME_LIMIT_FACTOR * self._longest))

    def start(self, launch: Launch, folder: Path) -> Recorder:
        for report in reports_in(self._folder):
            report.path.unlink()
        self._plan = self.planner.plan() if self.planner else Plan()
        self._plan.save(self._folder)
        options = [*launch.tool_options, f"--chaos={self._folder}"]
        recorder = Recorder(replace(launch, tool_options=options), folder)
        self._started = time.monotonic()  # Only now, since the tool may have had to be built.
        return recorder

    def watch(self, recorder: Recorder) -> None:
        """Returns when the first process has ended, or the run has been stopped."""
        deadlocks = DeadlockWatch(self._folder, recorder.pid)
        while not recorder.finished.wait(_POLL_SECONDS) and recorder.status is None:
            if (pid := deadlocks.poll()) is not None:
                recorder.stop("deadlock", pid)
                break
            if time.monotonic() - self._started > self.time_limit:
                recorder.stop("time limit")
                break
        self._seconds = time.monotonic() - self._started

    def passed(self, recording: Recording) -> None:
        self._longest = max(self._seconds, self._longest or 0.0)
        if self.planner:
            instructions = recording.end - recording.start
            self.planner.learn(self._plan, reports_in(self._folder), instructions, self._seconds)

    def forced(self, pid: int | None) -> list[Forced]:
        """The orders that the present run brought about in that process's last program."""
        own = [report for report in reports_in(self._folder) if report.pid == pid]
        return sorted(own[-1].forced().values(), key=lambda each: each.clock) if own else []
