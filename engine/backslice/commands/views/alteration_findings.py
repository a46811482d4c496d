"""Marks the altered lines of the current branch in editors."""

from backslice.analyses.altering.branches import Branches, Node
from backslice.analyses.slicing.local_places import placer
from backslice.commands.views import editors
from backslice.commands.views.branches import made_of
from backslice.findings.finding import Action, Finding, Mark, Run
from backslice.session import Debugger, Feature
from backslice.symbols.descriptions import Place

_KIND, _NAME = "alteration", "current"


class AlteredLines(Feature):
    """Call `refresh` after anything that makes, lifts or deletes an alteration."""

    spans_branches = True

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._branches = debugger.state(Branches)
        self._marked: Run | None = None
        self._known: set[Run] = set()

    def branch_changed(self) -> None:
        self.refresh()

    def close(self) -> None:
        self._forget_all_but(set())

    def refresh(self) -> None:
        self._forget_all_but({node.branch_state.run for node in self._branches if node.parent})
        debugger, node = self._debugger, self._branches.current
        sources, place = debugger.symbols.sources, placer(debugger.symbols.sources)
        where = f"branch {node.id}" if node.id else "this run"
        marks, copies = [], {}
        for each in made_of(node):
            label = each.label
            if each.lifted or label.file is None or label.line is None:
                continue
            clock = each.fired[0] if each.fired else each.clock
            undo = _undo_command(node, label.key)
            actions = [Action("Undo", undo)] if undo else []
            mark = Mark(
                place(Place(label.file, label.line), ""),
                f"Altered in {where}: {label.description}",
                severity="warning",
                clock=clock,
                actions=(*actions, Action("Go to this moment", f"goto {clock}")),
            )
            marks.append(mark)
            copies[mark.place.file] = sources.find(label.file).saved
        if marks:
            back = (Action("Back to the original", "branch enter 0"),) if node.id else ()
            title = f"In branch {node.id}" if node.id else "The program was altered"
            finding = Finding(
                debugger.run, _KIND, _NAME, title, tuple(marks), back, clearable=False
            )
            editors.publish(debugger, finding, copies.get)
            self._marked = debugger.run

    def _forget_all_but(self, branches: set[Run]) -> None:
        if self._marked:
            editors.withdraw(self._marked, _KIND, _NAME)
        for run in self._known - branches:
            editors.withdraw_all(run)
        self._marked, self._known = None, branches


def _undo_command(node: Node, key: str) -> str | None:
    """Deletes the branch that brought the alteration in, or lifts it from the live program."""
    while node.parent and any(each.label.key == key for each in made_of(node.parent)):
        node = node.parent
    if node.parent:
        return f"branch delete {node.id}"
    number, made = next((n, m) for n, m in enumerate(made_of(node), 1) if m.label.key == key)
    can_lift = node.branch_state.timeline.live and made.fired is not None
    return f"branch lift {number}" if can_lift else None
