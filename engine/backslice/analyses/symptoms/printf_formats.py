"""Works out what a call of the `printf` family printed, and which argument made each part."""

import ctypes
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from backslice.analyses.slicing.answers import Storage
from backslice.analyses.slicing.walk import read_storage
from backslice.model import Range
from backslice.replay.timeline.timeline import Timeline
from backslice.session import Debugger
from backslice.session.library_calls import ARGUMENT_REGISTERS, LibraryCall, read_text
from backslice.symbols.errors import EvaluationError

FAMILY = re.compile(r"(?:__)?(?P<list>v?)(?P<target>|f|d|s|sn|as)printf(?P<checked>_chk)?")
_FORMAT_INDEX = {"": 0, "f": 1, "d": 1, "s": 1, "as": 1, "sn": 2}
_CONVERSION = re.compile(
    rb"%(?:(?P<position>\d+)\$)?(?P<flags>[-+ #0']*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?"
    rb"(?P<length>hh|ll|[hlLqjzt]?)(?P<letter>.?)",
    re.DOTALL,
)
_INTEGERS, _FLOATS = b"diouxXcp", b"eEfFgGaA"
_LONGEST = 1 << 20
_SAVED_INTEGERS, _SAVED_VECTORS = 48, 176
"""Where the two parts of a `va_list`'s saved registers end."""


@dataclass(frozen=True)
class Piece:
    """A stretch of what the call printed."""

    span: Range
    argument: Storage | None = None
    """None for the format's own text."""
    number: int = 0
    """The argument's, counted from 1 after the format."""
    text_at: int | None = None
    """For a string: the address that the stretch's first byte would have, padding included."""
    text: Range | None = None
    """Where that string's characters are."""


@dataclass(frozen=True)
class Printing:
    data: bytes
    pieces: tuple[Piece, ...]
    format: Storage
    """The pointer to it."""
    format_index: int
    """Among the arguments as the source has them."""


class _Unknown(Exception):
    """The call has a conversion whose result cannot be told."""


def printing_of(debugger: Debugger, call: LibraryCall) -> Printing | None:
    """With the cursor at the call. None for another function, or an unusual format."""
    if (name := call.match(FAMILY)) is None:
        return None
    index = written_index = _FORMAT_INDEX[name["target"]]
    if name["checked"]:  # A flag comes first, and for a string its room.
        index += 1 + (name["target"] in ("s", "sn"))
    timeline = debugger.timeline
    text = read_text(timeline, call.argument(index), _LONGEST)
    data, pieces = b"", []
    try:
        arguments = _Arguments(timeline, call, index + 1, in_list=bool(name["list"]))
        for part, piece in _Printer(debugger, call, arguments, text).parts():
            span = Range(len(data), len(data) + len(part))
            pieces.append(Piece(span, piece.argument, piece.number, piece.text_at, piece.text))
            data += part
    except (_Unknown, struct.error, EvaluationError):
        return None
    return Printing(data, tuple(pieces), Storage.register(ARGUMENT_REGISTERS[index]), written_index)


class _Arguments:
    """Where the System V ABI puts one variable argument after another."""

    def __init__(self, timeline: Timeline, call: LibraryCall, first: int, *, in_list: bool) -> None:
        self._integers = iter([Storage.register(each) for each in ARGUMENT_REGISTERS[first:]])
        self._vectors = iter([Storage.register(f"xmm{number}", 8) for number in range(8)])
        self._stack: int = call.stack
        if in_list:
            state = timeline.read_memory(call.argument(first), 24)
            integers, vectors, self._stack, saved = struct.unpack("<IIQQ", state)
            self._integers, self._vectors = (
                iter([Storage.memory(saved + each, 8) for each in offsets])
                for offsets in (
                    range(integers, _SAVED_INTEGERS, 8),
                    range(vectors, _SAVED_VECTORS, 16),
                )
            )

    def take(self, conversion: re.Match[bytes] | None) -> Storage:
        """With None, an `int`."""
        letter, length = conversion.group("letter", "length") if conversion else (b"d", b"")
        if letter in _FLOATS and length == b"L":
            self._stack += -self._stack % 16 + 16
            return Storage.memory(self._stack - 16, 10)
        found = next(self._vectors if letter in _FLOATS else self._integers, None)
        if found is None:
            found, self._stack = Storage.memory(self._stack, 8), self._stack + 8
        is_int = letter in b"diouxXc" and length in (b"", b"h", b"hh")
        return Storage(found.start, 4 if is_int else 8, found.in_register)


class _Printer:
    def __init__(
        self, debugger: Debugger, call: LibraryCall, arguments: _Arguments, text: bytes
    ) -> None:
        self._timeline, self._symbols = debugger.timeline, debugger.symbols
        self._call, self._arguments, self._text = call, arguments, text
        self._numbers = count(1)
        numbered = {int(c["position"]): c for c in _CONVERSION.finditer(text) if c["position"]}
        if sorted(numbered) != list(range(1, len(numbered) + 1)):
            raise _Unknown
        self._by_position = {each: arguments.take(numbered[each]) for each in sorted(numbered)}

    def parts(self) -> Iterator[tuple[bytes, Piece]]:
        """The pieces have no spans yet."""
        done, nowhere = 0, Range(0, 0)
        for conversion in _CONVERSION.finditer(self._text):
            yield self._text[done : conversion.start()], Piece(nowhere)
            done = conversion.end()
            if conversion["letter"] == b"%":
                yield b"%", Piece(nowhere)
            elif conversion[0] == b"%m":
                error = self._symbols.evaluate("errno", self._symbols.frame(self._call.thread))
                yield os.strerror(error.number or 0).encode(), Piece(nowhere)
            else:
                yield self._converted(conversion)
        yield self._text[done:], Piece(nowhere)

    def _converted(self, conversion: re.Match[bytes]) -> tuple[bytes, Piece]:
        flags, length, letter = conversion.group("flags", "length", "letter")
        width, precision = (self._amount(conversion[each]) for each in ("width", "precision"))
        if not letter or letter not in _INTEGERS + _FLOATS + b"s" or (length and letter in b"cs"):
            raise _Unknown
        number = int(conversion["position"] or next(self._numbers))
        argument = self._by_position.get(number) or self._arguments.take(conversion)
        data = self._read(argument)
        word, span = int.from_bytes(data, "little"), None
        value: object = ctypes.c_uint64(word)
        if letter == b"s" and word:
            most = _LONGEST if precision is None or precision < 0 else precision
            value = read_text(self._timeline, word, most)
            span = Range(word, word + len(value))
        elif letter in _FLOATS:
            kind = ctypes.c_longdouble if length == b"L" else ctypes.c_double
            value = kind.from_buffer_copy(data.ljust(16, b"\0"))
        form = b"%" + flags + b"*.*" + length + letter
        printed = _snprintf(form, width or 0, -1 if precision is None else precision, value)
        if span is None:
            return printed, Piece(Range(0, 0), argument, number)
        is_padded_first = b"-" not in flags and (width or 0) > 0
        text_at = span.end - len(printed) if is_padded_first else span.start
        return printed, Piece(Range(0, 0), argument, number, text_at, span)

    def _amount(self, text: bytes | None) -> int | None:
        if text is None:
            return None
        amount = int(text[:10] or 0) if text != b"*" else self._star()
        if abs(amount) > _LONGEST:
            raise _Unknown
        return amount

    def _star(self) -> int:
        next(self._numbers)
        return int.from_bytes(self._read(self._arguments.take(None)), "little", signed=True)

    def _read(self, storage: Storage) -> bytes:
        return read_storage(self._timeline, self._call.thread, storage)


def _snprintf(form: bytes, *arguments: object) -> bytes:
    """One conversion, by this machine's C library. Callers check the result against the run."""
    snprintf = ctypes.CDLL(None).snprintf
    size = max(snprintf(None, ctypes.c_size_t(0), form, *arguments), 0)
    printed = ctypes.create_string_buffer(size + 1)
    snprintf(printed, ctypes.c_size_t(size + 1), form, *arguments)
    return printed.raw[:size]
