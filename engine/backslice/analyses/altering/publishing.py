"""Altered lines and critical conditions, as findings for editors."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from backslice.analyses.altering.labels import Made
from backslice.errors import BacksliceError
from backslice.findings import store
from backslice.findings.finding import Action, Finding, Mark, Place, Run
from backslice.session import Debugger
from backslice.workspace import find_workspace

_KIND, _NAME = "alteration", "current"


def place_of(debugger: Debugger, file: str, line: int, function: str = "") -> Place:
    source = debugger.symbols.sources.find(file)
    is_local = source.path is not None and source.path != source.saved
    return Place(str(source.path) if is_local else file, line, function=function)


def publish(debugger: Debugger, finding: Finding, files: Sequence[str]) -> None:
    """`files` are those of the marks, as the debug information names them."""
    sources = debugger.symbols.sources
    copies = {place_of(debugger, file, 0).file: sources.find(file).saved for file in files}
    try:
        store.publish(find_workspace(), finding, recorded=copies.get)
    except BacksliceError as error:
        debugger.listener.message(str(error))


def show_alterations(
    debugger: Debugger, branch: int, made: Sequence[Made], undo: Mapping[str, str | None]
) -> bool:
    """False if there is nothing to show."""
    where = f"branch {branch}" if branch else "this run"
    marks, files = [], []
    for each in made:
        label, command = each.label, undo[each.label.key]
        if label.file is None or label.line is None:
            continue
        clock = each.fired[0] if each.fired else each.clock
        actions = [Action("Undo", command)] if command else []
        mark = Mark(
            place_of(debugger, label.file, label.line),
            f"Altered in {where}: {label.description}",
            severity="warning",
            clock=clock,
            actions=(*actions, Action("Go to this moment", f"goto {clock}")),
        )
        marks.append(mark)
        files.append(label.file)
    if marks:
        back = (Action("Back to the original", "branch enter 0"),) if branch else ()
        title = f"In branch {branch}" if branch else "The program was altered"
        finding = Finding(debugger.run, _KIND, _NAME, title, tuple(marks), back, clearable=False)
        publish(debugger, finding, files)
    return bool(marks)


def hide_alterations(run: Run) -> None:
    withdraw(run, _KIND, _NAME)


def withdraw(run: Run, kind: str, name: str) -> None:
    with suppress(BacksliceError):
        store.withdraw(find_workspace(), run, kind, name)


def withdraw_all(run: Run) -> None:
    """Removes every finding about a branch that is gone."""
    with suppress(BacksliceError):
        for path in store.stored_paths(find_workspace()):
            with suppress(BacksliceError):
                finding = store.load(path)
                if finding and finding.run == run:
                    store.remove(path)
