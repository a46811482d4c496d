"""Stores findings in the workspace, where the language server picks them up.

A result is still good if it cannot be stored, so a failure here is only a message to the user.
"""

from contextlib import suppress

from backslice.errors import BacksliceError
from backslice.findings import store
from backslice.findings.finding import Finding, Run
from backslice.session import Debugger
from backslice.workspace import find_workspace


def publish(debugger: Debugger, finding: Finding, copies: store.RecordedCopy | None = None) -> None:
    """Shows the finding in place of the last of its kind and name. One without marks clears it."""
    sources = debugger.symbols.sources
    try:
        if finding.marks:
            store.publish(find_workspace(), finding, copies or (lambda f: sources.find(f).saved))
        else:
            store.withdraw(find_workspace(), finding.run, finding.kind, finding.name)
    except BacksliceError as error:
        debugger.listener.message(str(error))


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
