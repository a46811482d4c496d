"""One backward walk: feeds traces to the native walker, and answers its questions."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from backslice.analyses.slicing.answers import Criterion, InputBytes, Storage
from backslice.analyses.slicing.clocks import ClockSet
from backslice.analyses.slicing.code_map import CodeMap, Line
from backslice.analyses.slicing.leaps import Leaps
from backslice.analyses.slicing.rules import CodeClass, Rules, Step
from backslice.analyses.slicing.sums import choose_term
from backslice.analyses.slicing.tracing import (
    FIRST_STRETCH,
    FIRST_STRETCH_OF_CHAIN,
    Trace,
    TraceArea,
    trace_backward,
)
from backslice.analyses.slicing.walker_protocol import W, records, word
from backslice.errors import BacksliceError, Cancelled
from backslice.format.layout import C
from backslice.index import Index
from backslice.model import Range, ThreadId, Time
from backslice.record.channel import ToolGone
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline

_SAMPLING = {
    "sampled_instances": 2000,
    "most_watchers": 256,
    "most_edges": 64,
    "kept_branches": 50000,
}
"""A slice holds all its instances, but edges and branches only for as many as people can read."""

_SLICE_TABLES = (W.TABLE_EDGES, W.TABLE_BRANCHES, W.TABLE_USES, W.TABLE_OPERANDS)
_GRAPH_TABLES = (W.TABLE_NODES, W.TABLE_LINKS, W.TABLE_READERS)


@dataclass
class Walked:
    """What a walk has found so far."""

    reached: Time
    cancelled: bool = False
    state: dict[str, int] = field(default_factory=dict)
    """The walker's last WalkState."""
    tables: dict[int, bytes] = field(default_factory=lambda: defaultdict(bytes))
    starts: ClockSet = field(default_factory=ClockSet)
    members: ClockSet = field(default_factory=ClockSet)
    inputs: list[InputBytes] = field(default_factory=list)
    initial: list[InputBytes] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """On the choices that a chain has made. Some are empty."""


def storage_at(space: int, start: int, size: int) -> Storage:
    return Storage(start, size, in_register=space == W.IN_REGISTER)


class Walk:
    """`pc` is the instruction that the criterion's thread is about to run. The walk goes
    back no further than the clock `first`.
    """

    def __init__(
        self,
        index: Index,
        code_map: CodeMap,
        criterion: Criterion,
        pc: int,
        rules: Rules,
        first: int,
    ) -> None:
        self._index = index
        self._driver = index.timeline.driver
        self._recording = index.timeline.recording
        self._code_map = code_map
        self._criterion = criterion
        self._pc = pc
        self._rules = rules
        self._first = max([first, *(region.start for region in rules.regions[:1])])
        self._found = Walked(criterion.clock)
        self._trace: Trace | None = None
        self._walker: Replay
        self._unsown = [] if rules.flags & W.WALK_CHAIN else list(criterion.earlier)

    def run(self, on_interval: Callable[["Walk"], None] | None = None) -> Walked:
        """A cancelled walk returns what it has."""
        try:
            with ExitStack() as resources:
                area = resources.enter_context(closing(TraceArea(self._criterion.clock)))
                origin = self._driver.copy_before(self._recording.start)
                self._walker = resources.enter_context(closing(origin))
                area.share_with(self._walker)
                self._set_rules()
                try:
                    self._sow()
                    self._walk_intervals(area, on_interval)
                except Cancelled:
                    self._found.cancelled = True
                return self._finish()
        except ToolGone:
            raise BacksliceError(
                "A replay process died while slicing. If the machine is short of memory, limit "
                "the slice with `record on`. Valgrind said: "
                f"{self._driver.replays.last_words() or 'nothing'}"
            ) from None

    def so_far(self) -> Walked:
        """With only the lines."""
        for table in (W.TABLE_LINES, W.TABLE_INSTANCES):
            self._found.tables[table] = self._table(table)
        return self._found

    def _table(self, table: int) -> bytes:
        return self._walker.ask(W.REQUEST_WALK_TABLE, word(table))

    def _set_rules(self) -> None:
        criterion, rules = self._criterion, self._rules
        forced = criterion.place if criterion.since is not None else None
        constants = self._code_map.constants(criterion.clock)
        header = W["WalkRules"].pack(
            flags=rules.flags | rules.inputs * W.WALK_INPUTS | rules.members * W.WALK_MEMBERS,
            clock=criterion.clock,
            labels=rules.start,
            text_labels=rules.text or rules.start,
            forced_thread=criterion.thread,
            forced_line=self._code_map.number_of(Line(forced, criterion.function)) if forced else 0,
            forced_since=criterion.since or 0,
            forced_slot=criterion.cfa - 8 if criterion.cfa else 0,
            constant_count=len(constants),
            pruned_count=len(rules.pruned),
            **_SAMPLING,
        )
        spans = (C["Span"].pack(address=start, size=end - start) for start, end in constants)
        pruned = (
            W["Pruned"].pack(pc=use.address, space=_space(storage), start=storage.start)
            for use in rules.pruned
            for storage in [use.storage or Storage(0, 0)]
        )
        self._walker.ask(W.REQUEST_WALK_RULES, b"".join([header, rules.table(), *spans, *pruned]))
        if rules.contracts:
            self._walker.ask(W.REQUEST_WALK_CONTRACTS, rules.contracts)

    def _sow(self) -> None:
        self._add_sites(self._pc, self._criterion.clock)
        self._walker.ask(W.REQUEST_WALK_SEED, b"".join(self._seeds(self._criterion)))

    def _sow_earlier(self, clock: Time) -> None:
        """Those parts of the criterion that the walk has come to."""
        for part in [each for each in self._unsown if each.clock >= clock]:
            self._unsown.remove(part)
            self._walker.ask(W.REQUEST_WALK_SEED, b"".join(self._seeds(part)))

    def _seeds(self, criterion: Criterion) -> Iterator[bytes]:
        rules = self._rules

        def seed(space: int, start: int, size: int, labels: int, step: Step) -> bytes:
            return W["Seed"].pack(
                thread=criterion.thread,
                space=space,
                start=start,
                size=size,
                labels=labels,
                step=step,
            )

        def after(step: Step) -> int:
            return rules.follow(CodeClass.PROJECT, step, rules.start)

        control = after(Step.CONTROL) if criterion.control else 0
        if criterion is self._criterion:
            yield seed(W.IN_CONTROL, self._pc, 0, control, Step.CONTROL)
        if criterion.target:
            yield seed(W.IN_TARGET, 0, 0, rules.start, Step.COPY)
        for storage in criterion.storage:
            yield seed(_space(storage), storage.start, storage.size, rules.start, Step.COPY)
        for storage in criterion.addressing if after(Step.ADDRESS) else ():
            labels = after(Step.ADDRESS)
            yield seed(_space(storage), storage.start, storage.size, labels, Step.ADDRESS)

    def _add_sites(self, address: int, clock: int) -> None:
        self._walker.ask(
            W.REQUEST_WALK_SITES, self._code_map.sites(address, Time(clock), self._rules)
        )

    def _walk_intervals(self, area: TraceArea, notify: Callable[["Walk"], None] | None) -> None:
        regions, last = self._rules.regions, self._criterion.clock
        remaps = self._recording.module_changes() if self._code_map.reuses_addresses() else []
        cuts = [self._driver.loaded or 0, *remaps, *(edge for each in regions for edge in each)]
        cuts += (each.clock for each in self._unsown)
        is_short = self._rules.flags & (W.WALK_CHAIN | W.WALK_TO_BRANCH)
        stretch = FIRST_STRETCH_OF_CHAIN if is_short else FIRST_STRETCH
        span = Range(self._first, last)
        with closing(self._traces(area, span, cuts, stretch)) as traces:
            for trace in traces:
                if trace.last_clock in remaps:
                    self._walker.ask(W.REQUEST_WALK_SITES)
                self._gather()
                muted = bool(regions) and not any(
                    start <= trace.first_clock < end for start, end in regions
                )
                self._sow_earlier(trace.last_clock)
                interval = W["Interval"].pack(**vars(trace), muted=muted)
                self._walker.ask(W.REQUEST_WALK_LOAD, interval)
                self._trace = trace
                if self._walk_interval():
                    return
                if notify and trace.first_clock > self._first:
                    notify(self)

    def _traces(
        self, area: TraceArea, span: Range, cuts: list[int], stretch: int
    ) -> Generator[Trace]:
        """Each is walked before the next is asked for. A chain leaps over some."""
        leaps = Leaps(self._index, span.start) if self._rules.flags & W.WALK_CHAIN else None
        while span.end > span.start:
            with closing(trace_backward(self._driver, area, span, cuts, stretch)) as traces:
                for trace in traces:
                    yield trace
                    landing = leaps.landing(self._walker, trace.first_clock) if leaps else None
                    if landing is not None:
                        break
                else:
                    return
            self._walker.ask(W.REQUEST_WALK_LEAP)
            if self._code_map.reuses_addresses():
                self._walker.ask(W.REQUEST_WALK_SITES)
            self._found.reached, span = Time(landing), Range(span.start, landing)

    def _walk_interval(self) -> bool:
        """Returns whether the whole walk is over."""
        last = self._criterion.clock
        while True:
            self._driver.check_interrupt()
            state = self._found.state = W["WalkState"].unpack(self._walker.ask(W.REQUEST_WALK))
            self._found.reached = Time(state["clock"])
            if state["status"] == W.WALK_NEEDS_SITE:
                self._add_sites(state["pc"], state["clock"] - 1)
            elif state["status"] == W.WALK_NEEDS_BASE:
                self._walker.ask(W.REQUEST_WALK_BASE, word(self._choose_base(state)))
            elif state["status"] == W.WALK_MORE:
                self._driver.report_progress(last - state["clock"], last - self._first)
            elif state["status"] != W.WALK_DONE or not self._unsown:
                return state["status"] == W.WALK_DONE
            elif self._trace and state["clock"] <= self._trace.first_clock:
                return False

    def _choose_base(self, state: dict[str, int]) -> int:
        terms = (
            storage_at(state["space"], state["start"], 8),
            storage_at(state["other_space"], state["other_start"], 8),
        )
        clock, thread = Time(state["clock"]), ThreadId(state["thread"])
        choice = choose_term(self._driver, clock, thread, terms, blaming=self._criterion.control)
        self._found.notes.append(choice.note)
        return choice.term | choice.is_offset * W.TERM_IS_OFFSET

    def _gather(self) -> None:
        """Takes what the walker has noted of the interval that it was in."""
        found, trace = self._found, self._trace
        found.inputs += self._inputs()
        if trace is None or self._rules.flags & W.WALK_CHAIN:
            return
        found.starts.singles.update(array("Q", self._table(W.TABLE_LATE_STARTS)))
        found.starts.add_bitmap(trace.first_clock, trace.last_clock, self._table(W.TABLE_STARTS))
        found.members.add_bitmap(trace.first_clock, trace.last_clock, self._table(W.TABLE_MEMBERS))

    def _inputs(self) -> list[InputBytes]:
        return [
            InputBytes(Time(clock), ThreadId(thread), Range(start, end), labels)
            for clock, thread, start, end, labels in records(
                "InputRecord", self._table(W.TABLE_INPUTS)
            )
        ]

    def _finish(self) -> Walked:
        found = self._found
        found.inputs += self._inputs()
        at_start = found.reached == self._recording.start and not found.cancelled
        self._walker.ask(W.REQUEST_WALK_FINISH, word(at_start))
        found.initial = self._inputs()
        self._gather()
        for table in _GRAPH_TABLES if self._rules.flags & W.WALK_GRAPH else _SLICE_TABLES:
            found.tables[table] = self._table(table)
        return self.so_far()


def read_storage(state: Replay | Timeline, thread: ThreadId, storage: Storage) -> bytes:
    if not storage.in_register:
        return state.read_memory(storage.start, storage.size)
    registers, start = state.registers(thread), storage.start
    if storage.is_x87:
        return registers.st(start // 8 - C.REG_X87)
    return registers.image[start : start + storage.size]


def _space(storage: Storage) -> int:
    return W.IN_REGISTER if storage.in_register else W.IN_MEMORY
