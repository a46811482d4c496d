"""The alterations that each instruction of a run allows, and how likely each is to be a mend."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from iced_x86 import ConditionCode, Encoder, Instruction, Register
from msgspec.structs import replace

from backslice.analyses.explain import edits
from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.code import Code, Function, Variable, stores
from backslice.analyses.explain.edits import Change, Edit, Rewrite
from backslice.analyses.slicing.code_map import Line
from backslice.model import Time
from backslice.program.assembly import assemble, jump_to
from backslice.replay.sandbox import Alteration, Invert, Jump, Redirect, SetMemory

ODDS = {
    Edit.SWITCH: 1.0,
    Edit.BOUND: 1.0,
    Edit.NEGATE: 1.0,
    Edit.JOIN: 0.5,
    Edit.SIGN: 0.3,
    Edit.CONSTANT: 0.6,
    Edit.OPERATOR: 0.8,
    Edit.VARIABLE: 0.3,
    Edit.FORCE: 0.3,
    Edit.OFFSET: 0.08,
    Edit.DROP: 0.15,
    Edit.ADDITION: 0.04,
    Edit.RETURN: 0.1,
    Edit.SKIP: 0.05,
}
"""That an edit is the mend, if its instruction is at fault."""

_NOP = b"\x90"
_MOST_SWITCHES = 48
_MOST_ADDED_VARIABLES = 8
_LEAST_BLAME = 0.01
_DETOURS_PER_TRIAL = 200
"""So many arrivals at a detour take as long as a short run."""

Plan = tuple[Time, Sequence[Alteration]]


@dataclass(eq=False, slots=True)
class Experiment:
    alterations: tuple[Alteration, ...]
    """They count arrivals from `tally.since`."""
    edit: Edit
    tally: Tally
    odds: float
    change: Change = None
    number: int = 0
    """Of the execution that it alters, if that is only one."""
    clock: Time | None = None
    """Of that execution, once it is known."""
    worth: float = field(init=False)
    """Its odds, for the time that it takes in the sieve."""

    def __post_init__(self) -> None:
        last, stops = self.alterations[-1], 0
        if isinstance(last, Redirect):
            stops = last.skip if last.count else self.tally.total
        self.worth = self.odds / (1 + stops / _DETOURS_PER_TRIAL)

    @property
    def plan(self) -> Plan:
        return self.tally.since, self.alterations

    @property
    def latest_plan(self) -> Plan:
        """The same, from as late a clock as it allows."""
        *patches, redirect = self.alterations
        if self.clock is None or not isinstance(redirect, Redirect):
            return self.plan
        return self.clock, [*patches, replace(redirect, skip=0)]


class Planner:
    def __init__(self, code: Code, is_plain: Callable[[Tally], bool]) -> None:
        """Only unoptimised code `is_plain` enough for an instruction's edit to be a line's."""
        self._code, self._is_plain = code, is_plain
        self._line_starts: dict[Line, int] = {}
        self._blames: dict[object, float] = defaultdict(float)
        self._suspect_variables: dict[Function, list[tuple[float, Variable]]] = {}
        self._planned: set[int] = set()

    def learn(self, tallies: Iterable[Tally]) -> None:
        for each in tallies:
            start = self._line_starts.get(each.line, each.address)
            self._line_starts[each.line] = min(start, each.address)
            if each.blame > _LEAST_BLAME:
                function = self._code.function_around(each.address)
                if variable := function.variables.get(each.address):
                    key = _across_functions(variable, function)
                    self._blames[key] = max(self._blames[key], each.blame)

    def experiments(self, tally: Tally) -> Iterator[Experiment]:
        """What is the same for both ways of a jump comes only with the first of its tallies."""
        is_first_way = tally.address not in self._planned
        self._planned.add(tally.address)
        function, decoded = self._code.function_around(tally.address), self._code.at(tally.address)
        if decoded.condition_code != ConditionCode.NONE:
            yield from _once(tally, Edit.SWITCH, (), Invert(tally.address), is_first_way)
        if not self._is_plain(tally):
            return
        found = list(edits.rewrites(decoded, function)) if is_first_way else []
        if decoded.is_jcc_short_or_near and 1 < tally.count < tally.total:
            found.append(edits.forced(decoded, tally.taken))
        if stores(decoded) and tally.count > 1:
            yield from _once(tally, Edit.SKIP, (), Jump(tally.address, decoded.next_ip))
        if self._line_starts.get(tally.line) == tally.address and is_first_way:
            found += self._additions(function, decoded)
            for each in edits.returns(function):
                if patch := _in_cave(each.instructions, function):
                    rule = Jump(tally.address, patch.address)
                    yield from _once(tally, each.edit, (patch,), rule, False, each)
        for each in found:
            if alterations := _throughout(each, decoded, function):
                odds = ODDS[each.edit] * each.odds
                yield Experiment(alterations, each.edit, tally, odds, each.change)

    def _additions(self, function: Function, first: Instruction) -> Iterator[Rewrite]:
        """To the variables of the function whose values are most to blame."""
        if function not in self._suspect_variables:
            weighed = [
                (self._blames.get(_across_functions(each, function), 0), each)
                for each in dict.fromkeys(function.variables.values())
            ]
            weighed.sort(key=lambda pair: -pair[0])
            self._suspect_variables[function] = weighed[:_MOST_ADDED_VARIABLES]
        for blame, variable in self._suspect_variables[function]:
            for each in edits.additions(variable, first, function) if blame else ():
                yield each._replace(odds=each.odds * blame)


def _across_functions(variable: Variable, function: Function) -> object:
    """Fields at the same offset are taken to be the same."""
    return variable[:3], function.start if variable.base == Register.RBP else None


def _once(
    tally: Tally,
    edit: Edit,
    patches: tuple[SetMemory, ...],
    rule: Invert | Jump,
    tries_all: bool = False,
    rewrite: Rewrite | None = None,
) -> Iterator[Experiment]:
    """At the executions with most blame, and then at the others."""
    kept = tally.executions[: None if edit is Edit.SWITCH else 2]
    chosen: dict[int, tuple[float, Time | None]] = {
        each.number: (max(each.blame / (tally.blame or 1), 0.2) / (1 + rank), each.clock)
        for rank, each in enumerate(kept)
    }
    for number in range(min(tally.total, _MOST_SWITCHES)) if tries_all else ():
        chosen.setdefault(number, (0.5 / tally.total, None if number else tally.since))
    for number, (share, clock) in chosen.items():
        odds = ODDS[edit] * share * (rewrite.odds if rewrite else 1)
        alterations: tuple[Alteration, ...] = (*patches, Redirect((rule,), skip=number))
        change = rewrite.change if rewrite else None
        yield Experiment(alterations, edit, tally, odds, change, number, clock)


def _throughout(
    rewrite: Rewrite, decoded: Instruction, function: Function
) -> tuple[Alteration, ...]:
    """In place if it fits there, or else by a detour. Nothing if it cannot be encoded."""
    if len(rewrite.instructions) <= 1:
        encoder = Encoder(64)
        try:
            if (
                sum(encoder.encode(each, decoded.ip) for each in rewrite.instructions)
                <= decoded.len
            ):
                return (SetMemory(decoded.ip, encoder.take_buffer().ljust(decoded.len, _NOP)),)
        except ValueError:
            pass
    patch = _in_cave([*rewrite.instructions, jump_to(decoded.next_ip)], function)
    return (patch, Redirect((Jump(decoded.ip, patch.address),), count=None)) if patch else ()


def _in_cave(instructions: Sequence[Instruction], function: Function) -> SetMemory | None:
    start, end = function.cave
    code = assemble(instructions, start)
    return SetMemory(start, code) if code and len(code) <= end - start else None
