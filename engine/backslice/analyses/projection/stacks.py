"""What only the replay knows: the calls that led to a moment, and the values in their frames."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from backslice.analyses.projection.inlining import Call
from backslice.findings.finding import Place, Value
from backslice.findings.text import read_source
from backslice.model import ThreadId, Time
from backslice.session import Debugger
from backslice.session.cursor import excursion, seek
from backslice.symbols import descriptions as symbolic
from backslice.symbols.errors import EvaluationError

MAX_FRAMES = 40

Moment = tuple[Time, ThreadId]

_VALUES_ON_A_LINE = 6
_NOT_CODE = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|/\*.*?(?:\*/|$)|//.*""")
_ACCESS = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*(?:(?:->|\.)[A-Za-z_]\w*)*")
_PART = re.compile(r"(->|\.|)(\w+)")
_ASSIGNED = re.compile(r"\s*=(?!=)")


class Stacks:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._find = cache(debugger.symbols.sources.find)

    def local_path(self, file: str) -> str:
        """The user's name for a file that the debug information names."""
        found = self._find(file)
        return file if found.path in (None, found.saved) else str(found.path)

    def at_moments(self, moments: Iterable[Moment]) -> dict[Moment, list[Place]]:
        """Innermost first. One sweep forward visits them all, and the cursor is put back."""
        timeline, recording = self._debugger.timeline, self._debugger.recording
        wanted = sorted(m for m in set(moments) if recording.start <= m[0] <= recording.end)
        found = {}
        with excursion(timeline):
            for done, (clock, thread) in enumerate(wanted):
                timeline.driver.check_interrupt()
                if timeline.progress is not None:
                    timeline.progress(done, len(wanted))
                seek(timeline, clock)
                if any(each.id == thread for each in timeline.threads()):
                    frames = self._debugger.symbols.stack(thread, 0, MAX_FRAMES + 1)
                    found[clock, thread] = [self._place(frame) for frame in frames]
        return found

    def at_cursor(self) -> list[Call]:
        """Innermost first, with each frame's arguments and what its line reads."""
        calls = []
        for frame in self._debugger.frames(limit=MAX_FRAMES + 1):
            arguments = self._debugger.symbols.arguments(frame) if frame.place else []
            shown = tuple(Value(each.name, each.text) for each in arguments)
            on_line = [each for each in self._values_on_line(frame) if each not in shown]
            calls.append(Call(self._place(frame), shown, tuple(on_line[:_VALUES_ON_A_LINE])))
        return calls

    def _place(self, frame: symbolic.Frame) -> Place:
        function = frame.function or f"{frame.pc:#x}"
        if frame.place is None:
            return Place("", 0, function=function)
        return Place(self.local_path(frame.place.file), frame.place.line, function=function)

    def _values_on_line(self, frame: symbolic.Frame) -> list[Value]:
        if frame.place is None or (copy := self._find(frame.place.file).saved) is None:
            return []
        text = read_source(copy)
        if text is None or not 0 < frame.place.line <= len(text.lines):
            return []
        code = _NOT_CODE.sub(" ", text.lines[frame.place.line - 1][:1000])
        values: dict[str, Value] = {}
        for access in _ACCESS.finditer(code):
            parts = _PART.findall(access[0])
            if _ASSIGNED.match(code, access.end()):  # Its old value would pass for the new one.
                parts.pop()
            with suppress(EvaluationError):
                for value in self._along(parts, frame):
                    values.setdefault(value.name, value)
        return list(values.values())

    def _along(self, parts: list[tuple[str, str]], frame: symbolic.Frame) -> Iterator[Value]:
        """The values of `a`, `a->b`, `a->b.c` and so on, leaving out whole structures."""
        symbols = self._debugger.symbols
        if not parts or not symbols.is_variable(parts[0][1], frame):
            return
        expression, is_pointer = "", False
        for operator, name in parts:
            if operator == "->" and not is_pointer:  # An overloaded one would have to be called.
                return
            expression += operator + name
            value = symbols.evaluate(expression, frame)
            is_pointer = value.is_pointer
            if value.number is not None or not (value.expandable or "(" in value.type):
                yield Value(expression, value.text)
