"""Prints results on stdout and messages on stderr. Both may quote the program, so are escaped."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from backslice.terminal import printable

if TYPE_CHECKING:
    from rich.text import Text


def print_json(document: Mapping[str, object]) -> None:
    print(json.dumps(document, indent=2), flush=True)


def print_text(text: str) -> None:
    print(printable(text), flush=True)


def print_rich(text: "Text") -> None:
    """In colour, on a terminal."""
    if sys.stdout is not None and (sys.stdout.isatty() or os.environ.get("FORCE_COLOR")):
        from rich.console import Console

        Console(highlight=False, soft_wrap=True).print(text)
    else:
        print_text(text.plain)


def report(message: str) -> None:
    # A closed stderr must not cost the user a recording, or change an exit status.
    if sys.stderr is not None:
        with suppress(OSError):
            print(f"backslice: {printable(message)}", file=sys.stderr, flush=True)


def report_warning(message: str) -> None:
    report(f"warning: {message}")


def report_error(message: str) -> None:
    report(f"error: {message}")
