"""What `slice` and `why` share: their arguments, and a debugger that Ctrl-C interrupts."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backslice.cli.output import print_json, print_text, report, report_warning
from backslice.cli.progress import progress_bar
from backslice.errors import Cancelled
from backslice.workspace import find_workspace, latest_recording

if TYPE_CHECKING:
    from backslice.commands import Result
    from backslice.session import Debugger

FolderArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="[REC]", help="A recording's folder. Default: the workspace's latest recording."
    ),
]
ExpressionArgument = Annotated[
    str | None,
    typer.Argument(metavar="[EXPR]", help="An expression, a register ($rax) or ADDRESS,SIZE."),
]
AtOption = Annotated[
    str | None,
    typer.Option(
        metavar="LOC", help="Just before FILE:LINE[#N], by default its last run. Default: the end."
    ),
]


def sort_out(first: str | None, second: str | None) -> tuple[Path, str]:
    """One argument alone is the recording if it looks like one, and otherwise the expression."""
    from backslice.format.manifest import MANIFEST

    if first is not None and (second is not None or _names_folder(first, MANIFEST)):
        return Path(first), second or ""
    return latest_recording(find_workspace()), first or ""


def _names_folder(text: str, manifest: str) -> bool:
    try:
        path = Path(text)
        is_path = text.startswith(("/", "./", "../", ".backslice/")) or text.endswith("/")
        return is_path or (path / manifest).exists()
    except OSError:
        return False


@contextmanager
def asking(folder: Path, process: int | None, label: str, at_end: bool) -> Iterator["Debugger"]:
    from backslice.session import Cause, Debugger, Listener

    with progress_bar(label) as show_progress:

        class Messages(Listener):
            def progress(self, done: int, total: int) -> None:
                show_progress(done, total)

            def message(self, text: str) -> None:
                report_warning(text)

            def log(self, text: str) -> None:
                report(text)

        with Debugger.open(folder, process=process, listener=Messages()) as debugger:
            previous = signal.signal(signal.SIGINT, lambda number, frame: debugger.interrupt())
            try:
                if at_end and debugger.goto_end().cause is Cause.PAUSE:
                    raise Cancelled
                yield debugger
            finally:
                signal.signal(signal.SIGINT, previous)


def print_result(result: "Result", as_json: bool) -> None:
    import rich.console

    screen = rich.console.Console(highlight=False, soft_wrap=True)
    if as_json:
        print_json(result.data)
    elif screen.is_terminal:
        screen.print(result.text)
    else:
        print_text(result.text.plain)
