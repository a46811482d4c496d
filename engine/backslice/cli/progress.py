"""A progress bar on stderr. It appears only on a terminal, and only once the work proves long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from backslice.model import Progress

_PATIENCE_SECONDS = 0.5


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Gives the function to tell of progress. The bar is erased when the block ends."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    due = time.monotonic() + _PATIENCE_SECONDS
    draw: Progress | None = None
    with ExitStack() as cleanup:

        def update(done: int, total: int) -> None:
            nonlocal draw
            if draw is None and on_terminal and time.monotonic() >= due:
                draw = cleanup.enter_context(_visible_bar(label))
            if draw is not None:
                draw(done, total)

        yield update


@contextmanager
def _visible_bar(label: str) -> Iterator[Progress]:
    from rich import console, markup, progress

    with progress.Progress(
        console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(markup.escape(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
