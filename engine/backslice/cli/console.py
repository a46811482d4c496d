"""Runs commands, and shows their results and what happens meanwhile."""

import codecs
import signal
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile

from rich.text import Text

from backslice import commands
from backslice.cli.output import print_rich, report_error, report_warning
from backslice.cli.progress import progress_bar
from backslice.commands import Record, Result
from backslice.commands.breakpoint_commands import END, awaits_lines
from backslice.commands.long_results import in_console
from backslice.commands.views.frames import stop_result
from backslice.commands.views.text import FAINT
from backslice.commands.views.text import text as styled
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Output, Progress
from backslice.session import Cause, Debugger, Listener, Stopped

_RECENT_LINES = 5
_OUTPUT_MARGIN = "| "


class Console(Listener):
    def __init__(self) -> None:
        self._bar = ExitStack()
        self._progress: Progress | None = None
        self._decoders: dict[int, codecs.IncrementalDecoder] = defaultdict(
            lambda: codecs.getincrementaldecoder("utf-8")("surrogateescape")
        )
        self._partial_line = ""
        self._recent: deque[str] | None = None
        """While opening, only the last lines of the program's output are kept."""

    def open(self, debugger: Debugger, motion: Callable[[], Stopped]) -> None:
        recent: deque[str] = deque(maxlen=_RECENT_LINES)
        self._recent = recent
        with self._working(debugger):
            stopped = motion()
        self._recent = None
        if stopped.cause is Cause.PAUSE:
            raise Cancelled
        for line in recent:
            self._show_output(line)
        self._show(stop_result(debugger, stopped).text)

    def run_all(self, debugger: Debugger, lines: Iterable[str]) -> None:
        """Stops at the first error or interrupt, by raising it."""
        for line in _whole_commands(lines):
            result = self._run(debugger, line)
            if result.stopped is not None and result.stopped.cause is Cause.PAUSE:
                raise Cancelled
            if result.quit:
                return

    def converse(self, debugger: Debugger) -> None:
        """Reads commands until `quit` or the end of the input. An error only ends its command."""
        at_terminal = sys.stdin is not None and sys.stdin.isatty()
        if at_terminal and sys.stdout is not None and sys.stdout.isatty():
            from backslice.cli.prompt import prompted_lines

            lines = prompted_lines(debugger)
        else:
            lines = _piped_lines()
        repeat = ""
        for typed in _whole_commands(lines):
            line = typed.strip() or (repeat if at_terminal else "")
            repeat = ""
            try:
                result = self._run(debugger, line)
            except BacksliceError as error:
                report_error(str(error))
                continue
            if result.quit:
                return
            command = commands.find(line)
            repeat = result.repeat or (line if command and command.repeats else "")

    def progress(self, done: int, total: int) -> None:
        if self._progress is None:
            self._progress = self._bar.enter_context(progress_bar("Replaying"))
        self._progress(done, total)

    def message(self, text: str) -> None:
        self._hide_progress()
        report_warning(text)

    def log(self, text: str) -> None:
        self._show(styled(text))

    def output(self, output: Output) -> None:
        text = self._partial_line + self._decoders[output.stream].decode(output.data)
        *lines, self._partial_line = text.split("\n")
        for line in lines:
            self._show_output(line.removesuffix("\r"))

    def _run(self, debugger: Debugger, line: str) -> Result[Record]:
        with self._working(debugger):
            result = commands.execute(debugger, line)
        self._show(in_console(debugger, commands.find(line), result.text))
        return result

    @contextmanager
    def _working(self, debugger: Debugger) -> Iterator[None]:
        debugger.clear_interrupt()
        previous = signal.signal(signal.SIGINT, lambda number, frame: debugger.interrupt())
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
            self._hide_progress()
            if self._partial_line:
                self._show_output(self._partial_line)
                self._partial_line = ""

    def _hide_progress(self) -> None:
        self._bar.close()
        self._progress = None

    def _show_output(self, line: str) -> None:
        if self._recent is not None:
            self._recent.append(line)
        else:
            self._show(styled((_OUTPUT_MARGIN, FAINT), line))

    def _show(self, text: Text) -> None:
        if text:
            self._hide_progress()
            print_rich(text)


def _whole_commands(lines: Iterable[str]) -> Iterator[str]:
    """Joins a `commands` with the lines that follow it."""
    rest = iter(lines)
    for line in rest:
        body = takewhile(lambda each: each.strip() != END, rest) if awaits_lines(line) else ()
        yield "\n".join([line, *body])


def _piped_lines() -> Iterator[str]:
    for line in sys.stdin.buffer if sys.stdin is not None else ():
        yield line.decode("utf-8-sig", errors="replace")
