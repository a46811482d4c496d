"""Runs a user's Python, and tells of its failures in the user's own terms."""

import linecache
import sys
import tokenize
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any

from backslice.errors import BacksliceError, Cancelled
from backslice.script import analyses
from backslice.script.errors import ScriptError
from backslice.script.execution import READ, WRITE, Execution
from backslice.script.hamt import edithamt

MAX_SCRIPT_BYTES = 1 << 24
_MAX_FRAMES = 40
_OURS = str(Path(__file__).parent.parent)


class ScriptFailed(ScriptError):
    """A script raised an exception. The message shows it, with the script's own frames."""


def namespace_for(execution: Execution) -> dict[str, Any]:
    ready = {"edithamt": edithamt, "READ": READ, "WRITE": WRITE, "analyses": analyses}
    return {"__name__": "__main__", "the_execution": execution, **ready}


def compile_file(path: Path) -> CodeType:
    try:
        if path.stat().st_size > MAX_SCRIPT_BYTES:
            raise ScriptError(
                f"{path} is over {MAX_SCRIPT_BYTES >> 20} MB, too large for a script."
            )
        with tokenize.open(path) as file:
            source = file.read(MAX_SCRIPT_BYTES)
    except OSError as error:
        raise ScriptError(f"Cannot read the script {path}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        raise ScriptError(f"{path} is not Python text: {error}. Save it as UTF-8.") from None
    with explaining():
        return compile(source, str(path.absolute()), "exec", dont_inherit=True)


def run_file(code: CodeType, namespace: dict[str, Any], arguments: list[str]) -> None:
    """Runs a script as Python would: it can import from its folder, and has its own `sys.argv`."""
    folder, argv = str(Path(code.co_filename).parent), sys.argv
    namespace["__file__"] = code.co_filename
    linecache.checkcache(code.co_filename)
    sys.argv = [code.co_filename, *arguments]
    sys.path.insert(0, folder)
    try:
        with explaining():
            exec(code, namespace)
    finally:
        sys.argv = argv
        if folder in sys.path:
            sys.path.remove(folder)


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except (Cancelled, BrokenPipeError):
        raise
    except Exception as error:
        raise ScriptFailed(_describe(error)) from None


def _describe(error: Exception) -> str:
    report = traceback.TracebackException.from_exception(error, lookup_lines=False)
    _keep_own_frames(report)
    if isinstance(error, BacksliceError):
        report.__cause__ = report.__context__ = None
    text = "".join(report.format()).rstrip()
    return "The script failed.\n" + text.replace(
        f"{type(error).__module__}.{type(error).__name__}: ", f"{type(error).__name__}: "
    )


def _keep_own_frames(report: traceback.TracebackException | None) -> None:
    while report is not None:
        own = [f for f in report.stack if not _is_machinery(f.filename)]
        report.stack = traceback.StackSummary.from_list(own[-_MAX_FRAMES:])
        report = report.__cause__ or report.__context__


def _is_machinery(file: str) -> bool:
    return file.startswith(f"{_OURS}/") or Path(file).name == "contextlib.py"
