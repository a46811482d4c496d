"""The questions that a backward walk answers."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Self

from backslice.analyses.slicing import chains, hop_names, results
from backslice.analyses.slicing.answers import (
    Branch,
    Chain,
    Criterion,
    Edge,
    End,
    Hop,
    Instance,
    Kind,
    Slice,
    Use,
)
from backslice.analyses.slicing.code_map import CodeMap, Line
from backslice.analyses.slicing.criteria import Criteria, thread_pc
from backslice.analyses.slicing.naming import Namer
from backslice.analyses.slicing.operands import divisor, index_scale, target_operand
from backslice.analyses.slicing.rules import Rules, following, only_control, only_copies
from backslice.analyses.slicing.sums import choose_term
from backslice.analyses.slicing.walk import Walk, Walked
from backslice.analyses.slicing.walker_protocol import W
from backslice.errors import BacksliceError, Cancelled
from backslice.index import Index
from backslice.model import Address, Range, Signal, ThreadId, Time
from backslice.program.ranges import holds
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.probe_protocol import Search
from backslice.replay.timeline.probes import CodeProbe, LineProbe, Step
from backslice.session.branch_state import Feature
from backslice.session.cursor import excursion, seek
from backslice.session.own_frames import own_frame
from backslice.symbols.descriptions import Frame, Place
from backslice.symbols.symbols import Symbols

if TYPE_CHECKING:
    from backslice.session import Debugger


Partial = Callable[[Callable[[], Slice]], None]
"""Told after each interval. Calling its argument gives the slice so far, which takes some work."""

HopsSoFar = Callable[[Callable[[], list[Hop]]], None]
"""Likewise for a chain. Its hops have no names yet."""


class Slicer(Feature):
    """Its methods may move the cursor, and put it back. `Timeline.interrupt` cancels them."""

    def __init__(self, index: Index, symbols: Symbols) -> None:
        self._index = index
        self._timeline = timeline = index.timeline
        self._symbols = symbols
        self._code_map = CodeMap(timeline.recording, symbols.code)
        self._criteria = Criteria(timeline, symbols)
        self._namer = Namer(timeline, symbols)
        self._first_line: Time | None = None

    @classmethod
    def of(cls, debugger: "Debugger") -> Self:
        """For `Debugger.state`."""
        return cls(debugger.index, debugger.symbols)

    @property
    def code_map(self) -> CodeMap:
        return self._code_map

    def expression(self, text: str, frame: Frame | None = None) -> Criterion:
        """An expression, a register (`$rax`) or memory (`ADDRESS,SIZE`), at the cursor."""
        return self._criteria.expression(text, frame)

    def line(self, thread: ThreadId | None = None, frame: Frame | None = None) -> Criterion:
        """Everything that the line which starts at the cursor uses."""
        thread = thread or self._timeline.current_thread
        frame = frame or own_frame(self._symbols, thread) or self._symbols.frame(thread)
        return self._criteria.line(frame)

    def crash(self, fault: Signal | None = None) -> Criterion:
        return self._criteria.crash(fault)

    def walk(self, criterion: Criterion, rules: Rules) -> Walked:
        return self._prepare(criterion, rules)[1].run()

    def text_of(self, place: Place | None) -> str:
        return self._namer.text_of(place)

    def place_of(self, line: int) -> Line:
        """Of a line's number in a walk's tables."""
        return self._code_map.line(line)

    def slice(
        self,
        criterion: Criterion,
        kind: Kind = Kind.FULL,
        *,
        regions: Sequence[Range] = (),
        pruned: Iterable[Use] = (),
        partial: Partial | None = None,
    ) -> Slice:
        """A slice that is cancelled has what was found by then, and is marked partial."""
        rules = replace(_rules(kind), pruned=tuple(pruned), regions=tuple(regions))
        criterion, walk = self._prepare(criterion, rules)
        is_point = criterion.since is None
        begun = criterion.control and is_point and self._is_within_its_line(criterion)

        def build(walked: Walked) -> Slice:
            found = results.build_slice(self._code_map, criterion, kind, walked, begun=begun)
            return replace(found, regions=rules.regions)

        def tell(walk: Walk) -> None:
            if partial:
                partial(lambda: replace(build(walk.so_far()), partial=True))

        return build(walk.run(tell))

    def _is_within_its_line(self, criterion: Criterion) -> bool:
        if criterion.place is None:
            return False
        with excursion(self._timeline):
            pc = thread_pc(self._timeline, criterion.clock, criterion.thread)
        return all(span.start != pc for span in self._symbols.code.line_ranges(criterion.place))

    def uses_of(self, found: Slice, name: str) -> list[Use]:
        """Where the slice reads a variable, a member or a register, for pruning."""
        if name.startswith("$"):
            return [use for use in found.uses if str(use.storage) == name]
        mentioned = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        is_it = re.compile(rf"{re.escape(name)}([.\[].*)?|.*(\.|->){re.escape(name)}(\[.*)?")
        with excursion(self._timeline):
            return [
                use
                for use in sorted(found.uses, key=lambda use: use.clock)
                if use.storage
                and mentioned.search(self._namer.text_of(use.place))
                and is_it.fullmatch(
                    self._namer.name(use.clock, use.thread, use.place, use.storage).variable
                )
            ]

    def instances(
        self, found: Slice, before: int | None = None, count: int = 100
    ) -> list[Instance]:
        """A page of the slice's instances, latest first."""
        limit = found.criterion.clock + 1 if before is None else before
        clocks = list(islice(found.marks.descending(limit), count))
        with excursion(self._timeline):
            page = [self._instance_at(found, clock) for clock in reversed(clocks)]
        return [each for each in reversed(page) if each]

    def neighbour(
        self, found: Slice, clock: Time, forward: bool, places: Collection[Place] | None = None
    ) -> Instance | None:
        """The slice's nearest instance beyond `clock`; with `places`, of one of those lines."""
        beyond = found.marks.after if forward else found.marks.before
        mark = beyond(clock)
        with excursion(self._timeline):
            while mark is not None:
                instance = self._instance_at(found, mark)
                if instance and (places is None or instance.place in places):
                    return instance
                mark = beyond(mark)
                if mark is not None and places is not None:
                    mark = self._next_run_of(found, places, mark, forward)
        return None

    def _next_run_of(
        self, found: Slice, places: Collection[Place], mark: Time, forward: bool
    ) -> Time | None:
        """The first mark from `mark` on that these lines can have. It saves visiting each."""
        timeline = self._timeline
        probes = [
            CodeProbe(Address(row.span.start))
            for place in places
            for code in self._symbols.code.line_code(place)
            for row in code.function.rows
            if any(holds(span, row.span.start) for span in code.ranges)
        ]
        seek(timeline, Time(max(mark - 1, 0) if forward else mark + 1))
        if forward:
            stop = timeline.forward(probes, until=found.criterion.clock)
        else:
            stop = timeline.backward(probes, until=found.marks.after(-1))
        timeline.driver.check_interrupt()
        if forward:
            return found.marks.after(max(stop.clock, mark) - 1)
        return found.marks.before(min(stop.clock, mark) + 1)

    def _instance_at(self, found: Slice, clock: Time) -> Instance | None:
        """Leaves the cursor at `clock`, which is one of the slice's marks."""
        seek(self._timeline, clock)
        if found.lines and (own := found.lines[0]).clock == clock:
            return Instance(own.place, own.function, clock, own.thread)
        line = self._code_map.line_at(self._timeline.registers().pc, clock)
        thread = self._timeline.current_thread
        if line is None and (frame := own_frame(self._symbols, thread)) and frame.place:
            return Instance(frame.place, frame.function or "", clock, thread)
        return Instance(line.place, line.function, clock, thread) if line else None

    def edges(
        self, clock: Time, thread: ThreadId | None = None, kind: Kind = Kind.FULL
    ) -> list[Edge]:
        """What the execution of a line that starts at `clock` depends on directly."""
        with excursion(self._timeline):
            seek(self._timeline, clock)
            criterion = self.line(thread)
        rules = replace(_rules(kind), flags=W.WALK_NEIGHBOURS)
        found = results.build_slice(self._code_map, criterion, kind, self._whole(criterion, rules))
        # Within a line, as at a crash, the part that has run is an instance of its own.
        parts = {edge.user for edge in found.edges}
        user = max(parts, key=lambda part: part.clock, default=None)
        edges = [
            replace(edge, user=user) for edge in found.edges if user and edge.source not in parts
        ]
        return self.named(sorted(edges, key=lambda edge: -edge.source.clock))

    def named(self, edges: Sequence[Edge]) -> list[Edge]:
        """The edges with their variables and values."""
        with excursion(self._timeline):
            in_order = sorted(edges, key=lambda edge: edge.use.clock)
            named = {
                edge: edge if edge.variable else self._namer.name_edge(edge) for edge in in_order
            }
        return results.distinct(map(named.__getitem__, edges), lambda edge: edge.variable)

    def with_names(self, found: Slice, most: int) -> Slice:
        """Names the edges of the nearest lines."""
        ranks = {(line.place, line.clock): rank for rank, line in enumerate(found.lines)}
        edges = sorted(
            found.edges, key=lambda edge: ranks.get((edge.user.place, edge.user.clock), len(ranks))
        )
        return replace(found, edges=(*self.named(edges[:most]), *edges[most:]))

    def chain(
        self,
        criterion: Criterion,
        *,
        through_arithmetic: bool = False,
        through_formulas: bool = False,
        named: bool = True,
        regions: Sequence[Range] = (),
        so_far: HopsSoFar | None = None,
    ) -> Chain:
        """Follows a value through its copies.

        `through_arithmetic` also follows a pointer's base through sums, and `through_formulas`
        goes on through each line that computes its result from a single value.
        """
        with excursion(self._timeline):
            criterion = self._value_of_target(criterion) if criterion.target else criterion
            criterion = replace(criterion, storage=criterion.storage[criterion.header_parts :])
            note = ""
            if criterion.control and len(criterion.storage) > 1:
                criterion, is_pointer, note = self._culprit(criterion)
                through_arithmetic &= is_pointer
            flags = W.WALK_CHAIN | through_arithmetic * W.WALK_ARITHMETIC
            flags |= through_formulas * W.WALK_FORMULAS
            rules = Rules(only_copies, flags=flags, inputs=False, regions=tuple(regions))
            criterion, walk = self._prepare(criterion, rules)
            if not criterion.storage:
                return Chain((chains.use_of(criterion),), End.CONSTANT, "known to the compiler")
            is_followed = through_arithmetic or (criterion.derived and len(criterion.storage) == 1)
            if criterion.computed and not is_followed:
                detail = "ask about one of its operands, or slice it"
                return Chain((chains.use_of(criterion),), End.COMPUTED, detail)

            def tell(walk: Walk) -> None:
                if so_far:
                    so_far(lambda: chains.hops_so_far(self._code_map, criterion, walk.so_far()))

            walked = walk.run(tell)
            walked.notes.append(note)
            chain = chains.build_chain(
                self._timeline, self._symbols, self._code_map, criterion, walked
            )
            return self.with_hop_names(criterion, chain) if named else chain

    def with_hop_names(self, criterion: Criterion, chain: Chain) -> Chain:
        with excursion(self._timeline), suppress(Cancelled):
            chain = hop_names.with_names(self._timeline, self._namer, criterion, chain)
        return chain

    def _culprit(self, crash: Criterion) -> tuple[Criterion, bool, str]:
        """The one operand to blame, whether it is a pointer, and a note on the choice."""
        timeline, thread, terms = self._timeline, crash.thread, crash.storage
        seek(timeline, crash.clock)
        if storage := divisor(timeline, thread):
            return replace(crash, storage=storage), False, ""
        scale = index_scale(timeline, thread)
        if scale is None or len(terms) != 2 or not all(each.in_register for each in terms):
            return crash, True, ""
        choice = choose_term(timeline.driver, crash.clock, thread, terms, blaming=True, scale=scale)
        return replace(crash, storage=(terms[choice.term],)), not choice.is_offset, choice.note

    def condition(self, clock: Time, thread: ThreadId) -> Branch | None:
        """The project's branch that let the instruction at `clock` run, perhaps in a caller."""
        rules = Rules(only_control, flags=W.WALK_TO_BRANCH, inputs=False)
        walked = self._whole(Criterion(clock, thread, control=True), rules)
        return next(iter(results.branches(self._code_map, walked)), None)

    def _whole(self, criterion: Criterion, rules: Rules) -> Walked:
        walked = self.walk(criterion, rules)
        if walked.cancelled:
            raise Cancelled
        return walked

    def _prepare(self, criterion: Criterion, rules: Rules) -> tuple[Criterion, Walk]:
        if not self._code_map.has_project():
            raise BacksliceError("The program has no debug information: rebuild it with `-g`.")
        with excursion(self._timeline):
            pc = thread_pc(self._timeline, criterion.clock, criterion.thread)
            if criterion.place is None and pc:
                if line := self._code_map.line_at(pc, criterion.clock):
                    criterion = replace(criterion, place=line.place, function=line.function)
                else:
                    criterion = self._criteria.placed_here(criterion)
        wants_loading = rules.inputs or rules.members or rules.flags & W.WALK_CHAIN
        first = self._timeline.recording.start if wants_loading else self.project_start()
        return criterion, Walk(self._index, self._code_map, criterion, pc, rules, first)

    def project_start(self) -> Time:
        """No line can join a slice before this, and loading a program is slow to trace."""
        driver, recording = self._timeline.driver, self._timeline.recording
        if self._first_line is None:
            probes = [LineProbe(self._symbols.code.project_ranges())]
            quiet = driver.quiet_until(probes, recording.start, recording.end)
            with closing(driver.reach(quiet, ladder=False)) as replay:
                hits = replay.run(min(quiet + LEG, recording.end), Search(probes, quiet, 1)).hits
            self._first_line = hits[0].clock if hits else quiet
            driver.checkpoints.pins[self._first_line] += 1
        if self._first_line not in driver.checkpoints.clocks():
            driver.checkpoints.add(driver.reach(self._first_line, ladder=False))
        return self._first_line

    def _value_of_target(self, criterion: Criterion) -> Criterion:
        seek(self._timeline, criterion.clock)
        stop = self._timeline.backward(step=Step(criterion.thread, any_instruction=True))
        storage = target_operand(self._timeline, criterion.thread)
        text = str(storage[0]) if storage else criterion.text
        return replace(criterion, clock=stop.clock, storage=storage, target=False, text=text)


def _rules(kind: Kind) -> Rules:
    return Rules(following(kind), start=1, text=2, inputs=False)
