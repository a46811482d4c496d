"""A branch that is kept: an ordinary recording, with a timeline of its own."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.format.manifest import FILES
from backslice.format.recording import Recording
from backslice.model import Closing, Registers, ThreadId, Time
from backslice.record.channel import ToolGone
from backslice.replay.sandbox.alterations import Alteration
from backslice.replay.sandbox.branch_protocol import B
from backslice.replay.sandbox.kernel.sandbox import Sandbox
from backslice.replay.sandbox.log import BranchLog, copy_recording
from backslice.replay.sandbox.machine import Machine
from backslice.replay.sandbox.outcome import Ending, Limits, Outcome
from backslice.replay.sandbox.past.history import History, descend, history_of
from backslice.replay.timeline.driver import Driver
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline

_ALLOWANCE = 1_000_000_000
"""Some seconds, so that a run which crashed at once can show what it was going to do."""


@dataclass(frozen=True)
class Branch(Closing):
    recording: Recording
    timeline: Timeline
    clock: Time
    """Where it parts from its parent."""
    outcome: Outcome

    def save(self, folder: Path) -> None:
        """The copy needs nothing of the parent."""
        copy_recording(self.recording, folder)

    def close(self) -> None:
        self.timeline.close()
        self.recording.close()

    def delete(self) -> None:
        self.close()
        shutil.rmtree(self.recording.folder, ignore_errors=True)


def create_branch(
    timeline: Timeline,
    clock: Time,
    alterations: Sequence[Alteration],
    folder: Path,
    *,
    limits: Limits = Limits(),  # noqa: B008 (it is frozen)
    history: History | None = None,
) -> Branch:
    """Runs the branch to its end, with the timeline's progress and interruption.

    With `history`, it gets that past's input in place of the recording's.
    """
    driver, parent = timeline.driver, timeline.recording
    replay = timeline.copy_at(clock)
    with ExitStack() as undo:
        undo.callback(replay.close)
        history = history or history_of(parent)
        log = BranchLog(parent, history, clock, folder)
        undo.callback(log.discard)
        try:
            start = replay.fork()
            driver.checkpoints.add(start)
            sandbox = Sandbox(Machine(replay, log), history, limits, _ALLOWANCE, Recall(driver))
        except ToolGone:
            raise died() from None

        def between_legs(done: int, total: int) -> None:
            driver.report_progress(done, total)
            driver.check_interrupt()

        outcome = sandbox.finish(alterations, between_legs)
        if outcome.ending is Ending.LOST:
            raise BacksliceError(outcome.message)
        log.finish(outcome)
        descend(log.recording, history)
        own = undo.enter_context(Timeline(log.recording, budget=driver.checkpoints.budget))
        _inherit_checkpoints(driver, own.driver, clock)
        own.seek(clock)
        undo.pop_all()
    replay.close()
    return Branch(log.recording, own, clock, outcome)


class Recall:
    """Looks up registers in the parent's past."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def __call__(self, clock: Time, thread: ThreadId) -> Registers:
        replay = self._driver.reach(clock, ladder=False)
        try:
            return replay.registers(thread)
        finally:
            replay.close()


def died() -> BacksliceError:
    return BacksliceError(
        "The process for the branch died as it started: try again, with more free memory."
    )


def _inherit_checkpoints(parent: Driver, child: Driver, clock: Time) -> None:
    """Their past is the same, so the branch need not be replayed from the start."""
    child.replays.verified = min(parent.replays.verified, clock)
    if parent.loaded is not None and parent.loaded <= clock:
        child.loaded = parent.loaded

    def copy(first: int, last: int) -> None:
        for origin in parent.checkpoints.within(first, last):
            with suppress(ToolGone):
                child.checkpoints.add(_move_to(origin.fork(child.replays), child.recording))

    # Most branches are only looked at from where they begin, and each copy costs a fork.
    if latest := parent.checkpoints.at_or_before(clock):
        copy(latest.clock, clock)
        child.checkpoints.defer(latest.clock, partial(copy, 0, latest.clock - 1))


def _move_to(replay: Replay, recording: Recording) -> Replay:
    replay.ask(B.BRANCH_USE_LOG, b"", [recording.spool(C.STREAM_EVENTS).fileno()])
    files = os.open(recording.folder / FILES, os.O_RDONLY | os.O_DIRECTORY)
    try:
        replay.ask(B.BRANCH_USE_FILES, b"", [files])
    finally:
        os.close(files)
    return replay
