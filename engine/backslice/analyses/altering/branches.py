"""A session's branches: a tree whose root is the original run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from backslice.errors import BacksliceError, RecordingError
from backslice.findings.finding import Run
from backslice.model import Time
from backslice.replay.sandbox import Alteration, Branch, Limits, Outcome, create_branch, outcome_of
from backslice.scratch import ScratchFolder
from backslice.session import Debugger, Stopped
from backslice.session.branch_state import BranchState, Feature
from backslice.session.checkpoints import Checkpoints
from backslice.workspace import find_workspace, state_folder

MAX_BRANCHES = 100


@dataclass(frozen=True, eq=False)
class Node:
    id: int
    title: str
    branch_state: BranchState
    parent: "Node | None" = None
    branch: Branch | None = None
    """None for the original."""

    @property
    def outcome(self) -> Outcome:
        return (
            self.branch.outcome if self.branch else outcome_of(self.branch_state.timeline.recording)
        )

    def descends_from(self, other: "Node") -> bool:
        return self is other or (self.parent is not None and self.parent.descends_from(other))


class Branches(Feature):
    """Get the session's own with `debugger.state(Branches)`."""

    spans_branches = True

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self.original = Node(0, "original", debugger.original)
        self._nodes = [self.original]
        self._last_id = 0
        self._store: ScratchFolder | None = None
        self.limits = Limits()
        self.watchers: list[Callable[[Node], None]] = []
        """Told of the current branch whenever that changes."""

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes)

    def __getitem__(self, id: int) -> Node:
        for node in self:
            if node.id == id:
                return node
        raise BacksliceError(f"There is no branch {id}. `branch list` lists them.")

    @property
    def current(self) -> Node:
        return next(node for node in self if node.branch_state is self._debugger.branch_state)

    def branch_changed(self) -> None:
        for watcher in self.watchers:
            watcher(self.current)

    def close(self) -> None:
        while self._nodes[-1] is not self.original:
            self._discard(self._nodes[-1])
        if self._store:
            self._store.close()

    def create(self, clock: Time, alterations: Sequence[Alteration], title: str) -> Node:
        """Runs a branch of the current one to its end, without entering it."""
        if len(self._nodes) > MAX_BRANCHES:
            raise BacksliceError(f"There are {MAX_BRANCHES} branches. Use `branch delete` on some.")
        debugger, parent, id = self._debugger, self.current, self._last_id + 1
        self._store = self._store or _new_store()
        folder = self._store.path / str(id)
        branch = create_branch(debugger.timeline, clock, alterations, folder, limits=self.limits)
        branch.recording.notes.share_modules(debugger.recording.notes)
        # Findings are hidden once their folder is gone, and lenses go by the original's id.
        name = f"{id}-{branch.recording.id[:8]}"
        root = self.original.branch_state.run
        run = Run(root.recording, str(folder), root.process, name)
        branch_state = BranchState(branch.timeline, debugger.symbols.code, run)
        self._nodes.append(Node(id, title, branch_state, parent, branch))
        self._last_id = id
        return self._nodes[-1]

    def enter(self, node: Node) -> Stopped:
        stopped = self._debugger.enter(node.branch_state)
        if self._debugger.clock == self._debugger.recording.end:
            stopped = self._debugger.goto_end()
        return stopped

    def of_run(self, run: Run) -> Node:
        for node in self:
            if (node.branch_state.run.process, node.branch_state.run.branch) == (
                run.process,
                run.branch,
            ):
                return node
        raise BacksliceError("That result is from a process or branch that is not open here.")

    def delete(self, node: Node) -> tuple[list[int], Stopped | None]:
        """With all that descend from it. If the debugger is in one, it goes to the parent."""
        if node.parent is None:
            raise BacksliceError("Branch 0 is the original run, which is never deleted.")
        stopped = self.enter(node.parent) if self.current.descends_from(node) else None
        doomed = [each for each in self if each.descends_from(node)]
        checkpoints = self._debugger.state(Checkpoints)
        for each in reversed(doomed):
            assert each.parent and each.branch
            checkpoints.hand_over(each.branch_state, each.parent.branch_state, each.branch.clock)
            self._discard(each)
        return [each.id for each in doomed], stopped

    def save(self, node: Node, folder: Path) -> None:
        if node.branch is None:
            raise BacksliceError(
                f"Branch 0 is the original run, which is in {node.branch_state.run.folder} already."
            )
        node.branch.save(folder)

    def _discard(self, node: Node) -> None:
        assert node.branch and node.parent
        self._nodes.remove(node)
        node.branch_state.states.close()
        known = set(node.parent.branch_state.timeline.recording.modules())
        if known.issuperset(node.branch.recording.modules()):
            node.branch.delete()
        else:  # gdb may still read the library that only this branch loaded.
            node.branch.close()


def _new_store() -> ScratchFolder:
    """Holds the branches until they are saved or the session ends. They can be large, and /tmp is
    often in memory, so the workspace is tried first."""
    try:
        home = state_folder(find_workspace()) / "branches"
        home.mkdir(exist_ok=True)
        return ScratchFolder(home)
    except (RecordingError, OSError):
        return ScratchFolder()
