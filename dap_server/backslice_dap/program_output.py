"""The program's output, as text for the debug console."""

import codecs
import re

from backslice.model import Output
from backslice.terminal import printable

from backslice_dap.protocol.connection import Connection

_CATEGORIES = {1: "stdout", 2: "stderr"}
_EVENT_BYTES = 1 << 16
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
"""Many programs colour what they write to a terminal. Spelled out, that would bury the text."""


class OutputStream:
    """Stdout or stderr. A character or a CR LF may be split between two writes."""

    def __init__(self, connection: Connection, stream: int) -> None:
        self._connection = connection
        self._category = _CATEGORIES[stream]
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._held = ""

    def write(self, data: bytes, *, final: bool = False) -> None:
        text = self._held + self._decoder.decode(data, final)
        self._held = "\r" if text.endswith("\r") and not final else ""
        if text := _COLOUR.sub("", text.removesuffix(self._held)):
            self._connection.output(printable(text), self._category)


class RecordedOutput:
    """What the cursor passes. Many small writes in a row become one event."""

    def __init__(self, connection: Connection) -> None:
        self._streams = {number: OutputStream(connection, number) for number in _CATEGORIES}
        self._gathered = bytearray()
        self._last: Output | None = None

    def add(self, output: Output) -> None:
        if self._last and output.clock < self._last.clock:
            self.finish()  # The cursor went back, so half a character will get no other half.
        elif self._last and output.stream != self._last.stream:
            self.flush()
        self._last = output
        self._gathered += output.data
        if len(self._gathered) >= _EVENT_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._last and self._gathered:
            self._streams[self._last.stream].write(bytes(self._gathered))
            self._gathered.clear()

    def finish(self) -> None:
        self.flush()
        for stream in self._streams.values():
            stream.write(b"", final=True)
