"""Questions about the state at the cursor: stacks, variables and expressions."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from backslice.errors import Cancelled
from backslice.model import Address, Closing, Range, ThreadId
from backslice.program.ranges import holds
from backslice.replay.sandbox import SetMemory, SetRegisters
from backslice.symbols.code import Code, to_place
from backslice.symbols.descriptions import (
    Frame,
    FrameKind,
    Function,
    Instruction,
    Origin,
    Symbol,
    Value,
)
from backslice.symbols.draft import Draft
from backslice.symbols.errors import EvaluationError
from backslice.symbols.expressions import MAX_LENGTH, checked
from backslice.symbols.inspector import Inspector
from backslice.terminal import printable_line

if TYPE_CHECKING:
    from backslice.replay.timeline.timeline import Timeline

MAX_CHILDREN = 1000
MAX_INSTRUCTIONS = 10_000
_FORMAT_LETTERS = "xduotacfszr"
_NO_ACCESS = re.compile(r"Cannot access memory at address (0x[0-9a-f]+)")


class Symbols(Closing):
    """Follows the timeline's cursor by itself. Use it on the thread that uses the timeline.

    A `frame` argument is one from `stack` at this cursor; None is the current thread's innermost.
    """

    def __init__(self, timeline: "Timeline", source_map: Mapping[str, str] | None = None) -> None:
        self._timeline = timeline
        self._view = Draft(timeline)
        self._inspector = Inspector(self._view, timeline.recording, self._view.serve)
        self._generation = 0
        self._written: list[SetMemory | SetRegisters] = []
        self._has_called = False
        """Both are about the last query."""
        self.code = Code(timeline.recording, source_map)
        self.sources = self.code.sources

    def close(self) -> None:
        self._inspector.close()
        self.code.close()

    def interrupt(self) -> None:
        """Cancels the query that is running, if any. Safe on any thread."""
        self._inspector.interrupt()
        self.code.interrupt()

    def prepare(self) -> None:
        """Starts gdb in the background, if it is not running yet."""
        self._inspector.prepare()
        self.code.prepare()

    def follow(self, timeline: "Timeline") -> None:
        """Changes to another branch of the same run. gdb stays, with all that it has read."""
        self._timeline = self._view.machine = self._view.timeline = timeline
        self.code.follow(timeline.recording)
        self.invalidate()

    def invalidate(self) -> None:
        """Says that the state has changed although the clock has not."""
        self._generation += 1

    def stack(
        self, thread: ThreadId | None = None, start: int = 0, count: int | None = None
    ) -> list[Frame]:
        thread = self._thread(thread)
        start = max(start, 0)
        found = self._ask(thread, "stack", start=start, count=count)
        modules = self._timeline.modules()
        return [
            Frame(
                thread=thread,
                level=level,
                kind=FrameKind(kind),
                pc=pc,
                cfa=cfa,
                function=name and printable_line(name),
                place=to_place(place),
                module=next((module for module in modules if holds(module.span, pc)), None),
                entering=entering,
            )
            for level, (kind, pc, cfa, name, place, entering) in enumerate(found, start)
        ]

    def depth(self, thread: ThreadId | None = None) -> int:
        """How many frames the stack has. Far quicker than describing them all."""
        return int(self._ask(self._thread(thread), "depth"))

    def frame(self, thread: ThreadId | None = None, level: int = 0) -> Frame:
        frames = self.stack(thread, level, 1) if level >= 0 else []
        if not frames:
            raise EvaluationError(f"There is no frame {level}.")
        return frames[0]

    def arguments(self, frame: Frame | None = None, *, hexadecimal: bool = False) -> list[Value]:
        return self._variables("arguments", frame, hexadecimal)

    def locals(self, frame: Frame | None = None, *, hexadecimal: bool = False) -> list[Value]:
        return self._variables("locals", frame, hexadecimal)

    def globals(self, frame: Frame | None = None, *, hexadecimal: bool = False) -> list[Value]:
        """The globals and statics of the frame's file."""
        return self._variables("globals", frame, hexadecimal)

    def registers(self, frame: Frame | None = None) -> list[Value]:
        return self._variables("registers", frame, hexadecimal=True)

    def children(self, value: Value, start: int = 0, count: int | None = None) -> list[Value]:
        """At most `MAX_CHILDREN` of the members, elements or target of a value."""
        origin = value.origin
        if origin.clock != self._timeline.clock:
            raise EvaluationError("The cursor has moved since that value was read: read it again.")
        if not value.expandable:
            return []
        start = max(start, 0)
        count = MAX_CHILDREN if count is None else max(0, min(count, MAX_CHILDREN))
        found = self._ask_about(origin, "children", start=start, count=count)
        return [
            self._to_value(each, replace(origin, path=(*origin.path, index)))
            for index, each in enumerate(found, start)
        ]

    def evaluate(
        self, expression: str, frame: Frame | None = None, *, hexadecimal: bool = False
    ) -> Value:
        origin = self._origin(frame, ("expression", checked(expression)), hexadecimal)
        value = self._to_value(self._ask_about(origin, "describe"), origin)
        return replace(value, last_seen=True) if self.has_read_stale_memory() else value

    def has_read_stale_memory(self) -> bool:
        """Whether the last answer depends on shared memory that may have changed unseen."""
        return any(map(self._may_be_stale, self._view.reads))

    def format(self, expression: str, frame: Frame | None = None, letter: str = "") -> str:
        """The value as gdb's `print/LETTER` shows it."""
        if len(letter) > 1 or letter not in _FORMAT_LETTERS:
            known = ", ".join(_FORMAT_LETTERS)
            raise EvaluationError(
                f"`{printable_line(letter)}` is not a format: use one of {known}."
            )
        text = self._ask_in(frame, "format", expression=checked(expression), letter=letter)
        return printable_line(self._explained(text))

    def type_definition(self, text: str, frame: Frame | None, *, offsets: bool) -> list[str]:
        """The lines of gdb's `ptype`, for a type or an expression."""
        if checked(text).startswith("/"):
            raise EvaluationError("The only flag is /o, for offsets.")
        return _lines(self._ask_in(frame, "type_definition", text=checked(text), offsets=offsets))

    def describe_frame(self, frame: Frame) -> list[str]:
        """The lines of gdb's `info frame`."""
        return _lines(self._ask_in(frame, "describe_frame"))

    def assignment(
        self, expression: str, value: str, frame: Frame | None = None
    ) -> list[SetMemory | SetRegisters]:
        """The writes that `expression = value` stands for. None of them is made."""
        target, source = checked(expression), checked(value)
        if not source.startswith(('"', "{")):
            self.invalidate()
            result = self.evaluate(source, frame)
            if self._has_called and (result.truth is None or result.is_pointer):
                raise EvaluationError(
                    "A call runs in a copy of the program, so only a number can be taken from it."
                )
            if self._has_called:
                source = result.text if result.number is None else str(result.number)
        self._ask_in(frame, "assign", target=target, source=source)
        if not self._written:
            raise EvaluationError(f"`{target}` cannot be set: it is not in memory or a register.")
        return self._written

    def makes_a_call(self, expression: str, frame: Frame | None = None) -> bool:
        """Whether evaluating it runs a function of the program."""
        self.invalidate()
        self.evaluate(expression, frame)
        return self._has_called

    def is_variable(self, name: str, frame: Frame | None = None) -> bool:
        return name.isidentifier() and bool(self._ask_in(frame, "is_variable", name=name))

    def location(self, name: str, frame: Frame | None = None) -> str:
        """Where the compiler keeps a variable, as gdb's `info address` says."""
        return str(self._ask_in(frame, "location", name=name)) if name.isidentifier() else ""

    def scopes_holding(self, address: int, frame: Frame, function: Function) -> list[Range]:
        """The code of each scope of the frame's function that keeps a variable at the address."""
        code = [row.span.start for row in function.rows]
        found = self._ask_in(frame, "scopes_holding", address=address, code=code)
        return [Range(*span) for span in found]

    def offset_within(self, name: str, path: list[str | int], frame: Frame | None = None) -> int:
        """Of the part of a variable that these members and indexes lead to."""
        return int(self._ask_in(frame, "offset_within", name=name, path=path))

    def complete(self, text: str, frame: Frame | None = None) -> list[str]:
        """Each way to finish the name at the end of `text`, as the whole text."""
        if not text.isprintable() or len(text) > MAX_LENGTH or re.search(r"\$_|^\s*/", text):
            return []
        return [printable_line(each) for each in self._ask_in(frame, "complete", text=text)]

    def return_value(self, function: int, thread: ThreadId | None = None) -> Value | None:
        """What the function that holds address `function` has just returned, if that is known."""
        origin = Origin(self._timeline.clock, self._thread(thread), 0, ("return", function), False)
        found = self._ask_about(origin, "describe")
        return self._to_value(found, origin) if found else None

    def disassemble(self, address: int, count: int, offset: int = 0) -> list[Instruction]:
        """`count` instructions, starting `offset` instructions after, or before, `address`."""
        if not (0 <= count <= MAX_INSTRUCTIONS and abs(offset) <= MAX_INSTRUCTIONS):
            raise EvaluationError(f"Disassemble at most {MAX_INSTRUCTIONS} instructions at a time.")
        found = self._ask_anywhere("disassemble", address=address, count=count, offset=offset)
        return [
            Instruction(
                Address(start),
                bytes.fromhex(code),
                printable_line(text.expandtabs()),
                _to_symbol(symbol),
                to_place(place),
            )
            for start, code, text, symbol, place in found
        ]

    def symbol_at(self, address: int) -> Symbol | None:
        if not 0 <= address < 1 << 64:
            return None
        return _to_symbol(self._ask_anywhere("symbol_at", address=address))

    def section_at(self, address: int) -> str:
        return printable_line(self._ask_anywhere("section_at", address=address))

    def demangle(self, symbol: str) -> str | None:
        """None unless it is the symbol of something in C++."""
        is_symbol = re.fullmatch(r"[\w$.]{1,4096}", symbol, re.ASCII)
        found = self._ask_anywhere("demangle", symbol=symbol) if is_symbol else None
        return printable_line(found) if found else None

    def _variables(self, scope: str, frame: Frame | None, hexadecimal: bool) -> list[Value]:
        found = self._ask_in(frame, "variables", scope=scope, hexadecimal=hexadecimal)
        origin = self._origin(frame, (), hexadecimal)
        return [
            self._to_value(each, replace(origin, path=(scope, index)))
            for index, each in enumerate(found)
        ]

    def _thread(self, thread: ThreadId | None) -> ThreadId:
        return self._timeline.current_thread if thread is None else thread

    def _origin(
        self, frame: Frame | None, path: tuple[str | int, ...], hexadecimal: bool
    ) -> Origin:
        thread, level = (frame.thread, frame.level) if frame else (self._thread(None), 0)
        return Origin(self._timeline.clock, thread, level, path, hexadecimal)

    def _ask_in(self, frame: Frame | None, query: str, **arguments: object) -> Any:
        origin = self._origin(frame, (), hexadecimal=False)
        return self._ask(origin.thread, query, level=origin.level, **arguments)

    def _ask_about(self, origin: Origin, query: str, **arguments: object) -> Any:
        return self._ask(
            origin.thread,
            query,
            level=origin.level,
            path=origin.path,
            hexadecimal=origin.hexadecimal,
            **arguments,
        )

    def _ask_anywhere(self, query: str, **arguments: object) -> Any:
        return self._ask(self._thread(None), query, **arguments)

    def _ask(self, thread: ThreadId, query: str, **arguments: object) -> Any:
        if all(known.id != thread for known in self._timeline.threads()):
            raise EvaluationError(f"There is no thread {thread} at this moment.")
        self._view.shown = thread
        state = (self._timeline.clock, thread, self._generation)
        self._view.reads.clear()
        try:
            return self._inspector.ask(state, query, **arguments)
        except EvaluationError as error:
            if failure := self._view.failure:
                kind = Cancelled if isinstance(failure, Cancelled) else EvaluationError
                raise kind(str(failure)) from None
            raise EvaluationError(self._explained(str(error))) from None
        finally:
            self._written, self._has_called = self._view.changes, self._view.has_run
            if self._view.discard():
                self.invalidate()

    def _to_value(self, found: dict[str, Any], origin: Origin) -> Value:
        found["text"] = self._explained(found["text"])
        for key in ("name", "type", "text"):
            found[key] = printable_line(found[key])
        if not (found["expression"] or "").isprintable():
            found["expression"] = None
        start = found["address"]
        stale = start is not None and self._may_be_stale(Range(start, start + found["size"]))
        return Value(**found, origin=origin, last_seen=stale)

    def _may_be_stale(self, span: Range) -> bool:
        return self._timeline.recording.outside_writes.may_be_stale(span, self._timeline.clock)

    def _explained(self, text: str) -> str:
        """gdb cannot tell memory that was not recorded from memory that is not there."""
        return _NO_ACCESS.sub(
            lambda match: str(self._timeline.unreadable(int(match[1], 16))).rstrip("."), text
        )


def _lines(text: str) -> list[str]:
    return [printable_line(each) for each in text.rstrip().split("\n")]


def _to_symbol(pair: Any) -> Symbol | None:
    return Symbol(printable_line(pair[0]), pair[1]) if pair else None
