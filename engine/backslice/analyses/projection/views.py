"""Turns findings, and the stack at the cursor, into views of one or more paths."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from backslice.analyses.projection.checklists import checklist
from backslice.analyses.projection.excerpts import Excerpts
from backslice.analyses.projection.inlining import Call, Visit, inline, mark_earlier_calls
from backslice.analyses.projection.page_content import Note, Path, Total, View
from backslice.analyses.projection.stacks import MAX_FRAMES, Moment
from backslice.findings.finding import Chain, Finding, Mark, Place, Value
from backslice.model import ThreadId, Time

MAX_INLINED_LINES = 200
MAX_DRAWN_LINES = 1_000
MAX_TOTALS = 200

_OUTER_FRAMES = Call(Place("", 0, function="(outer calls are left out)"))


@dataclass(frozen=True)
class Subject:
    """What one view is about: a mark with paths of its own, or all the marks of a finding."""

    finding: Finding
    mark: Mark | None = None

    def moments(self) -> Iterator[Moment]:
        """Those at which the view would like to know the stack."""
        points = (
            [hop for chain in self.mark.chains for hop in chain.hops]
            if self.mark
            else self.finding.marks[:MAX_INLINED_LINES]
        )
        for point in points:
            if point.clock is not None and point.thread is not None:
                yield point.clock, point.thread


def subjects(finding: Finding) -> list[Subject]:
    if finding.kind == "check" or any(mark.chains or mark.stacks for mark in finding.marks):
        return [Subject(finding, mark) for mark in finding.marks]
    return [Subject(finding)]


@dataclass(frozen=True)
class Viewer:
    """Makes the views of one run."""

    excerpts: Excerpts
    stacks: Mapping[Moment, Sequence[Place]]
    can_travel: bool

    def of_cursor(self, title: str, calls: list[Call], moment: Moment, is_error: bool) -> View:
        clock, thread = moment
        callers = _outermost_first(calls[1:], omitted=len(calls) > MAX_FRAMES)
        visit = Visit(calls[0], Note(clock=clock, thread=thread), 0, callers)
        caption = f"Thread {thread} at clock {clock}. Every value is as it is at that moment."
        own = (call.place for call in calls if self.excerpts.around(call.place) is not None)
        paths = [self._path("Stack", caption, [visit])]
        where = _where(next(own, calls[0].place))
        return View("stack", title, where, is_error, paths, checklist("stack"), self.can_travel)

    def of(self, subject: Subject) -> View:
        finding, mark = subject.finding, subject.mark
        notices = []
        if finding.partial and finding.run:
            notices.append("This result is partial: its work was cancelled, or is still going on.")
        if finding.run and not self.can_travel:
            notices.append(
                "Its run was not replayed for this page, so calls are inlined only along stacks. "
                f"To see more, run `project` while debugging {finding.run.folder}."
            )
        if mark is None:
            title, label, paths = finding.title, finding.kind, [self._marks(finding)]
        else:
            title = finding.title if len(finding.marks) == 1 and not mark.code else mark.message
            label = mark.code or finding.kind
            paths = [*map(self._chain, mark.chains), *self._stacks(mark)]
            paths = paths or [self._path("Line", "", [self._mark(mark, 0, mark.message)])]
            if mark.count > 1:
                notices.append(f"This happened {mark.count:,} times. One of them is shown.")
        first = mark or next(iter(finding.marks), None)
        return View(
            label,
            title,
            _where(first.place) if first else "",
            first is not None and first.severity == "error",
            paths,
            checklist(label, finding.kind),
            self.can_travel,
            tuple(notices),
        )

    def _chain(self, chain: Chain) -> Path:
        visits = []
        for index, hop in enumerate(reversed(chain.hops)):
            is_use = index == len(chain.hops) - 1
            remarks = [f"origin: {chain.end}" if index == 0 and chain.end else "", hop.note]
            note = Note(
                "; ".join(filter(None, remarks)),
                () if hop.value is None else (Value(hop.variable, hop.value),),
                hop=1 + index + (chain.omitted if index else 0),
                clock=hop.clock,
                thread=hop.thread,
            )
            visit = self._visit(hop.place, note, 0 if is_use else 1)
            if hop.callers is not None:
                callers = _outermost_first(list(map(Call, hop.callers)), omitted=False)
                visit = replace(visit, callers=callers)
            visits.append(visit)
        hops = len(visits) + chain.omitted
        caption = f"{_counted(hops, 'hop')}, numbered in the order in which they happen."
        if chain.omitted:
            caption += f" The {chain.omitted:,} after the first are left out."
        return self._path(chain.title or "Chain", caption, visits)

    def _stacks(self, mark: Mark) -> Iterator[Path]:
        """Latest first, which puts a use beside the free that came before it."""
        for stack in sorted(mark.stacks, key=lambda stack: -(stack.clock or 0)):
            is_own = stack.clock is not None and stack.clock == mark.clock
            calls = [Call(place) for place in stack.frames]
            is_word = " " not in stack.title  # Such as "freed", which also suits its line.
            remark = stack.title if is_word and not is_own else ""
            note = Note(remark, clock=stack.clock, thread=stack.thread)
            callers = _outermost_first(calls[1:], omitted=stack.omitted > 0)
            visits = [Visit(call, note, 0, callers) for call in calls[:1]]
            if is_word:
                title = "Stack" if is_own else f"Stack: {stack.title}"
            else:
                title = stack.title[0].upper() + stack.title[1:]
            yield self._path(title, _when(stack.clock, stack.thread), visits)

    def _marks(self, finding: Finding) -> Path:
        drawn, rest = finding.marks[:MAX_DRAWN_LINES], finding.marks[MAX_DRAWN_LINES:]
        is_slice = finding.kind == "slice"
        visits = [
            self._mark(mark, _nearness(rank, mark), "" if is_slice else mark.message)
            for rank, mark in enumerate(drawn)
        ]
        # Calls are drawn in the order in which they ran. Loose lines stay nearest first.
        visits.sort(key=lambda visit: 0 if visit.callers is None else visit.note.clock or 0)
        caption = f"{_counted(len(finding.marks) + finding.omitted, 'line')}."
        if is_slice:
            caption += (
                " The stronger the colour, the nearer the underlined criterion."
                " Each line stands in the calls of its nearest execution, with the values it read."
            )
        if rest:
            caption += f" The first {len(drawn):,} can be drawn, and {len(rest):,} summed up below."
        if finding.omitted:
            caption += f" The last {finding.omitted:,} are left out."
        boxes, loose = inline(visits, self.excerpts)
        for box in boxes if is_slice else ():
            mark_earlier_calls(box)
        return Path("Slice" if is_slice else "Lines", caption, boxes, loose, _totals(rest))

    def _mark(self, mark: Mark, nearness: int, text: str) -> Visit:
        read = (Value(each.variable, each.value) for each in mark.dependences if each.value)
        values = tuple(dict.fromkeys(mark.values or read))
        note = Note(text, values, count=mark.count, clock=mark.clock, thread=mark.thread)
        return self._visit(mark.place, note, nearness)

    def _visit(self, place: Place, note: Note, nearness: int) -> Visit:
        clock, thread = note.clock, note.thread
        frames = () if clock is None or thread is None else self.stacks.get((clock, thread), ())
        for level, frame in enumerate(frames):
            if (frame.file, frame.line) == (place.file, place.line):
                calls = [Call(each) for each in frames[level + 1 :]]
                callers = _outermost_first(calls, omitted=len(frames) > MAX_FRAMES)
                return Visit(Call(frame), note, nearness, callers)
        return Visit(Call(place), note, nearness)

    def _path(self, title: str, caption: str, visits: list[Visit]) -> Path:
        return Path(title, caption, *inline(visits, self.excerpts))


def _outermost_first(callers: list[Call], *, omitted: bool) -> tuple[Call, ...]:
    omitted |= len(callers) > MAX_FRAMES
    return (*[_OUTER_FRAMES] * omitted, *reversed(callers[:MAX_FRAMES]))


def _nearness(rank: int, mark: Mark) -> int:
    if rank == 0:
        return 0
    return 1 if (mark.distance or 0) <= 2 else 2 if (mark.distance or 0) <= 6 else 3


def _totals(marks: Sequence[Mark]) -> tuple[Total, ...]:
    """By function, nearest first. The last row sums up the functions that do not fit."""
    groups: dict[tuple[str, str], list[Mark]] = defaultdict(list)
    for mark in marks:
        key = mark.place.function, mark.place.file
        groups[key if key in groups or len(groups) < MAX_TOTALS else ("(others)", "")].append(mark)
    return tuple(
        Total(function, file, each[0].place.line, len(each), sum(mark.count for mark in each))
        for (function, file), each in groups.items()
    )


def _where(place: Place) -> str:
    return f"{PurePath(place.file).name}:{place.line}" if place.line else place.function


def _when(clock: Time | None, thread: ThreadId | None) -> str:
    return "" if clock is None or thread is None else f"Thread {thread} at clock {clock}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
