"""The evaluations of conditions that a search tries, in the order in which it tries them."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from iced_x86 import ConditionCode

from backslice.analyses.altering.targets.finder import Targets
from backslice.analyses.altering.targets.target import Refusal, Target
from backslice.analyses.slicing.answers import Branch
from backslice.model import Address, ThreadId, Time
from backslice.program.assembly import LONGEST_INSTRUCTION, decode
from backslice.replay.sandbox import Divert
from backslice.replay.timeline.probes import CodeProbe
from backslice.session import Debugger
from backslice.symbols.descriptions import Place

_RARE = 64
"""A condition that was evaluated more often has no place in the order of the rarest."""
_AT_A_TIME = 64
_LINES_ABOVE = 4
_FIRST_WINDOW = 200_000
_LARGEST_WINDOW = 1_000_000


@dataclass(frozen=True)
class Candidate:
    target: Target
    clock: Time
    thread: ThreadId


class Candidates:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._owners: dict[int, Target | None] = {}
        self.refused: dict[Place, Refusal] = {}
        """The lines that made a decision which cannot be switched, in the order met."""

    def in_slice(self, jumps: Iterable[Branch]) -> Iterator[Candidate]:
        """Of the jumps within one evaluation, only the one that ended it stands for it."""
        for jump in jumps:
            self._debugger.timeline.driver.check_interrupt()
            target = self.owner(jump.address)
            if target and self._ends_evaluation(target, jump):
                yield Candidate(target, jump.clock, jump.thread)

    def rarest_first(self) -> Iterator[Candidate]:
        """A fault that had its chance only a few times is likelier to have gone unnoticed."""
        index, decisions = self._debugger.index, set(self._decisions())
        counts: Counter[int] = Counter()
        for edge in index.edges():
            counts[edge.last] += edge.times
        rare = [CodeProbe(each) for each in decisions if 0 < counts[each] <= _RARE]
        latest = {hit.address: hit.clock for hit in index.scan(rare, index.whole_run) if rare}
        ordered = sorted(latest, key=lambda address: (counts[address], -latest[address]))
        for start in range(0, len(ordered), _AT_A_TIME):
            owners = filter(None, map(self.owner, ordered[start : start + _AT_A_TIME]))
            targets = {probe: target for target in owners for probe in target.plan.probes}
            found: dict[Target, list[Candidate]] = {each: [] for each in targets.values()}
            for hit in index.scan(list(targets), index.whole_run) if targets else ():
                assert isinstance(hit.probe, CodeProbe)
                target = targets[hit.probe]
                found[target].append(Candidate(target, hit.clock, hit.thread))
            for evaluations in sorted(found.values(), key=len):
                yield from reversed(evaluations) if len(evaluations) <= _RARE else ()

    def latest_first(self) -> Iterator[Candidate]:
        timeline, recording = self._debugger.timeline, self._debugger.recording
        everywhere = [CodeProbe(address) for address in self._decisions()]
        end, size = recording.end, _FIRST_WINDOW
        while end > recording.start and everywhere:
            start = Time(max(end - size, recording.start))
            ran = {hit.address for hit in timeline.scan(everywhere, start, end)}
            owners = filter(None, map(self.owner, sorted(ran)))
            targets = {probe: target for target in owners for probe in target.plan.probes}
            hits = deque(timeline.scan(list(targets), start, end) if targets else ())
            while hits:
                hit = hits.pop()
                assert isinstance(hit.probe, CodeProbe)
                yield Candidate(targets[hit.probe], hit.clock, hit.thread)
            end, size = start, min(2 * size, _LARGEST_WINDOW)

    def _decisions(self) -> Iterator[Address]:
        code = self._debugger.symbols.code
        for module in self._debugger.recording.modules():
            for instruction in decode(module, code.project_ranges([module])):
                if instruction.condition_code != ConditionCode.NONE:
                    yield Address(instruction.ip)

    def owner(self, address: Address) -> Target | None:
        """The condition whose evaluation the instruction can end."""
        if address not in self._owners:
            debugger = self._debugger
            debugger.timeline.driver.check_interrupt()
            place = debugger.symbols.code.place_at(address)
            found = debugger.state(Targets).switchable(place) if place else []
            self._owners[address] = None
            for each in found:
                if isinstance(each, Target):
                    self._owners.update((probe.address, each) for probe in each.plan.probes)
                elif place:
                    self.refused[place] = each
            if place and not found:
                self._owners[address] = self._owner_above(address, place)
        return self._owners[address]

    def _owner_above(self, address: Address, place: Place) -> Target | None:
        """An optimiser may give a conditional move the line of its arm, or of a later use."""
        for line in range(max(place.line - _LINES_ABOVE, 1), place.line):
            for each in self._debugger.state(Targets).switchable(Place(place.file, line)):
                if isinstance(each, Target) and CodeProbe(address) in each.plan.probes:
                    return each
        return None

    def _ends_evaluation(self, target: Target, jump: Branch) -> bool:
        rules = [rule for rule in target.plan.rules[0] if isinstance(rule, Divert)]
        exits = [rule.target for rule in rules if rule.source == jump.address]
        if not exits:
            return True
        module = self._debugger.symbols.code.module_at(jump.address)
        assert module is not None
        instruction = next(decode(module, [(jump.address, jump.address + LONGEST_INSTRUCTION)]))
        return (instruction.near_branch_target if jump.taken else instruction.next_ip) in exits
