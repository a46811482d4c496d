"""Python in a debugging session: a namespace for each branch. The cursor is left alone."""

import ctypes
import io
import linecache
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from backslice.errors import Cancelled
from backslice.script import running
from backslice.script.batch import Batch
from backslice.script.errors import ScriptError
from backslice.script.execution import Execution
from backslice.script.publishing import snapshot_of
from backslice.script.snapshot import Snapshot
from backslice.script.trace import Item
from backslice.session import Debugger
from backslice.session.branch_state import Feature
from backslice.session.cursor import force_seek

T = TypeVar("T")

_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 0.5
"""What a script prints comes with its result, unless it would wait for longer than this."""

_line_numbers = count(1)


class ScriptConsole(Feature):
    """Runs the console's Python, and keeps its names from one `script` to the next."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._execution = Execution(debugger)
        self.namespace = running.namespace_for(self._execution)

    def close(self) -> None:
        self._execution.close()

    def run_file(self, path: Path, arguments: list[str]) -> str:
        """Returns what it printed, and has not been logged already."""
        code = running.compile_file(path)
        return self._run(lambda: running.run_file(code, self.namespace, arguments))[1]

    def run_line(self, source: str) -> str:
        """As `run_file`. The value of an expression is added, and becomes `_`."""

        def run() -> str:
            value = self._evaluate(source)
            if value is None:
                return ""
            self.namespace["_"] = value
            with running.explaining():
                return f"{value!r}\n"

        shown, printed = self._run(run)
        return printed + shown

    def locate(self, source: str) -> tuple[int, int | None]:
        """The clock and thread that an item, a snapshot or a time stands for."""

        def find() -> tuple[int, int | None]:
            value = self._evaluate(source)
            if isinstance(value, Item):
                value = snapshot_of(self._execution, value)
            if isinstance(value, Snapshot):
                return value._destination(), value.thread
            if isinstance(value, int) and not isinstance(value, bool):
                return value, None
            raise ScriptError(
                f"`{source}` is {value!r}, and `goto` needs an item, a snapshot or a time."
            )

        return self._run(find)[0]

    def _evaluate(self, source: str) -> Any:
        name = f"<script {next(_line_numbers)}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        with running.explaining():
            try:
                code = compile(source, name, "eval", dont_inherit=True)
            except SyntaxError:
                code = None
            return eval(code or compile(source, name, "exec", dont_inherit=True), self.namespace)

    def _run(self, work: Callable[[], T]) -> tuple[T, str]:
        debugger, reader = self._debugger, self._execution._reader
        home, stdin = debugger.clock, sys.stdin
        self.namespace["here"] = Snapshot(Batch(reader), home, debugger.thread, None)
        output = _Output(debugger.listener.log)
        errors = sys.stderr if sys.stderr and sys.stderr.isatty() else output
        progress = debugger.timeline.progress

        def show_progress(done: int, total: int) -> None:
            output.release()
            if progress:
                progress(done, total)

        try:
            debugger.timeline.progress = show_progress
            sys.stdin = io.StringIO()  # The real one holds commands, or the editor's protocol.
            with redirect_stdout(output), redirect_stderr(errors), self._interruptible():
                result = work()
        except BaseException as error:
            output.release(everything=True)
            if isinstance(error, KeyboardInterrupt):
                raise Cancelled from None
            if isinstance(error, SystemExit):
                raise ScriptError(f"The script exited: {error.code or 0}.") from None
            raise
        finally:
            sys.stdin, debugger.timeline.progress = stdin, progress
            force_seek(debugger.timeline, home)
        return result, output.rest()

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """The engine notices an interrupt by itself. The script's own loops have to be broken."""
        reader, runner = self._execution._reader, ctypes.c_ulong(threading.get_ident())
        finished, raise_in = threading.Event(), ctypes.pythonapi.PyThreadState_SetAsyncExc

        def watch() -> None:
            while not finished.wait(_POLL_SECONDS):
                if reader.timeline.driver.interrupted and not (reader.busy or finished.is_set()):
                    raise_in(runner, ctypes.py_object(KeyboardInterrupt))
                    finished.wait(10 * _POLL_SECONDS)

        watcher = threading.Thread(target=watch, name="script interrupts", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()


class _Output(io.TextIOBase):
    """A script's stdout, whose lines are logged once they have waited for a while."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self._held: list[str] = []
        self._due = math.inf
        self._stdout = sys.stdout

    def write(self, text: str) -> int:
        self._held.append(text)
        if "\n" in text:
            self._due = min(self._due, time.monotonic() + _PATIENCE_SECONDS)
            self.release()
        return len(text)

    def release(self, everything: bool = False) -> None:
        if everything or time.monotonic() >= self._due:
            *lines, rest = self.rest().split("\n")
            self._held, self._due = [] if everything else [rest], math.inf
            with redirect_stdout(self._stdout):
                for line in [*lines, rest] if everything and rest else lines:
                    self._log(line)

    def rest(self) -> str:
        return "".join(self._held)
