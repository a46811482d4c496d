"""Nests the points of a path in the calls that led to them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from backslice.analyses.projection.excerpts import Excerpts
from backslice.analyses.projection.page_content import Box, Line, Note
from backslice.findings.finding import Place, Value
from backslice.model import ThreadId

_NAMED_LIBRARY_FRAMES = 4


@dataclass(frozen=True)
class Call:
    """A frame of a stack, with the values that it has there."""

    place: Place
    arguments: tuple[Value, ...] = ()
    values: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Visit:
    """One point of a path."""

    at: Call
    note: Note
    nearness: int
    callers: tuple[Call, ...] | None = None
    """Outermost first. None if they are not known."""


def inline(visits: Iterable[Visit], excerpts: Excerpts) -> tuple[list[Box], list[Box]]:
    """The outermost calls, and the functions of the visits whose callers are not known.

    Visits share a box when the same lines of the same thread called them.
    """
    rooted: list[Box] = []
    loose: list[Box] = []
    for visit in visits:
        siblings = loose if visit.callers is None else rooted
        thread = visit.note.thread if visit.callers is not None else None
        calls = [(call, excerpts.around(call.place)) for call in (*(visit.callers or ()), visit.at)]
        lines = []
        for call, excerpt in _libraries_joined(calls):
            box = _box(siblings, call, excerpt, thread)
            line = _line(box, call.place.line)
            if call.values:
                line.notes.append(Note(values=call.values))
            lines.append((line, excerpt))
            siblings = line.calls
        lines[-1][0].notes.append(visit.note)
        # What happens in a library is the doing of the line that called it.
        line = next((line for line, excerpt in reversed(lines) if excerpt is not None), line)
        line.nearness = min(visit.nearness, 3 if line.nearness is None else line.nearness)
    return rooted, loose


def _box(siblings: list[Box], call: Call, excerpt: int | None, thread: ThreadId | None) -> Box:
    wanted = call.place.function, call.place.file, excerpt, thread
    for box in siblings:
        if (box.function, box.file, box.excerpt, box.thread) == wanted:
            return box
    siblings.append(Box(*wanted, call.arguments))
    return siblings[-1]


def _line(box: Box, number: int) -> Line:
    for line in box.lines:
        if line.number == number:
            return line
    box.lines.append(Line(number))
    return box.lines[-1]


def _libraries_joined(calls: list[tuple[Call, int | None]]) -> Iterator[tuple[Call, int | None]]:
    """A run of frames without source becomes one, so that it takes a single row."""
    run: list[Call] = []
    for call, excerpt in calls:
        if excerpt is None:
            run.append(call)
            continue
        if run:
            yield _joined(run), None
            run = []
        yield call, excerpt
    if run:
        yield _joined(run), None


def _joined(run: list[Call]) -> Call:
    if len(run) == 1:
        return run[0]
    names = [call.place.function or "??" for call in run]
    if len(names) > _NAMED_LIBRARY_FRAMES:
        names[2:-1] = [f"{len(names) - 3} more"]
    return Call(Place("", 0, function=" → ".join(names)))


def mark_earlier_calls(box: Box) -> int:
    """Marks each call that belongs to an earlier execution of its line than the one shown.

    The notes' clocks must be where their lines start. Returns the latest clock in the box.
    """
    latest = 0
    for line in box.lines:
        start = max((note.clock or 0 for note in line.notes), default=0)
        latest = max(latest, start)
        for callee in line.calls:
            inside = mark_earlier_calls(callee)
            callee.is_earlier = inside < start
            latest = max(latest, inside)
    return latest
