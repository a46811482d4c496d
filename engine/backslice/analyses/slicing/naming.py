"""Says which variable some bytes are, by evaluating what the source line names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from backslice.analyses.slicing.answers import Edge, Storage
from backslice.analyses.slicing.locating import home_of
from backslice.analyses.slicing.lvalues import lvalues
from backslice.analyses.slicing.walk import read_storage
from backslice.model import ThreadId, Time
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import seek
from backslice.session.own_frames import own_frame
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Frame, Place, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols
from backslice.terminal import printable_line

_POINTER_REACH = 1 << 16
_MAX_DEPTH = 8


@dataclass(frozen=True)
class Name:
    variable: str
    """Empty if none was found."""
    value: str | None
    is_private: bool = False
    """The bytes are only a part of a standard library's object, which has no name for them."""


def show_bytes(data: bytes) -> str | None:
    """For bytes of unknown type."""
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

    def name(self, clock: int, thread: ThreadId, place: Place | None, storage: Storage) -> Name:
        seek(self._timeline, Time(min(clock, self._timeline.recording.end)))
        try:
            frame = self._frame(thread, place)
            found = frame and self._name_in(frame, lvalues(self.text_of(place)), storage)
        except EvaluationError:
            found = None
        return found or Name("", None)

    def function_at(self, thread: ThreadId, place: Place | None) -> str | None:
        """Of the thread's frame that is at the line now."""
        with suppress(EvaluationError):
            frames = self._symbols.stack(thread, 0, 4)
            return next((each.function for each in frames if each.place == place), None)
        return None

    def name_edge(self, edge: Edge) -> Edge:
        use = edge.use
        if use.storage is None:
            return edge
        name = self.name(use.clock, use.thread, use.place, use.storage)
        value = name.value or show_bytes(read_storage(self._timeline, use.thread, use.storage))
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
        if not holders:
            variables = [*self._symbols.arguments(frame), *self._symbols.locals(frame)]
            holders = [each for each in variables if _holds(each, storage)]
        if not holders:
            holders = list(self._pointed_at(frame, values, storage))
        if holders:
            return self._narrow(frame, min(holders, key=lambda each: each.size), storage)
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
                home = home_of(self._symbols, value.name, value, frame)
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
        return Name(name, value.text, value.size > storage.size and "std::" in value.type)


def _holds(value: Value, storage: Storage) -> bool:
    return value.address is not None and 0 <= storage.start - value.address < value.size
