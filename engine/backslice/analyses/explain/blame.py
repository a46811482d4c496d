"""Weighs each instruction's part in what went wrong, and in what went right, in one backward walk.

Blame spreads from the symptom to all that it depends on, and trust from the output that is right.
Both fade along the way. After Zhang, Gupta and Gupta, "Pruning Dynamic Slices with Confidence".
"""

import re
import struct
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial

from backslice.analyses.explain.blame_protocol import B, Link, bits_of
from backslice.analyses.explain.hints import Hints
from backslice.analyses.explain.stakes import Stake
from backslice.analyses.slicing.answers import Kind
from backslice.analyses.slicing.code_map import CodeMap, Line
from backslice.analyses.slicing.rules import CodeClass, Rules, following
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.tracing import TraceArea, trace_backward
from backslice.analyses.slicing.walker_protocol import W
from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.model import Address, Module, Range, Time
from backslice.program.ranges import holds
from backslice.record.channel import ToolGone
from backslice.replay.timeline.replay import Replay
from backslice.session import Debugger
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Place

SHARES = {
    Link.COPY: (1.0, 1.0),
    Link.OFFSET: (0.95, 0.95),
    Link.COMPUTE: (0.95, 0.9),
    Link.TABLE: (0.95, 0.9),
    Link.EQUAL: (0.95, 0.8),
    Link.DECISION: (0.95, 0.3),
    Link.LOAD: (0.8, 0.9),
    Link.STORE: (0.6, 0.8),
    Link.CALL: (1.0, 0.95),
    Link.CONTROL: (0.8, 0.9),
    Link.SKIPPED_LOCAL: (0.5, 0.0),
    Link.SKIPPED_FIELD: (0.1, 0.0),
}
"""How much of a result's blame, and of its trust, each link passes on."""

LIBRARY_SHARES = {
    **{link: (1.0, trust) for link, (_, trust) in SHARES.items()},
    Link.DECISION: (1.0, 0.5),
    Link.LOAD: (0.95, 0.9),
    Link.STORE: (0.4, 0.8),
    Link.CONTROL: (0.95, 0.8),
}
"""A library is taken to be right, so blame passes through it nearly whole."""

_BRACES = re.compile(rb"\s*[{}][\s{};]*(/[/*].*)?")
_FIRST_STRETCH = 1 << 22
_RULES = Rules(following(Kind.FULL))
_TALLY = struct.Struct("<6Q" + "f4x" * 5 + "4Q" + "6Q6Q" + "f4x" * 6)


@dataclass(frozen=True, slots=True)
class Execution:
    clock: Time
    number: int
    """From 0, among all of its instruction's since `Tally.since`."""
    blame: float


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """All executions of one instruction; of a conditional jump, those that went one way."""

    address: Address
    line: Line
    taken: bool
    count: int
    first: Time
    last: Time
    total: int
    since: Time
    """The count and the first clock, whichever way it went."""
    blame: float
    """Of the execution that has most."""
    echo: float
    trust_sum: float
    beside: float
    """The blame of the object that it accessed, for how that was read later."""
    passed: float
    """The most blame that came from another line."""
    user: Line | None
    """That line. None for the symptom itself."""
    link: Link
    beside_clock: Time
    beside_user: Line | None
    executions: tuple[Execution, ...]
    """A few with the most blame."""


def encode_factors() -> bytes:
    shares = dict.fromkeys(CodeClass, LIBRARY_SHARES) | {CodeClass.PROJECT: SHARES}
    shares[CodeClass.SUMMARISED] = {link: SHARES[link] for link in Link if link <= Link.COMPUTE}
    return b"".join(
        B["Factors"].pack(blame=bits_of(blame), trust=bits_of(trust))
        for code in CodeClass
        for link in Link
        for blame, trust in [shares[code].get(link, (0.0, 0.0))]
    )


def decode_tallies(data: bytes, code_map: CodeMap) -> Iterator[Tally]:
    def line(number: int) -> Line | None:
        return code_map.line(number) if number else None

    rows = list(_TALLY.iter_unpack(data))
    ways: dict[int, tuple[int, Time]] = {}
    for pc, _, _, count, first, *_ in rows:
        total, since = ways.get(pc, (0, first))
        ways[pc] = total + count, min(since, first)
    for row in rows:
        pc, number, taken, count, first, last, blame, echo, trust, beside, passed = row[:11]
        user, link, beside_clock, beside_user = row[11:15]
        kept = min(count, B.KEPT_INSTANCES)
        numbers = (ways[pc][0] - 1 - later for later in row[21:27])
        yield Tally(
            *(pc, code_map.line(number), bool(taken), count, first, last, *ways[pc]),
            *(blame, echo, trust, beside, passed),
            *(line(user), Link(link), beside_clock, line(beside_user)),
            tuple(map(Execution, row[15 : 15 + kept], numbers, row[27:])),
        )


class Weigher:
    """Keeps what it has read of the code for later walks."""

    def __init__(self, debugger: Debugger) -> None:
        self._driver, self._recording = debugger.timeline.driver, debugger.recording
        self._slicer = debugger.state(Slicer.of)
        self._code_map = self._slicer.code_map
        self._readers: dict[Module, Hints] = {}
        self._hints: dict[bytes, bytes] = {}
        self._prologues: set[int] = set()
        self._lines_of = cache(partial(source_lines, debugger.symbols.code))
        self._is_brace = cache(self._has_only_braces)
        self.reached = self._recording.end
        """How far back the last walk has come."""

    def walk(
        self, stakes: Sequence[Stake], deadline: float, since: int = 0
    ) -> Generator[list[Tally]]:
        """The tallies so far, each time that the walk has come twice as far, and at its end.

        It ends at the clock `since`, or soon after the `deadline` of `time.monotonic`.
        """
        stakes = [each for each in stakes if each.clock <= self._recording.end]
        first = max(self._slicer.project_start(), since)
        last = max((each.clock for each in stakes), default=Time(first))
        remaps = self._recording.module_changes() if self._code_map.reuses_addresses() else []
        try:
            with ExitStack() as resources:
                area = resources.enter_context(closing(TraceArea(last)))
                origin = self._driver.copy_before(self._recording.start)
                walker = resources.enter_context(closing(origin))
                area.share_with(walker)
                self._prepare(walker, stakes, last)
                traces = trace_backward(
                    self._driver, area, Range(first, last), remaps, _FIRST_STRETCH
                )
                told = 0
                for trace in resources.enter_context(closing(traces)):
                    if trace.last_clock in remaps:
                        walker.ask(B.REQUEST_BLAME_SITES)
                    walker.ask(B.REQUEST_BLAME_LOAD, W["Interval"].pack(**vars(trace)))
                    self._walk_interval(walker, Range(first, last))
                    self.reached = trace.first_clock
                    is_over = self.reached <= first or time.monotonic() > deadline
                    if is_over or last - self.reached >= 2 * told:
                        told = last - self.reached
                        yield self._tallies(walker)
                    if is_over:
                        return
        except ToolGone:
            raise BacksliceError(
                "A replay process died while weighing the run: free some memory, and try again."
            ) from None

    def _tallies(self, walker: Replay) -> list[Tally]:
        """A function's head, and a line that is only a brace, do nothing that could be wrong."""
        found = decode_tallies(walker.ask(B.REQUEST_BLAME_TALLIES), self._code_map)
        return [
            each
            for each in found
            if each.address not in self._prologues and not self._is_brace(each.line.place)
        ]

    def _has_only_braces(self, place: Place) -> bool:
        lines = self._lines_of(place.file) or []
        return any(map(_BRACES.fullmatch, lines[place.line - 1 : place.line]))

    def _prepare(self, walker: Replay, stakes: Sequence[Stake], last: Time) -> None:
        spans = self._code_map.constants(last)
        constants = (C["Span"].pack(address=start, size=end - start) for start, end in spans)
        walker.ask(B.REQUEST_BLAME_RULES, b"".join([encode_factors(), *constants]))
        in_order = sorted(stakes, key=lambda stake: stake.clock)
        walker.ask(B.REQUEST_BLAME_STAKES, b"".join(map(Stake.encode, in_order)))

    def _walk_interval(self, walker: Replay, span: Range) -> None:
        while True:
            self._driver.check_interrupt()
            status, clock, pc = B["BlameState"].words(walker.ask(B.REQUEST_BLAME_WALK))
            if status == W.WALK_INTERVAL_DONE:
                return
            if status == W.WALK_NEEDS_SITE:
                self._describe(walker, pc, Time(clock - 1))
            else:
                self._driver.report_progress(span.end - clock, span.end - span.start)

    def _describe(self, walker: Replay, pc: int, clock: Time) -> None:
        sites = self._code_map.sites(pc, clock, _RULES)
        walker.ask(B.REQUEST_BLAME_SITES, sites)
        entry = W["Site"].unpack(sites)
        if entry["code_class"] == CodeClass.PROJECT:
            if sites not in self._hints:
                if entry["flags"] & W.SITE_FRAME_POINTER:
                    self._prologues.update(range(entry["start"], entry["end"]))
                module = next(m for m in self._recording.modules_at(clock) if holds(m.span, pc))
                reader = self._readers.setdefault(module, Hints(module))
                self._hints[sites] = b"".join(reader.of_function(sites))
            walker.ask(B.REQUEST_BLAME_HINTS, self._hints[sites])
