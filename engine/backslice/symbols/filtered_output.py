"""Keeps the recorded program's terminal escapes out of what the user's gdb prints.

gdb prints some of the program's text as it is: with `printf`, in file names, and in source lines.
"""

import codecs
import os
import re
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from backslice.terminal import printable

_DRAWING = re.compile(r"(\x1b(?:\[[\d;?]*[@A-MPSTXZdfhlmr]|\([B0]|[=>78M])|[\b\r\x1a])")
"""What gdb itself needs for colours, line editing and its TUI. None of it leaves the window."""
_UNFINISHED = re.compile(r"\x1b(\[[\d;?]{0,32}|\()?\Z")


@contextmanager
def filtered_outputs(*, interactive: bool) -> Iterator[dict[str, int]]:
    """Descriptors to use as gdb's `stdout` and `stderr`. End gdb before leaving."""
    with ExitStack() as stack:
        stdout = stack.enter_context(_filtered(1, interactive))
        # One descriptor for both keeps their text in order.
        is_same = os.path.sameopenfile(1, 2)
        stderr = stdout if is_same else stack.enter_context(_filtered(2, interactive))
        yield {"stdout": stdout, "stderr": stderr}


@contextmanager
def _filtered(target: int, interactive: bool) -> Iterator[int]:
    draws = interactive and os.isatty(target)
    ours, theirs = os.openpty() if draws else os.pipe()
    if draws:
        tty.setraw(theirs)
        termios.tcsetwinsize(theirs, termios.tcgetwinsize(target))
    relay = threading.Thread(target=_relay, args=(ours, target, draws), daemon=True)
    relay.start()
    try:
        yield theirs
    finally:
        os.close(theirs)
        relay.join(timeout=5)  # A job that gdb's `shell` started may still hold the descriptor.


def _relay(source: int, target: int, draws: bool) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    held = ""
    with suppress(OSError), open(source, "rb", buffering=0) as reader:
        while data := reader.read(1 << 16):
            text = held + decoder.decode(data)
            cut = unfinished.start() if (unfinished := _UNFINISHED.search(text)) else len(text)
            text, held = text[:cut], text[cut:]
            parts = _DRAWING.split(text) if draws else [text]
            parts[::2] = (
                printable(part.replace("\a", "") if draws else part) for part in parts[::2]
            )
            with open(target, "wb", closefd=False) as writer:
                writer.write("".join(parts).encode())
