"""Results go to stdout, and messages to stderr. Both may quote the program, so both are escaped."""

import json
import signal
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress

from backslice.terminal import printable, printable_line

EXIT_NO = 1
EXIT_ERROR = 2


def print_json(document: Mapping[str, object]) -> None:
    _print_result(json.dumps(document, indent=2))


def print_text(text: str) -> None:
    _print_result(printable(text))


def print_table(rows: Iterable[tuple[str, ...]]) -> None:
    """Only the last column may be wide."""
    table = [[printable_line(cell) for cell in row] for row in rows]
    *widths, _ = (max(map(len, column)) for column in zip(*table, strict=True))
    _print_result("\n".join("  ".join(map(str.ljust, row, [*widths, 0])) for row in table))


def report(message: str) -> None:
    # A closed stderr must not cost the user a recording, or change an exit status.
    if sys.stderr is not None:
        with suppress(OSError):
            print(f"backslice: {printable(message)}", file=sys.stderr, flush=True)


def report_warning(message: str) -> None:
    report(f"warning: {message}")


def report_error(message: str) -> None:
    report(f"error: {message}")


def _print_result(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # As if SIGPIPE had ended us. typer would exit with 1, which here means "no".
        sys.exit(128 + signal.SIGPIPE)
