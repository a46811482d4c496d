"""Frames, source lines and stops, as text for people and as records for programs."""

from pathlib import PurePath
from typing import Literal, Self

from rich.text import Text

from backslice.commands import Record, Result, Row
from backslice.commands.views.displays import Displays
from backslice.commands.views.text import ADDRESS, BOLD, FAINT, FILE, FUNCTION, NAME, clipped, text
from backslice.replay.timeline.probes import Access
from backslice.session import Cause, Change, Debugger, Stopped
from backslice.session.own_frames import in_project, own_frame
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Frame, FrameKind, Place, Scope
from backslice.terminal import printable, printable_line

LONGEST_ARGUMENT = 60
_LONGEST_SOURCE_LINE = 500


class SourceLine(Record):
    """As recorded: the line counts from 1."""

    file: str
    line: int

    @classmethod
    def of(cls, place: Place | None) -> Self | None:
        return None if place is None else cls(place.file, place.line)


class SourceScope(Record):
    """A place in the code. Without debug information it has at most a function."""

    file: str | None
    line: int | None
    function: str | None

    @staticmethod
    def of(scope: Scope) -> "SourceScope":
        place = scope.place
        return SourceScope(
            place.file if place else None, place.line if place else None, scope.function
        )


class StackFrame(Record):
    level: int
    function: str | None
    pc: int
    place: SourceLine | None
    module: str | None

    @classmethod
    def of(cls, frame: Frame, level: int) -> Self:
        module = frame.module.path if frame.module else None
        return cls(level, frame.function, frame.pc, SourceLine.of(frame.place), module)


class WatchedAccess(Record):
    watchpoint: int
    expression: str
    access: Literal["read", "write"]
    old: str
    new: str
    by_syscall: bool
    by_signal: bool
    place: SourceLine | None


class Stop(Record):
    """Where a motion ended, and why."""

    cause: Cause
    clock: int
    thread: int
    description: str
    function: str | None
    place: SourceLine | None
    breakpoints: list[int]
    changes: list[WatchedAccess]
    signal: int | None
    returned: str | None


class Moved(Record):
    stop: Stop


def short_place(place: Place) -> str:
    return f"{printable_line(PurePath(place.file).name)}:{place.line}"


def scope_text(scope: Scope) -> str:
    function = scope.function or "??"
    return f"{short_place(scope.place)} in {function}" if scope.place else function


def frame_text(debugger: Debugger, frame: Frame, level: int | None = None) -> Text:
    result = text("" if level is None else f"#{level:<2} ")
    if frame.kind is FrameKind.SIGNAL:
        return text(result, ("<signal handler called>", FAINT))
    if frame.place is None:
        result = text(result, (f"{frame.pc:#x}", ADDRESS), " in ")
    arguments = (
        text((value.name, NAME), "=", clipped(value.text, LONGEST_ARGUMENT))
        for value in (debugger.symbols.arguments(frame) if frame.place else ())
    )
    name = printable_line(frame.function or "??")
    result = text(result, (name, FUNCTION), " (", Text(", ").join(arguments), ")")
    if frame.place is not None:
        return text(result, " at ", (short_place(frame.place), FILE))
    if frame.module is not None:
        return text(result, " from ", (printable_line(PurePath(frame.module.path).name), FILE))
    return result


def source_text(number: int, line: bytes, marker: str = "") -> Text:
    shown = clipped(printable(line), _LONGEST_SOURCE_LINE)
    return text(marker, (f"{number:<7} ", FAINT), shown.expandtabs())


def frame_with_source(debugger: Debugger, frame: Frame, level: int | None = None) -> list[Text]:
    rows = [frame_text(debugger, frame, level)]
    source = source_lines(debugger.symbols.code, frame.place.file) if frame.place else None
    if frame.place and source and frame.place.line <= len(source):
        rows.append(source_text(frame.place.line, source[frame.place.line - 1]))
    return rows


def instruction_text(debugger: Debugger, address: int) -> Text:
    [instruction] = debugger.symbols.disassemble(address, 1)
    return text(address_text(debugger, address), ": ", instruction.text)


def address_text(debugger: Debugger, address: int) -> Text:
    symbol = debugger.symbols.symbol_at(address)
    if symbol is None:
        return text((f"{address:#x}", ADDRESS))
    offset = f"+{symbol.offset}" if symbol.offset else ""
    return text((f"{address:#x}", ADDRESS), " <", (symbol.name, FUNCTION), f"{offset}>")


def stop_result(
    debugger: Debugger, stopped: Stopped, before: Frame | None = None, instruction: bool = False
) -> Result[Moved]:
    """The result of a motion. A step within the frame `before` shows only the new line."""
    # The motion is over, and the user should see where an interrupt left the cursor.
    debugger.clear_interrupt()
    frame = debugger.frame
    rows: list[Row] = []
    if stopped.description:
        rows.append((stopped.description, "bold red" if stopped.signal else BOLD))
    for change in stopped.changes:
        rows += _change_rows(change)
    if before is not None and before.thread != frame.thread:
        rows.append((f"[In thread {frame.thread}]", FAINT))
    here = frame_with_source(debugger, frame)
    is_same_frame = before is not None and _identity(before) == _identity(frame)
    rows += here[-1:] if is_same_frame and stopped.cause is Cause.STEP else here
    function = debugger.symbols.code.function_at(frame.pc, frame.module) if frame.place else None
    if function is not None and function.entry <= frame.pc < function.body and not instruction:
        rows.append(("This is the function's prologue: its variables may not be set yet.", FAINT))
    if instruction:
        rows.append(text("=> ", instruction_text(debugger, frame.pc)))
    elif not in_project(debugger.symbols, frame) and (
        caller := own_frame(debugger.symbols, frame.thread)
    ):
        rows += frame_with_source(debugger, caller, caller.level)
    if stopped.returned is not None:
        rows.append(f"Value returned: {stopped.returned}")
    rows += debugger.state(Displays).rows()
    return Result(Moved(_stop(stopped, frame)), rows, stopped)


def _stop(stopped: Stopped, frame: Frame) -> Stop:
    changes = [
        WatchedAccess(
            change.watchpoint,
            change.expression,
            "write" if Access.WRITE in change.access else "read",
            change.old,
            change.new,
            change.by_syscall,
            change.by_signal,
            SourceLine.of(change.place),
        )
        for change in stopped.changes
    ]
    return Stop(
        stopped.cause,
        stopped.clock,
        stopped.thread,
        stopped.description,
        frame.function,
        SourceLine.of(frame.place),
        list(stopped.breakpoints),
        changes,
        stopped.signal.number if stopped.signal else None,
        stopped.returned,
    )


def _change_rows(change: Change) -> list[Row]:
    is_write = Access.WRITE in change.access
    sentence = text((change.expression, NAME), " is written" if is_write else " is read")
    if change.agent:
        sentence = text(sentence, f" by {change.agent}")
    if change.place is not None:
        sentence = text(sentence, " at ", (short_place(change.place), FILE))
    if not is_write:
        return [sentence, f"Value = {change.new}"]
    return [sentence, f"Old value = {change.old}", f"New value = {change.new}"]


def _identity(frame: Frame) -> tuple[object, ...]:
    return frame.thread, frame.cfa, frame.function
