"""Numbers the executions of source lines, as `FILE:LINE#N` does.

A line executes each time a frame enters it from another line or jumps backward within it. The
tool finds those moments, and what it has found is kept.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from backslice.model import Address, Range, ThreadId, Time
from backslice.program.ranges import merged
from backslice.replay.timeline.probes import LineProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.session.hit_history import HitHistory
from backslice.session.locations import Location
from backslice.session.statements import statement_code
from backslice.symbols.agent import program, register
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Place
from backslice.symbols.errors import LocationError

_STACK_POINTER = program(register("rsp"))


@dataclass(frozen=True)
class Execution:
    place: Place
    number: int
    clock: Time
    thread: ThreadId


class _History(HitHistory):
    """The executions of one line, each with its stack pointer as its value."""

    def __init__(self, timeline: Timeline, place: Place, ranges: tuple[Range, ...]) -> None:
        super().__init__(timeline, [LineProbe(ranges, (_STACK_POINTER,))])
        self._place = place

    def extend(self, end: int | None = None, enough: int | None = None) -> None:
        # The instruction at the very end is about to run, or faulted: its line has begun.
        last = self._timeline.recording.end + 1
        super().extend(last if end is None else min(end, last), enough)

    def __getitem__(self, index: int) -> Execution:
        clock, thread = Time(self.clocks[index]), ThreadId(self.threads[index])
        return Execution(self._place, index + 1, clock, thread)


class Executions:
    def __init__(self, timeline: Timeline, code: Code) -> None:
        self._timeline = timeline
        self._code = code
        self._histories: dict[tuple[Place, tuple[Range, ...]], _History] = {}

    def find(self, location: Location) -> Execution:
        """The execution that `location` names: the last, unless it has an instance."""
        history = self._history(location)
        number = location.instance or -1
        history.extend(enough=number if number > 0 else None)
        count = len(history.clocks)
        so_far = " so far" if self._timeline.live else ""
        if count == 0:
            raise LocationError(f"{location.statement} never ran{so_far}.")
        if abs(number) > count:
            times = "once" if count == 1 else f"{count} times"
            raise LocationError(
                f"{location.statement} ran only {times}{so_far}, so it has no execution #{number}."
            )
        return history[number - 1 if number > 0 else count + number]

    def count(self, location: Location, until: Time | None = None) -> int:
        """How many executions began at or before `until`, or in the whole run."""
        history = self._history(location)
        history.extend(None if until is None else until + 1)
        return len(history.clocks) if until is None else bisect_right(history.clocks, until)

    def current(self, location: Location, thread: ThreadId, sp: Address) -> Execution | None:
        """The execution that a frame is in at the cursor, given the frame's stack pointer.

        Other threads, and deeper calls of the same function, may have run the line since.
        """
        history = self._history(location)
        clock = self._timeline.clock
        history.extend(clock + 1)
        latest = None
        for index in reversed(range(bisect_left(history.clocks, clock + 1))):
            if history.threads[index] == thread:
                if history.values[index] >= sp:
                    return history[index]
                latest = latest or history[index]
        return latest

    def code_of(self, location: Location) -> tuple[Place, tuple[Range, ...]]:
        place = Place(self._code.resolve_file(location.file), location.line)
        ranges = self._code.line_ranges(place)
        if not ranges:
            nearest = self._code.resolve_line(place.file, place.line)[0].place
            if nearest is None or nearest == place:
                remedy = "The compiler merged it with another: use the next line, or build with -O0"
            else:
                remedy = f"Try line {nearest.line}"
            raise LocationError(f"{location.statement} has no code of its own. {remedy}.")
        if location.column is not None:
            parts = statement_code(self._code, place, location.column)
            ranges = merged(span for part in parts for span in part.ranges)
        return place, ranges

    def _history(self, location: Location) -> _History:
        key = self.code_of(location)
        if key not in self._histories:
            self._histories[key] = _History(self._timeline, *key)
        return self._histories[key]
