"""Says which variable some bytes are, by evaluating what the source line names."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Context
from fractions import Fraction
from itertools import islice

from backslice.analyses.slicing.answers import Edge, Hop, Storage
from backslice.analyses.slicing.locating import locate_variable
from backslice.analyses.slicing.lvalues import cast_lvalues, lvalues
from backslice.analyses.slicing.strings import LONGEST_SHOWN
from backslice.analyses.slicing.uninitialised import is_on_stack
from backslice.analyses.slicing.walk import read_storage
from backslice.model import ThreadId, Time
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import seek, walk_stack
from backslice.session.own_frames import is_own, own_frame
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Frame, FrameKind, Place, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols
from backslice.terminal import printable_line

TEMPORARY = "(temporary)"

_ERRNO_SIZE = 4
_DEEPEST = 64
_POINTER_REACH = 1 << 16
_MAX_DEPTH = 8
_LONGEST_STATEMENT = 8
_CHARACTERS = re.compile(r"(?:const |unsigned |signed )*char \[\d*\]")


@dataclass(frozen=True)
class Name:
    variable: str
    """Empty if none was found."""
    value: str | None
    is_private: bool = False
    """The bytes are only a part of a standard library's object, which has no name for them."""
    text_at: tuple[int, int] | None = None
    """The address and the greatest length of the string that the bytes are a part of."""
    is_narrow: bool = False
    """The variable is only the first of the bytes."""


def is_text(value: Value) -> bool:
    """Whether it is a string, and not a pointer to one."""
    is_string = "std::" in value.type and "string" in value.type and value.text.startswith('"')
    return is_string or _CHARACTERS.fullmatch(value.type) is not None


def _show_extended(data: bytes) -> str:
    significand, head = struct.unpack("<QH", data)
    sign, exponent = "-" if head >> 15 else "", head & 0x7FFF
    if exponent == 0x7FFF:
        return sign + ("nan" if significand % 2**63 else "inf")
    exact = significand * Fraction(2) ** (max(exponent, 1) - 16383 - 63)
    return f"{sign}{Context(prec=21).divide(exact.numerator, exact.denominator):g}"


def show_bytes(data: bytes, storage: Storage) -> str | None:
    """For bytes of unknown type."""
    if storage.is_x87:
        return _show_extended(data)
    if len(data) not in (1, 2, 4, 8):
        return data.hex(" ") or None
    number = int.from_bytes(data, "little", signed=len(data) > 1)
    return hex(number % (1 << 64)) if len(data) == 8 and abs(number) >> 20 else str(number)


class Namer:
    """Its methods move the cursor."""

    def __init__(self, timeline: Timeline, symbols: Symbols) -> None:
        self._timeline = timeline
        self._symbols = symbols

    def text_of(self, place: Place | None) -> str:
        lines = source_lines(self._symbols.code, place.file) if place else None
        if not place or not lines or place.line > len(lines):
            return ""
        return printable_line(lines[place.line - 1].expandtabs())

    def statement_at(self, place: Place | None) -> str:
        """The line, with those after it if a parenthesis is still open."""
        text = self.text_of(place)
        for more in range(1, _LONGEST_STATEMENT):
            if place and text.count("(") > text.count(")"):
                text += " " + self.text_of(replace(place, line=place.line + more))
        return text

    def name(
        self,
        clock: int,
        thread: ThreadId,
        place: Place | None,
        storage: Storage,
        *,
        as_text: bool = False,
    ) -> Name:
        """With `as_text`, characters are named by the string that they are in."""
        seek(self._timeline, Time(min(clock, self._timeline.recording.end)))
        try:
            frame = place and self._frame(thread, place)
            found = frame and self._name_in(frame, self._lvalues(place), storage)
            if frame and found and as_text:
                found = self._whole_text(frame, found)
        except EvaluationError:
            found = None
        return found or Name("", None)

    def _lvalues(self, place: Place | None) -> list[str]:
        text = self.text_of(place)
        return [*lvalues(text), *cast_lvalues(text)]

    def role(self, clock: Time, thread: ThreadId, storage: Storage) -> str:
        """For bytes that their line has no name for: a caller's variable, or what they serve as."""
        seek(self._timeline, clock)
        if not storage.in_register and not is_on_stack(self._timeline, thread, storage.start):
            return str(storage)
        frames = () if storage.in_register else islice(walk_stack(self._symbols, thread), _DEEPEST)
        with suppress(EvaluationError):
            for frame in frames:
                if frame.cfa and storage.start < frame.cfa and is_own(self._symbols, frame):
                    if holders := self._variables_holding(frame, storage):
                        name = self._narrow(frame, holders[0], storage).variable
                        return f"{frame.function}::{name}"
                    if frame.kind is not FrameKind.INLINED:
                        break
        return TEMPORARY

    def is_assignment(self, hop: Hop) -> bool:
        """Whether the line's own instruction made the hop's write, to beyond its own frame."""
        assert hop.written is not None and hop.storage is not None
        seek(self._timeline, hop.written)
        frame, start = self._symbols.frame(hop.thread), hop.storage.start
        is_local = is_on_stack(self._timeline, hop.thread, start) and start < (frame.cfa or 0)
        return frame.place == hop.place and not is_local

    def _variables_holding(self, frame: Frame, storage: Storage) -> list[Value]:
        variables = [*self._symbols.arguments(frame), *self._symbols.locals(frame)]
        return [each for each in variables if _holds(each, storage)]

    def _whole_text(self, frame: Frame, character: Name) -> Name:
        element = re.fullmatch(r"(.*)\[\d+\]|\*(.*)", character.variable)
        name = (element[1] or element[2]) if element else character.variable
        for value in self._values(frame, [name]):
            if value.address is not None and is_text(value) and "std::" not in value.type:
                return Name(name, None, text_at=(value.address, min(value.size, LONGEST_SHOWN)))
            if element and value.is_pointer and value.number:
                return Name(name, None, text_at=(value.number, LONGEST_SHOWN))
        return character

    def operand(self, hop: Hop, clock: Time, source: Storage | None, data: bytes) -> Name:
        """What the hop's line calls the value `data`, which it has taken from `source`."""
        number = int.from_bytes(data, "little")
        values = self._values_at(hop, clock, self._lvalues(hop.place))
        equal = [
            each
            for each in values
            if each.number is not None and each.number % (1 << 8 * len(data)) == number
        ]
        floats = [each for each in values if each.number is None and each.truth is not None]
        found = [each for each in (*equal, *floats) if source and _holds(each, source)]
        found = found[:1] or [each for each in equal if each.address is None]
        return Name(found[0].name, found[0].text) if len(found) == 1 else Name("", None)

    def may_hold(self, reader: Hop, variable: str, data: bytes) -> bool:
        """Whether the variable can be the register with `data` that the hop's line reads."""
        for value in self._values_at(reader, reader.clock, [variable]):
            size = min(value.size, len(data))
            number = int.from_bytes(data[:size], "little")
            is_equal = value.number is None or value.number % (1 << 8 * size) == number
            return value.address is None and is_equal
        return True

    def address_of(self, hop: Hop, data: bytes) -> str | None:
        """Such as `&p->next`, if `data` is the address of something on the hop's line."""
        address, named = int.from_bytes(data, "little"), lvalues(self.text_of(hop.place))
        for value in self._values_at(hop, hop.written or hop.clock, named):
            if value.address == address:
                return value.name if value.type.endswith("]") else f"&{value.name}"
        return None

    def _values_at(self, hop: Hop, clock: Time, expressions: list[str]) -> list[Value]:
        seek(self._timeline, clock)
        with suppress(EvaluationError):
            if hop.place and (frame := self._frame(hop.thread, hop.place)):
                return list(self._values(frame, expressions))
        return []

    def parameter_index(self, hop: Hop) -> int | None:
        """Which of its function's parameters the hop's variable is, not counting `this`."""
        seek(self._timeline, hop.clock)
        with suppress(EvaluationError, ValueError):
            if hop.place and (frame := self._frame(hop.thread, hop.place)):
                names = [
                    each.name for each in self._symbols.arguments(frame) if each.name != "this"
                ]
                return names.index(hop.variable)
        return None

    def name_edge(self, edge: Edge) -> Edge:
        use = edge.use
        if use.storage is None:
            return edge
        name = self.name(use.clock, use.thread, use.place, use.storage)
        value = name.value or show_bytes(
            read_storage(self._timeline, use.thread, use.storage), use.storage
        )
        return replace(edge, variable=name.variable or str(use.storage), value=value)

    def _frame(self, thread: ThreadId, place: Place | None) -> Frame | None:
        same = (each for each in self._symbols.stack(thread, 0, 4) if each.place == place)
        return next(same, None) or own_frame(self._symbols, thread)

    def _values(self, frame: Frame, expressions: list[str]) -> Iterator[Value]:
        for expression in expressions:
            try:
                value = self._symbols.evaluate(expression, frame)
            except EvaluationError:
                continue
            if value.available:
                yield value

    def _name_in(self, frame: Frame, expressions: list[str], storage: Storage) -> Name | None:
        if storage.in_register:
            return self._in_register(frame, expressions, storage)
        values = list(self._values(frame, expressions))
        holders = [each for each in values if _holds(each, storage)]
        holders = holders or self._variables_holding(frame, storage)
        if not holders and storage.size == _ERRNO_SIZE:
            for error in self._values(frame, ["errno"]):
                if _holds(error, storage):
                    return Name("errno", error.text)
        if not holders:
            holders = list(self._pointed_at(frame, values, storage))
        if holders:
            # The declaration `char b[8]` reads as an element, which lies in the next variable.
            best = min(holders, key=lambda v: (v.size < storage.size, v.size, "[" in v.name))
            return self._narrow(frame, best, storage)
        symbol = self._symbols.symbol_at(storage.start)
        if symbol is None:
            return None
        holders = [each for each in self._values(frame, [symbol.name]) if _holds(each, storage)]
        return self._narrow(frame, holders[0], storage) if holders else None

    def _in_register(self, frame: Frame, expressions: list[str], storage: Storage) -> Name | None:
        if frame.place is None or self._symbols.frame(frame.thread).pc != frame.pc:
            return None  # The register is a callee's.
        for value in self._values(frame, [each for each in expressions if each.isidentifier()]):
            if value.address is None and self._symbols.is_variable(value.name, frame):
                home = locate_variable(self._symbols, value.name, value, frame)
                is_there = [each.start for each in home.storage] == [storage.start]
                if is_there and not home.at_entry and not home.derived:
                    return Name(value.name, value.text)
        return None

    def _pointed_at(self, frame: Frame, values: list[Value], storage: Storage) -> Iterator[Value]:
        below = [
            (storage.start - each.number, each.name)
            for each in values
            if each.is_pointer and each.number and 0 <= storage.start - each.number < _POINTER_REACH
        ]
        for distance, name in sorted(below)[:1]:
            pointer = f"({name})" if name.startswith("*") else name
            for target in self._values(frame, [f"*{name}"]):
                index = distance // max(target.size, 1)
                whole = f"{pointer}[{index}]" if index or not target.expandable else f"*{name}"
                yield from self._values(frame, [whole])

    def _narrow(self, frame: Frame, value: Value, storage: Storage) -> Name:
        """Goes down to the member or element that holds the bytes."""
        for _ in range(_MAX_DEPTH):
            if value.size <= storage.size or not value.expandable or value.is_pointer:
                break
            index = 0
            if value.indexed and value.address is not None:
                index = (storage.start - value.address) * value.indexed // value.size
            children = self._symbols.children(value, index, 1 if value.indexed else 200)
            inner = [each for each in children if _holds(each, storage) and each.expression]
            if len(inner) != 1:  # In a union, any member might be meant.
                break
            if "std::" in value.type and "*) 0x" in (inner[0].expression or ""):
                break  # Only a cast of its address names that part.
            value = inner[0]
        name = re.sub(r"^\(\*([\w.>-]+)\)\.", r"\1->", value.expression or value.name)
        is_private = value.size > storage.size and "std::" in value.type
        return Name(name, value.text, is_private, is_narrow=value.size < storage.size)


def _holds(value: Value, storage: Storage) -> bool:
    return value.address is not None and 0 <= storage.start - value.address < value.size
