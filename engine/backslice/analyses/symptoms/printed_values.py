"""Finds the arguments that became a stretch of output, and leaves out the rest of their calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from backslice.analyses.slicing.answers import Criterion, End, Storage
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.source_text import argument_text
from backslice.analyses.symptoms.conditions import MOST_VALUES, Conditions
from backslice.analyses.symptoms.expected_output import common_length
from backslice.analyses.symptoms.formatters import inserted_number, number_behind
from backslice.analyses.symptoms.print_calls import Handover, PrintCalls
from backslice.analyses.symptoms.printed_text import quoted
from backslice.analyses.symptoms.printf_formats import FAMILY, Piece, Printing, printing_of
from backslice.analyses.symptoms.reasons import error_behind, reasons_at
from backslice.analyses.symptoms.stream_buffers import position_within
from backslice.analyses.symptoms.symptom import Symptom, SymptomKind
from backslice.errors import BacksliceError, Cancelled
from backslice.format.saved_sources import is_system_module
from backslice.model import Range
from backslice.program.ranges import holds, overlap
from backslice.session import Debugger
from backslice.session.cursor import seek
from backslice.session.library_calls import (
    ARGUMENT_REGISTERS,
    LibraryCall,
    go_to_library_call,
)
from backslice.terminal import printable_line

MOST_BYTES = 1000
_MOST_CALLS = 64
_WIDEST_LOAD = 32
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_LONGEST_NUMBER = 64


@dataclass
class _Blame:
    """Latest first."""

    values: list[Criterion] = field(default_factory=list)
    others: list[Criterion] = field(default_factory=list)
    """What only a slice follows, such as the pointer to a string."""


class PrintedValues:
    """For one stretch of one stream. It moves the cursor."""

    def __init__(self, debugger: Debugger, number: int, span: Range) -> None:
        self._debugger, self._timeline = debugger, debugger.timeline
        self._slicer, self._conditions = debugger.state(Slicer.of), Conditions(debugger)
        self._calls = debugger.state(PrintCalls)
        self._stream = self._calls.text.stream(number)
        self._span = span
        self._handovers = dict(self._calls.handovers(number, range(*span)))
        self._blame = _Blame()
        self._edges: set[int] = set()
        """Where the bytes that are asked about may begin or end in the middle of a call."""

    def symptom(self, kind: SymptomKind, message: str, subject: str) -> Symptom:
        rest = self._without_reasons()
        self._edges = {edge for span in rest for edge in span}
        groups = [each for span in rest for each in self._by_call(span)]
        own = self._calls.caller(self._handovers[self._span.end - 1])
        if own.place is None:
            raise BacksliceError(
                "No line of the program's source printed that text. If the code is yours, "
                "rebuild it with `-g`."
            )
        for call, span in groups:
            self._add(call, span)
        values, decision = tuple(self._blame.values), None
        if not values:  # It is fixed text, so what matters is that it was printed.
            decision, values = self._conditions.leading_to(own.clock, own.thread)
        latest, *earlier = sorted(
            [Criterion(own.clock, own.thread), *self._blame.values, *self._blame.others],
            key=lambda each: -each.clock,
        )
        parts = (latest, *earlier)
        criterion = Criterion(
            latest.clock,
            latest.thread,
            text=subject,
            control=True,
            place=own.place,
            function=own.function,
            earlier=tuple(Criterion(p.clock, p.thread, p.storage) for p in parts if p.storage),
        )
        values = tuple(map(self._unformatted, values[:MOST_VALUES]))
        return Symptom(
            *(kind, message, own.clock, own.thread, own.place, own.function),
            criterion=criterion,
            values=values,
            decision=decision,
        )

    def _without_reasons(self) -> list[Range]:
        """Blames error numbers for their texts, and gives what is left of the span, last first."""
        rest, end = [], self._span.end
        for number, span in reasons_at(self._stream, self._span):
            start = max(span.start, self._span.start)
            at = self._handovers[start]
            byte = Criterion(at.ready, at.thread, (Storage.memory(at.address or 0, 1),))
            if at.address and (value := error_behind(self._debugger, byte, number)):
                self._blame.values.append(value)
                rest.append(Range(span.end, end))
                end = start
        rest.append(Range(self._span.start, end))
        has_reasons, text = bool(self._blame.values), self._stream.text
        return [each for each in rest if not has_reasons or text[slice(*each)].strip(b": \r\n")]

    def _by_call(self, span: Range) -> Iterator[tuple[LibraryCall | None, Range]]:
        """The bytes that each call printed, the last call first."""
        end = span.end
        for _ in range(_MOST_CALLS):
            last, start = self._handovers[end - 1], end - 1
            seek(self._timeline, last.clock)
            call = go_to_library_call(self._timeline, self._debugger.symbols, last.thread)
            while start > span.start and _go_together(self._handovers[start - 1], last, call):
                start -= 1
            yield call, Range(start, end)
            if (end := start) == span.start:
                return
        yield None, Range(span.start, end)

    def _add(self, call: LibraryCall | None, span: Range) -> None:
        if call is not None:
            seek(self._timeline, call.clock)
            if number := inserted_number(call):
                shown = self._whole_number(span.end - 1) or self._stream.text[slice(*span)]
                self._add_value(Criterion(call.clock, call.thread, (number,), value=_text(shown)))
                return
            printing = printing_of(self._debugger, call)
            if printing and self._add_printing(call, printing, span):
                return
            if not call.match(FAMILY) and self._add_copied(call, span):
                return
        handovers = [self._handovers[each] for each in reversed(range(*span))]
        last, first = handovers[0], handovers[-1]
        if call is None and first.address and last.address == first.address + len(handovers) - 1:
            # The project made the system call, or filled the buffer, with code of its own.
            stored = Range(first.address, first.address + len(handovers))
            self._add_string(Criterion(last.ready, last.thread), stored)
            return
        # All that is known is that the bytes depend on something that the call was given.
        parts = [
            Criterion(each.ready, each.thread, (Storage.memory(each.address, 1),))
            for each in handovers
            if each.address is not None
        ]
        self._blame.others += parts
        named = self._conditions.named_by_line(call.clock, call.thread) if call else ()
        self._blame.values += named or parts[:1]

    def _add_value(self, value: Criterion) -> None:
        is_literal = self._conditions.is_literal(value)
        (self._blame.others if is_literal else self._blame.values).append(value)

    def _add_printing(self, call: LibraryCall, printing: Printing, span: Range) -> bool:
        if span.start not in self._edges:
            first: int | None = 0
        elif span.end not in self._edges:
            first = len(printing.data) - (span.end - span.start)
        else:
            first = position_within(printing.data, self._stream, span.start)
        data = self._stream.text[slice(*span)]
        if first is None and printing.data.count(data) == 1:  # Other text came between its parts.
            first = printing.data.find(data)
        if first is None or first < 0 or not printing.data.startswith(data, first):
            return False
        wanted = Range(first, first + len(data))
        pieces = [each for each in printing.pieces[::-1] if overlap(each.span, wanted)]
        for piece in pieces:
            if piece.argument:
                self._add_argument(call, printing, piece, wanted)
        if any(piece.argument is None for piece in pieces):
            pointer = Criterion(call.clock, call.thread, (printing.format,))
            is_fixed = self._conditions.is_constant(call.registers[str(printing.format)[1:]])
            if is_fixed and not any(piece.argument for piece in pieces):
                self._add_value(pointer)
            elif not is_fixed:
                self._add_copied(call, span)
        return True

    def _add_argument(
        self, call: LibraryCall, printing: Printing, piece: Piece, wanted: Range
    ) -> None:
        assert piece.argument
        shown = printing.data[slice(*piece.span)].strip()
        name = self._argument_text(call, printing.format_index + piece.number)
        argument = Criterion(call.clock, call.thread, (piece.argument,), name, value=_text(shown))
        if piece.text is None or piece.text_at is None:
            self._add_value(argument)
            return
        shift = piece.text_at - piece.span.start
        start = max(wanted.start + shift, piece.text.start)
        self._add_string(argument, Range(start, min(wanted.end + shift, piece.text.end)))

    def _add_string(self, pointer: Criterion, span: Range) -> None:
        """Of a literal, only the choice of it can be to blame."""
        seek(self._timeline, pointer.clock)
        data = self._timeline.read_memory(span.start, max(span.end - span.start, 0))
        if not data or self._conditions.is_constant(span.start):
            if pointer.storage:
                self._add_value(replace(pointer, value=quoted(data)))
            return
        storage = (Storage.memory(span.start, len(data)),)
        name = pointer.text or "(text)"
        self._blame.values.append(
            replace(pointer, storage=storage, text=name, value=quoted(data), is_text=True)
        )
        self._blame.others.append(pointer)

    def _add_copied(self, call: LibraryCall, span: Range) -> bool:
        """For a call that copies a string or a character, as `puts` and `putchar` do."""
        data = self._stream.text[slice(*span)]
        index = len(data) - len(data.lstrip()) if data.strip() else 0
        handover = self._handovers[span.start + index]
        if handover.address is None:
            return False
        byte = Criterion(handover.ready, handover.thread, (Storage.memory(handover.address, 1),))
        within = [Range(call.clock, handover.ready + 1)]
        chain = self._slicer.chain(byte, named=False, regions=within)
        if chain.end is End.CANCELLED:
            raise Cancelled
        origin = chain.origin
        if origin is None or chain.end not in (End.OUTSIDE, End.CONSTANT):
            return False
        if origin.in_register:
            if chain.end is End.OUTSIDE:
                self._add_value(Criterion(call.clock, call.thread, (origin,), value=quoted(data)))
            return len(data) == 1
        if self._is_in_library(origin.start):  # A newline, say.
            return not data.strip()
        seek(self._timeline, call.clock)
        # The chain tells which load took the byte, but not which of its lanes.
        lanes = range(origin.start, origin.start + _WIDEST_LOAD)
        start = max(lanes, key=lambda each: self._likeness(each, span.start + index)) - index
        held = self._timeline.read_memory(start, len(data))
        if not held[index:].startswith(data.strip()):
            return False
        first = 0 if held[:index] == data[:index] else index
        size = len(data) if held[index:] == data[index:] else len(data.rstrip())
        pointer = Criterion(call.clock, call.thread, _pointer_to(call, start + index))
        self._add_string(pointer, Range(start + first, start + size))
        return True

    def _likeness(self, address: int, offset: int) -> tuple[int, int]:
        """For how many bytes after these two, and before them, memory and output agree."""
        text, reach = self._stream.text, min(offset, _WIDEST_LOAD)
        after = self._timeline.read_memory(address, _WIDEST_LOAD)
        before = self._timeline.read_memory(address - reach, reach)
        forward = common_length(after, text[offset : offset + _WIDEST_LOAD])
        backward = common_length(before[::-1], text[offset - reach : offset][::-1])
        return forward and forward + backward, forward

    def _unformatted(self, value: Criterion) -> Criterion:
        """If a string ends with a number that a library put there, that number."""
        if not value.is_text or len(value.storage) != 1:
            return value
        [storage] = value.storage
        seek(self._timeline, value.clock)
        last = storage.start + len(self._timeline.read_memory(storage.start, storage.size).rstrip())
        low = max(last - _LONGEST_NUMBER, last & ~0xFFF if last & 0xFFF else 0)
        found = _number_at(self._timeline.read_memory(low, 2 * _LONGEST_NUMBER), last - 1 - low)
        if found is None:
            return value
        byte = replace(value, storage=(Storage.memory(last - 1, 1),))
        chain = self._slicer.chain(byte, named=False)
        if (number := number_behind(self._debugger, chain, _text(found))) is None:
            return value
        # A template may pack its arguments in ways that no chain follows.
        alike = [e for e in self._conditions.telling([number]) if e.value == number.value]
        return alike[0] if len(alike) == 1 else number

    def _whole_number(self, offset: int) -> bytes | None:
        low = max(offset - _LONGEST_NUMBER, 0)
        return _number_at(self._stream.text[low : offset + _LONGEST_NUMBER], offset - low)

    def _argument_text(self, call: LibraryCall, index: int) -> str:
        name, scope = call.match(FAMILY), self._debugger.symbols.code.scopes_at(call.registers.pc)
        if name is None or name["list"]:
            return "(argument)"
        line = self._slicer.text_of(scope[-1 if name["checked"] else 0].place)
        return argument_text(line, f"{name['target']}printf", index) or ""

    def _is_in_library(self, address: int) -> bool:
        libraries = (m for m in self._timeline.modules() if not m.is_program)
        return any(holds(each.span, address) and is_system_module(each) for each in libraries)


def _go_together(earlier: Handover, last: Handover, call: LibraryCall | None) -> bool:
    """Whether the call, or else the instruction, that printed the last byte also printed this."""
    is_within = earlier.clock > call.clock if call else earlier.clock == last.clock
    return is_within and earlier.thread == last.thread and earlier.is_known


def _pointer_to(call: LibraryCall, address: int) -> tuple[Storage, ...]:
    distances = {address - call.registers[name]: name for name in ARGUMENT_REGISTERS[:2]}
    near = [each for each in distances if 0 <= each < 1 << 16]
    return (Storage.register(distances[min(near)]),) if near else ()


def _number_at(data: bytes, index: int) -> bytes | None:
    return next((m[0] for m in _NUMBER.finditer(data) if m.start() <= index < m.end()), None)


def _text(data: bytes) -> str:
    return printable_line(data.strip().decode(errors="backslashreplace"))
