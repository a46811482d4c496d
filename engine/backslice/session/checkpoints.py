"""Moments that the user has named. Each keeps a replay waiting, so that going back is instant."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from backslice.errors import BacksliceError
from backslice.model import ThreadId, Time
from backslice.session.branch_state import BranchState, Feature
from backslice.session.debugger import Debugger
from backslice.session.stop_records import Stopped
from backslice.symbols.descriptions import Place


@dataclass(frozen=True)
class Checkpoint:
    id: int
    name: str | None
    clock: Time
    thread: ThreadId
    hidden_frames: int
    place: Place | None
    branch_state: BranchState
    """The branch in which it was made."""


class Checkpoints(Feature):
    """Get the session's own with `debugger.state(Checkpoints)`."""

    spans_branches = True

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._checkpoints: list[Checkpoint] = []
        self._last_id = 0

    def __iter__(self) -> Iterator[Checkpoint]:
        return iter(self._checkpoints)

    def add(self, name: str | None = None) -> Checkpoint:
        debugger = self._debugger
        if name is not None and name.isdecimal():
            raise BacksliceError("A checkpoint's name cannot be a number: it gets one anyway.")
        if name is not None and any(each.name == name for each in self):
            raise BacksliceError(f"There is a checkpoint `{name}` already. `cdelete` deletes it.")
        thread, place = debugger.thread, debugger.frames(limit=1)[0].place
        if not self._is_pinned(debugger.branch_state, debugger.clock):
            debugger.timeline.pin()
        self._last_id += 1
        hidden = debugger.hidden_frames(thread)
        checkpoint = Checkpoint(
            self._last_id, name, debugger.clock, thread, hidden, place, debugger.branch_state
        )
        self._checkpoints.append(checkpoint)
        return checkpoint

    def find(self, key: str | None) -> Checkpoint:
        """By number or name. None means the newest."""
        for checkpoint in reversed(self._checkpoints):
            if key in (None, str(checkpoint.id)) or key == checkpoint.name:
                return checkpoint
        if key is None:
            raise BacksliceError("There are no checkpoints. `checkpoint` makes one.")
        raise BacksliceError(f"There is no checkpoint `{key}`. `info checkpoints` lists them.")

    def rollback(self, checkpoint: Checkpoint) -> Stopped:
        if checkpoint.branch_state is not self._debugger.branch_state:
            self._debugger.enter(checkpoint.branch_state)
        return self._debugger.goto(checkpoint.clock, checkpoint.thread, checkpoint.hidden_frames)

    def delete(self, checkpoint: Checkpoint) -> None:
        self._checkpoints.remove(checkpoint)
        if not self._is_pinned(checkpoint.branch_state, checkpoint.clock):
            checkpoint.branch_state.timeline.unpin(checkpoint.clock)

    def hand_over(self, branch: BranchState, parent: BranchState, parting: Time) -> None:
        """The branch is being deleted. Its parent takes the moments that the two share."""
        self._checkpoints = [
            replace(each, branch_state=parent) if each.branch_state is branch else each
            for each in self
            if each.branch_state is not branch or each.clock <= parting
        ]

    def _is_pinned(self, branch_state: BranchState, clock: Time) -> bool:
        return any(each.branch_state is branch_state and each.clock == clock for each in self)
