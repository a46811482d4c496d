"""Runs the cursor's replay forward, and the live program ahead of it when the log runs out."""

import time
from collections.abc import Sequence
from dataclasses import replace

from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import Time
from backslice.replay.timeline.driver import LEG, Driver
from backslice.replay.timeline.live import LiveProgram
from backslice.replay.timeline.probe_protocol import Report, Search, first_step_state
from backslice.replay.timeline.probes import Probe, Reason, Step, Stop
from backslice.replay.timeline.replay import Replay

NEVER = Time(1 << 62)

_POLL_SECONDS = 0.005
_HOLD_SECONDS = 0.1
"""A program that has not stopped by then is blocked in a system call, which is as good."""

_CATCH_UP = 8 * LEG
"""On a pause, the cursor catches up with the program only if it is this near."""


def end_flags(recording: Recording) -> int:
    """The instruction that raised a fatal signal never ran, but a breakpoint on it still hits."""
    fatal = recording.fatal_signal
    return C.RUN_INCLUSIVE if fatal and fatal.address is not None else 0


class ForwardMotion:
    def __init__(
        self,
        driver: Driver,
        replay: Replay,
        program: LiveProgram | None,
        probes: Sequence[Probe],
        step: Step | None,
    ) -> None:
        self._driver = driver
        self._recording = driver.recording
        self._replay = replay
        self._program = program
        self._search = Search(probes, replay.clock + 1, 1, C.RUN_STEP if step else 0, step)
        self._step_state = first_step_state(step)
        self._origin = replay.clock

    def run(self, until: Time, stop_at_modules: bool, patience: float | None) -> Stop:
        try:
            return self._run(until, stop_at_modules, patience)
        finally:
            if self._program:
                self._program.hold()

    def _run(self, until: Time, stop_at_modules: bool, patience: float | None) -> Stop:
        program, replay = self._program, self._replay
        known = len(self._recording.module_changes()) if stop_at_modules else 0
        first_end, started = self._recording.end, time.monotonic()
        while not self._driver.interrupted:
            # In this order, so that a program seen to be at rest has nothing more to log.
            ended = program is None or program.ended
            at_rest = not ended and program is not None and not program.running
            end = self._recording.end
            if stop_at_modules:
                until = min([until, *self._recording.module_changes()[known:]])
            if patience is not None and end > first_end and time.monotonic() > started + patience:
                until = min(until, end)
            last_flags = C.RUN_INCLUSIVE if at_rest or until <= end else 0
            if stop := self._leg(min(until, end), last_flags | end_flags(self._recording)):
                return stop
            if replay.clock == end and ended:
                return Stop(Reason.END, replay.clock, replay.thread)
            if replay.clock >= until:
                return Stop(Reason.LIMIT, replay.clock, replay.thread)
            if program and replay.clock == end and at_rest:
                search = replace(self._search, probes_from=end + 1)
                flags = C.RUN_TO_MODULE if stop_at_modules else 0
                program.resume(search, until, flags, self._step_state)
            if program and replay.clock == end:
                program.wait(_POLL_SECONDS)
            if replay.clock - self._origin > LEG:
                total = min(until, end) - self._origin if ended else 0
                self._driver.report_progress(replay.clock - self._origin, total)
        return self._pause(until)

    def _pause(self, until: Time) -> Stop:
        replay = self._replay
        goal = replay.clock
        if self._program and self._program.running:
            self._program.hold()
            self._program.wait(_HOLD_SECONDS)
            if self._recording.end - goal <= _CATCH_UP:
                goal = max(goal, min(self._recording.end, until))
        # The next motion will skip a breakpoint at the cursor, so this one must not.
        while not (stop := self._leg(goal, C.RUN_INCLUSIVE)) and replay.clock < goal:
            pass
        return stop or Stop(Reason.INTERRUPTED, replay.clock, replay.thread)

    def _leg(self, goal: Time, last_flags: int) -> Stop | None:
        report = self._driver.leg(
            self._replay, goal, self._search, last_flags=last_flags, step_state=self._step_state
        )
        self._step_state = report.step_state
        return self._stop_in(report)

    def _stop_in(self, report: Report) -> Stop | None:
        if report.reason == C.STOP_STEP:
            return Stop(Reason.STEP, report.clock, report.thread, report.hits)
        if report.hits:
            thread = report.hits[0].thread
            alive = any(each.id == thread for each in self._recording.threads_at(report.clock))
            return Stop(Reason.HIT, report.clock, thread if alive else report.thread, report.hits)
        if report.reason == C.STOP_THREAD_EXIT:
            return Stop(Reason.THREAD_EDGE, report.clock, report.thread)
        return None
