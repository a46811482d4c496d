"""Joins the reports that one bug causes, and puts first the bugs that the run's failure needs."""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from backslice.analyses.detectors.hit_records import Hit, Report
from backslice.model import Time

if TYPE_CHECKING:
    from backslice.session import Debugger

_ALLOCATOR = re.compile(r"alloc|free|tcache|unlink_chunk")


def joined(reports: Sequence[Report], joinable: Collection[str]) -> list[Report]:
    """One report for each bug, with the others as its consequences. Give them in the run's order.

    Only the hits of the `joinable` rules are known to mean that memory was misused.
    """
    bugs: list[list[Report]] = []
    by_subject: dict[Hashable, list[Report]] = {}
    for report in reports:
        hit = report.hit
        if hit is None or report.rule not in joinable or hit.race or hit.clause.each:
            bugs.append([report])
            continue
        subjects = list(_subjects(report, hit))
        bug = next((by_subject[each] for each in subjects if each in by_subject), None)
        if bug is None:
            bugs.append(bug := [])
        bug.append(report)
        for each in (report, *report.consequences):
            for subject in _damage(each, each.hit or hit):
                by_subject.setdefault(subject, bug)
    return [_as_one(bug) for bug in bugs]


def _damage(report: Report, hit: Hit) -> Iterator[Hashable]:
    """What a later report may be about, if this one is its cause."""
    yield from _shared(report, hit)
    if hit.clause.point != "use":
        yield "value from", _line(report)
    yield "line", _line(report), _callers(report)
    if hit.writes and hit.pointee and hit.pointee.declared:
        yield "written past", hit.pointee.declared
    if hit.writes and hit.block:
        yield "heap"
    if _reaches_return_address(hit):
        yield "frames", hit.thread


def _subjects(report: Report, hit: Hit) -> Iterator[Hashable]:
    yield from _shared(report, hit)
    if hit.fault or hit.clause.point == "use" or _reaches_return_address(hit):
        yield "line", _line(report), _callers(report)
    if hit.pointee and not hit.writes:
        yield "written past", hit.pointee.declared
    if hit.fault and hit.is_return:
        yield "frames", hit.thread
    if hit.fault and any(_ALLOCATOR.search(s.place.function) for s in report.stack if not s.is_own):
        yield "heap"
    for hop in report.chains[0].hops if report.chains else ():
        if (hop.place.file, hop.place.line) != _line(report):
            yield "value from", (hop.place.file, hop.place.line)


def _shared(report: Report, hit: Hit) -> Iterator[Hashable]:
    yield "instruction", hit.clock
    if hit.block:
        yield "block", hit.block.allocated.stack, hit.block.freed and hit.block.freed.stack
    if hit.pointee and hit.pointee.ending:
        yield "ended", hit.pointee.declared, hit.pointee.start
    if report.unset_origin:
        yield "unset", report.unset_origin


def _line(report: Report) -> tuple[str, int | str]:
    return report.place.file, report.place.line or report.place.function


def _callers(report: Report) -> Hashable:
    """A smashed stack keeps them, since the pass follows calls itself."""
    return tuple(site.place.line for site in report.stack if site.is_own)


def _reaches_return_address(hit: Hit) -> bool:
    return any(term.op == "RETURN_SLOT" for term in hit.clause.terms())


def _as_one(bug: list[Report]) -> Report:
    """The first tells the story. An overflow that runs on to a return address is told by that."""
    on_first_line = (each for each in bug if _line(each) == _line(bug[0]))
    smashes = (each for each in on_first_line if each.hit and _reaches_return_address(each.hit))
    leader = next(smashes, bug[0])
    others = [
        replace(each, consequences=())
        for report in bug
        for each in (report, *report.consequences)
        if each is not leader
    ]
    return replace(leader, consequences=tuple(sorted(others, key=lambda each: each.clock)))


def failure_first(debugger: "Debugger", reports: Sequence[Report], *, slices: bool) -> list[Report]:
    """Otherwise they keep their order. Without `slices`, only the fatal access itself counts."""
    could_matter = [each for each in reports if each.hit and not each.hit.clause.each]
    lines = _lines_behind_failure(debugger) if slices and len(could_matter) > 1 else set()

    def is_needed(report: Report) -> bool:
        return any(
            each.hit and not each.hit.clause.each and (each.hit.fault or _line(each) in lines)
            for each in (report, *report.consequences)
        )

    return sorted(reports, key=lambda report: not is_needed(report))


def _lines_behind_failure(debugger: "Debugger") -> set[tuple[str, int]]:
    """The slice of the crash, or of an exit status that is not 0."""
    from backslice.analyses.slicing.answers import Criterion, Storage
    from backslice.analyses.slicing.local_places import placer
    from backslice.analyses.slicing.slicer import Slicer

    recording, slicer = debugger.recording, debugger.state(Slicer.of)
    if recording.fatal_signal:
        criterion = slicer.crash()
    elif recording.exit_code:
        last = Time(recording.end - 1)
        with closing(debugger.timeline.copy_at(last)) as replay:
            criterion = Criterion(last, replay.thread, (Storage.register("edi"),), control=True)
    else:
        return set()
    place = placer(debugger.symbols.sources)
    places = (place(line.place, line.function) for line in slicer.slice(criterion).lines)
    return {(each.file, each.line) for each in places}
