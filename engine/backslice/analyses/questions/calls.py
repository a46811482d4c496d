"""Finds the calls of one function."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from backslice.analyses.questions.call_details import Call, CallReader
from backslice.analyses.questions.call_ends import find_ends
from backslice.analyses.questions.pages import Listing, Page, Pager
from backslice.analyses.questions.routines import SLOT_AT_ENTRY, Routine, routine_at
from backslice.errors import BacksliceError
from backslice.model import Range
from backslice.program.elf import function_symbols
from backslice.program.ranges import overlap
from backslice.replay.timeline.probes import CodeProbe, Hit
from backslice.session import AtFunction, Breakpoint, Debugger
from backslice.session.call_conditions import is_call_condition, parse_call_condition
from backslice.session.calls import CallTrap, always_inlined, entry_sites
from backslice.session.cursor import advance, tour
from backslice.session.traps import function_sites
from backslice.symbols.agent import constant, program
from backslice.symbols.descriptions import FrameKind, Site
from backslice.symbols.errors import AmbiguousFile, EvaluationError, LocationError
from backslice.symbols.expressions import names_in

_HITS_PER_SCAN = 8192


def calls_of(
    debugger: Debugger, where: AtFunction, condition: str | None, page: Page
) -> Listing[Call]:
    """The cursor stays."""
    search = _Search(debugger, where)
    found = search.meeting(condition, page) if condition else search.all(page)
    reader = CallReader(debugger, found.items, shows_registers=True)
    for module in {call.routine.module for call in found.items}:  # Their addresses may overlap.
        calls = [call for call in found.items if call.routine.module == module]
        find_ends(debugger.index, calls, reader.collectors)
    reader.read()
    if not all(call.routine.function for call in found.items):
        search.notes.append(
            f"`{where}` has no debug information, so these are its first three argument "
            "registers and $rax, whether or not it uses them."
        )
    return replace(found, notes=tuple(search.notes))


class _Search:
    def __init__(self, debugger: Debugger, where: AtFunction) -> None:
        self._debugger, self._where, self._index = debugger, where, debugger.index
        code, modules = debugger.symbols.code, debugger.recording.modules()
        try:
            sites = function_sites(code, where)
        except AmbiguousFile:
            raise
        except LocationError as error:
            raise LocationError(f"{error} If it was inlined away, build with -O0.") from None
        entries = entry_sites(code, sites, where.name)
        entries = [site for site in entries if not _is_split_off(site)] or entries
        self._routines = [routine_at(code, each.module, each.entry, where.name) for each in entries]
        if not self._routines:
            raise LocationError(always_inlined(where))
        self._by_address: defaultdict[int, list[Routine]] = defaultdict(list)
        for routine in self._routines:
            for address in {routine.entry, routine.body}:
                self._by_address[address].append(routine)
        self._shares_addresses = any(
            sum(overlap(each.module.span, other.span) for other in modules) > 1 for each in sites
        )
        self.notes = []
        if len(sites) > len(entries) or any(map(_is_split_off, entries)):
            self.notes.append(
                f"`{where}` is also inlined, and those calls are not listed. Build with -O0 to see "
                "them all."
            )

    def all(self, page: Page) -> Listing[Call]:
        index, clocks = self._index, self._index.whole_run
        entries = sorted({each.entry for each in self._routines})
        probes = [CodeProbe(entry, collect=(program(SLOT_AT_ENTRY),)) for entry in entries]
        if not index.prepare_for(clocks) or self._shares_addresses or self._debugger.timeline.live:
            return self._paged(self._hits(probes, clocks), page)
        intervals = index.executions(entries)
        at_end = Range(clocks.end - 1, clocks.end)
        intervals.append((at_end, len(list(index.scan(probes, at_end)))))
        count, passed, hits = sum(times for _, times in intervals), 0, list[Hit]()
        wanted = page.among(count)
        for span, times in intervals:
            first, end = max(wanted.start - passed, 0), min(wanted.stop - passed, times)
            if first < end:
                hits += islice(index.scan(probes, span), first, end)
            passed += times
        return Listing(count, min(wanted.start, count), list(map(self._call, hits)))

    def meeting(self, condition: str, page: Page) -> Listing[Call]:
        try:
            probes = self._testing(condition)
        except EvaluationError:
            if not is_call_condition(condition):
                raise
            return self._meeting_as_a_whole(condition, page)
        self._index.prepare_for(self._index.whole_run)
        if probes:
            return self._paged(self._passing(probes), page)
        with tour(self._debugger.timeline):
            return self._paged(self._judged_by_gdb(condition), page)

    def _testing(self, condition: str) -> list[CodeProbe]:
        """None at all unless the tool can test it everywhere."""
        code, probes, errors = self._debugger.symbols.code, [], []
        for routine in self._routines:
            try:
                self._refuse_locals(condition, routine)
                test = code.compile(condition, routine.body, routine.module, condition=True)
            except EvaluationError as error:
                errors.append(error)  # As in gdb, it need make sense in only some overloads.
                continue
            if test is None or self._shares_addresses:
                return []
            probes += _at_body(routine, test.code)
        if not probes:
            raise errors[0]
        return probes

    def _refuse_locals(self, condition: str, routine: Routine) -> None:
        if routine.function:
            code, module = self._debugger.symbols.code, routine.function.module
            unset = code.ask_about(module, "locals_at", address=routine.body)
            if name := min(names_in(condition).intersection(unset), default=None):
                raise EvaluationError(
                    f"`{name}` has no value yet when a call of `{self._where}` begins. Test an "
                    "argument, or the result as in `ret < 0`."
                )

    def _passing(self, probes: list[CodeProbe]) -> Iterator[Hit]:
        unreadable = 0
        for hit in self._first_passes(probes, self._index.whole_run, set()):
            unreadable += hit.condition_failed
            if not hit.condition_failed:
                yield hit
        self._note_untested(unreadable, "it reads memory that is not mapped, or divides by zero")

    def _first_passes(
        self, probes: list[CodeProbe], clocks: Range, entered: set[int]
    ) -> Iterator[Hit]:
        """Of a body that is also the head of a loop, only the hits that follow its entry."""
        for hit in self._hits(probes, clocks):
            if len(hit.values) == 1:
                yield hit
            elif not hit.values:
                entered.add(hit.thread)
            elif hit.thread in entered:
                entered.discard(hit.thread)
                if hit.values[1] != 0:
                    yield replace(hit, condition_failed=hit.values[1] is None)

    def _judged_by_gdb(self, condition: str) -> Iterator[Hit]:
        timeline, symbols = self._debugger.timeline, self._debugger.symbols
        always = program(constant(1))
        probes = list({probe for each in self._routines for probe in _at_body(each, always)})
        clocks, entered, tested, untested, problem = self._index.whole_run, set[int](), 0, 0, ""
        # The cursor must not move in the middle of a scan.
        while hits := list(islice(self._first_passes(probes, clocks, entered), _HITS_PER_SCAN)):
            for hit in hits:
                advance(timeline, hit.clock)
                timeline.driver.report_progress(hit.clock, clocks.end)
                frame = symbols.frame(hit.thread)
                while frame.kind is FrameKind.INLINED:
                    frame = symbols.frame(hit.thread, frame.level + 1)
                try:
                    value = symbols.evaluate(condition, frame)
                except EvaluationError as error:
                    untested, problem = untested + 1, str(error).rstrip(".")
                    continue
                if value.truth is None:
                    remedy = "" if value.available else " Build with -O0."
                    raise BacksliceError(
                        f"`{condition}` is {value.text}, which is neither true nor false.{remedy}"
                    )
                tested += 1
                if value.truth:
                    yield hit
            clocks = Range(hits[-1].clock + 1, clocks.end)
        if untested and not tested:
            raise EvaluationError(f"`{condition}` cannot be tested: {problem}.")
        self._note_untested(untested, problem)

    def _meeting_as_a_whole(self, text: str, page: Page) -> Listing[Call]:
        """Such calls are found as they return, and so not in order."""
        debugger, count = self._debugger, 0
        condition = parse_call_condition(text, debugger.symbols, debugger.frame)
        trap = CallTrap(debugger.timeline, debugger.symbols, Breakpoint(0, self._where), condition)

        def counted() -> Iterator[Hit]:
            nonlocal count
            for count, hit in enumerate(trap.all_matching(), 1):  # noqa: B007
                yield hit

        choose = heapq.nlargest if page.from_end else heapq.nsmallest
        hits = choose(page.skip + page.limit + 1, counted(), key=lambda hit: hit.clock)
        listed = sorted(hits[page.skip :][: page.limit], key=lambda hit: hit.clock)
        return Listing(count, min(page.among(count).start, count), list(map(self._call, listed)))

    def _note_untested(self, count: int, cause: str) -> None:
        if count:
            self.notes.append(f"Calls left out because the condition failed: {count:,} ({cause}).")

    def _hits(self, probes: list[CodeProbe], clocks: Range) -> Iterator[Hit]:
        hits = self._index.scan(probes, clocks)
        return filter(self._routine, hits) if self._shares_addresses else hits

    def _routine(self, hit: Hit) -> Routine | None:
        """None if another library had the address then."""
        found = self._by_address[hit.address]
        if self._shares_addresses:
            loaded = self._debugger.recording.modules_at(hit.clock)
            found = [each for each in found if each.module in loaded]
        return next(iter(found), None)

    def _paged(self, hits: Iterator[Hit], page: Page) -> Listing[Call]:
        pager = Pager[Hit](page)
        pager.extend(hits)
        found = pager.listing()
        return Listing(found.count, found.skipped, list(map(self._call, found.items)))

    def _call(self, hit: Hit) -> Call:
        routine = self._routine(hit)
        assert routine is not None
        return Call(routine, hit.thread, hit.clock, hit.values[0] or 0, hit.address == routine.body)


def _is_split_off(site: Site) -> bool:
    """Whether it is only the rest of a function, whose first part gcc has inlined."""
    return site.entry - site.module.bias in _split_off_parts(site.module.copy)


@lru_cache(maxsize=64)
def _split_off_parts(path: Path) -> frozenset[int]:
    return frozenset(each.span.start for each in function_symbols(path) if ".part." in each.name)


def _at_body(routine: Routine, test: bytes) -> list[CodeProbe]:
    if routine.body == routine.entry:
        return [CodeProbe(routine.entry, test, (program(SLOT_AT_ENTRY),))]
    if routine.body in routine.jumps.values():
        return [
            CodeProbe(routine.entry),
            CodeProbe(routine.body, collect=(program(routine.slot_in_body), test)),
        ]
    return [CodeProbe(routine.body, test, (program(routine.slot_in_body),))]
