"""A debugger for one subcommand: it shows progress, and Ctrl-C interrupts its work."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backslice.cli.output import report_warning
from backslice.cli.progress import progress_bar
from backslice.debugger import Debugger, Listener
from backslice.model import Progress
from backslice.workspace import find_workspace, latest_recording


class _Reporter(Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def progress(self, done: int, total: int) -> None:
        self._progress(done, total)

    def message(self, text: str) -> None:
        report_warning(text)


@contextmanager
def open_debugger(folder: Path | None, process: int | None, label: str) -> Iterator[Debugger]:
    folder = folder or latest_recording(find_workspace())
    with (
        progress_bar(label) as progress,
        Debugger.open(folder, process=process, listener=_Reporter(progress)) as debugger,
    ):
        previous = signal.signal(signal.SIGINT, lambda number, frame: debugger.interrupt())
        try:
            yield debugger
        finally:
            signal.signal(signal.SIGINT, previous)
