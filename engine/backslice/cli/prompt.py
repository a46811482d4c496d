"""The console's line editor: completion, and a history that outlasts the session."""

from collections.abc import Iterable, Iterator

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from backslice import commands
from backslice.analyses.altering.branches import Branches
from backslice.session import Debugger
from backslice.terminal import printable_line


class _CommandCompleter(Completer):
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        text = document.text_before_cursor
        found = commands.complete(self._debugger, text)
        return [Completion(printable_line(word), found.start - len(text)) for word in found.words]


def prompted_lines(debugger: Debugger) -> Iterator[str]:
    session: PromptSession[str] = PromptSession(
        lambda: _prompt(debugger),
        completer=_CommandCompleter(debugger),
        complete_while_typing=False,
        history=_history(),
    )
    while True:
        try:
            yield from session.prompt().split("\n")
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _prompt(debugger: Debugger) -> str:
    branch = debugger.state(Branches).current.id
    return f"(backslice, branch {branch}) " if branch else "(backslice) "


def _history() -> History:
    try:
        file = platformdirs.user_state_path("backslice", ensure_exists=True) / "history"
        file.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(file)
