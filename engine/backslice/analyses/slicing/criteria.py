"""Makes criteria from what the user names: an expression, a line, or the crash."""

import re
import signal
from contextlib import suppress
from dataclasses import replace

from backslice.analyses.slicing.answers import Criterion, Storage
from backslice.analyses.slicing.containers import contents_of
from backslice.analyses.slicing.locating import (
    UnknownLocation,
    VariableLocation,
    is_caller,
    locate_variable,
)
from backslice.analyses.slicing.lvalues import lvalues, outermost
from backslice.analyses.slicing.naming import is_text
from backslice.analyses.slicing.operands import bridged, operands_at_fault
from backslice.analyses.slicing.strings import as_string
from backslice.errors import BacksliceError
from backslice.model import Address, Range, Registers, Signal, ThreadId, Time, signal_name
from backslice.program.ranges import holds
from backslice.replay.timeline.probes import Step, WatchProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import callee_base, excursion, seek
from backslice.session.own_frames import in_project, in_system_header, is_own, own_frame
from backslice.symbols.descriptions import Frame, Value
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import Symbols

MAX_BYTES = 64 << 20
_MEMORY_RANGE = re.compile(r"(.+),\s*(\d{1,20}|0x[0-9a-fA-F]{1,16})")


class OptimisedOut(BacksliceError):
    pass


class Criteria:
    def __init__(self, timeline: Timeline, symbols: Symbols) -> None:
        self._timeline = timeline
        self._symbols = symbols

    def expression(self, text: str, frame: Frame | None = None) -> Criterion:
        frame = frame or self._symbols.frame()
        text = text.strip()
        if not text.startswith("$") and not self._is_meant(frame, text):
            frame = own_frame(self._symbols, frame.thread) or frame
        criterion = self._at(frame, text)
        if re.fullmatch(r"\$\w+", text):
            storage = Storage.register(text[1:])
            return replace(criterion, storage=(storage,), value=self._value(text, frame).text)
        if span := _MEMORY_RANGE.fullmatch(text):
            return replace(criterion, storage=(self._memory(span[1], span[2], frame),))

        value = self._value(text, frame)
        if value.address is None and "(" in text and self._symbols.makes_a_call(text, frame):
            raise BacksliceError(
                f"`{text}` calls a function, and that call is no part of the run: "
                "ask about a variable that holds its result, or that it reads."
            )
        parts = [text] if value.address is not None else outermost(text)
        homes = [home for part in parts if (home := self._home(part, frame, text))]
        storage_read = tuple(each for home in homes for each in home.storage)
        contents = self._contents(value, frame)
        is_container = value.indexed is not None or not value.expandable
        criterion = replace(
            criterion,
            storage=storage_read + contents,
            header_parts=len(storage_read) if contents and is_container else 0,
            value=value.text,
            is_bit_field=value.is_bit_field,
            is_text=is_text(value),
        )
        if criterion.is_text and value.address is not None and "std::" not in value.type:
            criterion = as_string(self._timeline, criterion, value)
        if any(home.at_entry for home in homes):
            if not all(home.at_entry for home in homes):
                raise _optimised_out(text)
            return replace(criterion, clock=self._call_of(frame.thread, frame.cfa))
        if any(each.in_register for each in storage_read) and is_caller(self._symbols, frame):
            criterion = replace(criterion, clock=self._call_from(frame, criterion))
        others = (self._home(each, frame) for each in lvalues(text) if each not in parts)
        addressing = (
            each for home in others if home and not home.at_entry for each in home.storage
        )
        derived = parts == [text] and any(home.derived for home in homes)
        computed = derived or parts != [text]
        return replace(criterion, addressing=tuple(addressing), computed=computed, derived=derived)

    def line(self, frame: Frame) -> Criterion:
        """Everything that the frame's line uses, from the cursor until the line is over."""
        if in_system_header(frame):
            frame = own_frame(self._symbols, frame.thread) or frame
        if frame.place is None or not in_project(self._symbols, frame):
            raise BacksliceError("There is no source line here: name an expression, or use `--at`.")
        timeline = self._timeline
        since, pieces = timeline.clock, self._symbols.code.line_ranges(frame.place)
        ranges = bridged(timeline, pieces)
        is_later_piece = any(
            holds(span, frame.pc)
            and not any(p.start == span.start and holds(p, frame.pc) for p in pieces)
            for span in ranges
        )
        base = callee_base(self._symbols, frame.thread, frame.cfa) if frame.cfa else None
        step = Step(frame.thread, ranges, frame_base=base)
        with excursion(timeline):
            end = timeline.forward(step=step, until=timeline.recording.end)
            if base or is_later_piece:  # The line has begun already.
                seek(timeline, since)
                since = timeline.backward(step=step).entered or since
            timeline.driver.check_interrupt()
        crash = timeline.recording.fatal_signal
        criterion = replace(self._at(frame, ""), clock=end.clock, since=since, cfa=frame.cfa)
        if crash and crash.clock == end.clock and crash.thread == frame.thread:
            fault = self.crash()
            return replace(criterion, storage=fault.storage, control=True, target=fault.target)
        return criterion

    def crash(self, fault: Signal | None = None) -> Criterion:
        """Of the fatal signal, or of a fault whose clock is that of its instruction."""
        timeline = self._timeline
        crash = fault or timeline.recording.fatal_signal
        if crash is None:
            raise BacksliceError(
                "The run did not crash, so say what to explain: an expression, or `--at FILE:LINE`."
            )
        with excursion(timeline):
            seek(timeline, crash.clock)
            registers = timeline.registers(crash.thread)
            criterion = Criterion(
                crash.clock, crash.thread, text=f"the {signal_name(crash.number)}"
            )
            if crash.code > 0 and _went_astray(timeline, crash, registers):
                # The place to show is that of the jump, call or return.
                timeline.backward(step=Step(crash.thread, any_instruction=True))
                return self.placed_here(replace(criterion, target=True))
            storage = operands_at_fault(timeline, crash) if crash.code > 0 else ()
            return self.placed_here(replace(criterion, storage=storage, control=True))

    def placed_here(self, criterion: Criterion) -> Criterion:
        """With the line of the innermost frame in the project, at the cursor."""
        frame = own_frame(self._symbols, criterion.thread)
        if frame is None:
            return criterion
        return replace(criterion, place=frame.place, function=frame.function or "")

    def _is_meant(self, frame: Frame, text: str) -> bool:
        """A system header's frame is, only if the expression makes sense there."""
        if in_system_header(frame):
            try:
                self._symbols.evaluate(text, frame)
            except EvaluationError:
                return False
        return frame.place is not None

    def _contents(self, value: Value, frame: Frame) -> tuple[Storage, ...]:
        contents = tuple(contents_of(self._symbols, value, frame))
        if sum(each.size for each in contents) > MAX_BYTES:
            raise BacksliceError(f"`{value.name}` is over {MAX_BYTES:,} bytes: name a part of it.")
        return contents

    def _at(self, frame: Frame, text: str) -> Criterion:
        shown = frame
        if not is_own(self._symbols, frame):
            shown = own_frame(self._symbols, frame.thread) or replace(frame, place=None)
        return Criterion(
            self._timeline.clock,
            frame.thread,
            text=text,
            place=shown.place,
            function=shown.function or "",
        )

    def _value(self, text: str, frame: Frame) -> Value:
        value = self._symbols.evaluate(text, frame)
        if not value.available:
            if "optimi" in value.text:
                raise _optimised_out(text)
            raise BacksliceError(f"`{text}` cannot be read here: {value.text.strip('<>')}")
        return value

    def _memory(self, address: str, size: str, frame: Frame) -> Storage:
        value = self._value(address, frame)
        start = value.number if value.number is not None else value.address
        length = int(size, 16 if size.startswith("0x") else 10)
        if start is None or not 0 < length <= MAX_BYTES:
            raise BacksliceError(f"A memory range is ADDRESS,SIZE, of 1 to {MAX_BYTES:,} bytes.")
        readable = len(self._timeline.read_memory(start, length))
        if readable < length:
            raise self._timeline.unreadable(start + readable)
        return Storage.memory(start, length)

    def _home(self, part: str, frame: Frame, whole: str | None = None) -> VariableLocation | None:
        """Of an operand of `whole`; or, without that, of something that picks an address."""
        if part.startswith("$"):
            with suppress(BacksliceError):
                return VariableLocation((Storage.register(part[1:]),))
            return None
        try:
            value = self._symbols.evaluate(part, frame)
        except EvaluationError:  # a type in a cast, say
            return None
        if not value.available or (whole is None and value.number is None):
            return None
        if value.address is not None:
            if value.size > MAX_BYTES:
                raise BacksliceError(f"`{part}` is over {MAX_BYTES:,} bytes: name a part of it.")
            return VariableLocation((Storage.memory(value.address, value.size),))
        name = lvalues(part)[0]
        if not self._symbols.is_variable(name, frame):
            return None
        try:
            return locate_variable(
                self._symbols, name, self._symbols.evaluate(name, frame), frame, part
            )
        except UnknownLocation:
            if whole is None:
                return None
            raise

    def _call_of(self, thread: ThreadId, cfa: Address | None) -> Time:
        with excursion(self._timeline):
            return self._timeline.backward(step=Step(thread, frame_base=cfa)).clock

    def _call_from(self, frame: Frame, criterion: Criterion) -> Time:
        """When a caller's registers were last its own. Its callees have put them aside since."""
        base = callee_base(self._symbols, frame.thread, frame.cfa) if frame.cfa else None
        clock = self._call_of(frame.thread, base) if base else criterion.clock
        memory = [each for each in criterion.storage if not each.in_register]
        probes = [WatchProbe(Range(each.start, each.start + each.size)) for each in memory]
        if probes and any(True for _ in self._timeline.scan(probes, clock, criterion.clock)):
            raise BacksliceError(
                f"`{criterion.text}` is partly in a caller's registers, and the rest has changed "
                "since the call: ask about one part of it."
            )
        return clock


def _went_astray(timeline: Timeline, crash: Signal, registers: Registers) -> bool:
    """Whether the fault was in fetching the instruction."""
    if crash.number == signal.SIGSEGV and crash.address == registers.pc:
        return True
    return not timeline.read_memory(registers.pc, 1)


def _optimised_out(text: str) -> BacksliceError:
    return OptimisedOut(
        f"`{text}` is optimised out here: ask at a line that uses it, or rebuild with `-O0`."
    )


def thread_pc(timeline: Timeline, clock: Time, thread: ThreadId) -> int:
    """Moves the cursor there."""
    seek(timeline, clock)
    alive = any(each.id == thread for each in timeline.threads())
    return timeline.registers(thread).pc if alive else 0
