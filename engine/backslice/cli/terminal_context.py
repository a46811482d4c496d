"""Opens the recording for a subcommand, and shows its messages and progress on stderr."""

import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from backslice.cli.output import report, report_warning
from backslice.cli.progress import progress_bar
from backslice.commands import Context
from backslice.errors import Cancelled
from backslice.workspace import find_workspace, latest_recording

if TYPE_CHECKING:
    from backslice.format.recording import Recording
    from backslice.session import Debugger


class TerminalContext(Context):
    def __init__(self, activity: str) -> None:
        self._activity = activity
        self._resources = ExitStack()
        self._debugger: Debugger | None = None

    def __enter__(self) -> Self:
        self._show_progress = self._resources.enter_context(progress_bar(self._activity))
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def debugger(self, at_end: bool = False) -> "Debugger":
        """Ctrl-C interrupts it, so that the command can still give what it has found so far."""
        from backslice.session import Cause, Debugger, Listener

        context = self

        class Messages(Listener):
            def progress(self, done: int, total: int) -> None:
                context.progress(done, total)

            def message(self, text: str) -> None:
                context.warn(text)

            def log(self, text: str) -> None:
                context.tell(text)

        if self._debugger is None:
            opened = Debugger.open(folder_of(self), process=self.process, listener=Messages())
            self._debugger = self._resources.enter_context(opened)
            previous = signal.signal(signal.SIGINT, lambda number, frame: opened.interrupt())
            self._resources.callback(signal.signal, signal.SIGINT, previous)
            if at_end and opened.goto_end().cause is Cause.PAUSE:
                raise Cancelled
        return self._debugger

    def recording(self) -> "Recording":
        from backslice.format.locking import in_use
        from backslice.format.recording import Recording

        folder = folder_of(self)
        self._resources.enter_context(in_use(folder))
        return self._resources.enter_context(Recording.open(folder, self.process))

    def tell(self, text: str) -> None:
        report(text)

    def warn(self, text: str) -> None:
        report_warning(text)

    def progress(self, done: int, total: int) -> None:
        self._show_progress(done, total)

    def confirm(self, question: str) -> bool:
        if sys.stdin is None or not sys.stdin.isatty():
            return False
        report(f"{question} [y/N]")
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def folder_of(context: Context) -> Path:
    return context.folder or latest_recording(find_workspace())
