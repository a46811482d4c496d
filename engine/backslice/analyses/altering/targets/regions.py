"""The code that evaluates a condition, from its first jump to its two exits."""

from collections.abc import Sequence
from dataclasses import dataclass

from backslice.analyses.altering.targets.edges import edge_probe
from backslice.analyses.altering.targets.listing import Listing, Op
from backslice.analyses.altering.targets.target import Plan, Refusal
from backslice.model import Address
from backslice.replay.sandbox import Divert, Invert, Rule
from backslice.replay.timeline.probes import CodeProbe

TANGLED = "its jumps cannot be told from those of the code around it"


@dataclass(frozen=True)
class Region:
    first: Op
    ops: frozenset[Op]
    exits: tuple[tuple[Op, Address], ...]
    """Every edge that leaves it."""

    @property
    def deciding(self) -> list[Op]:
        """The jumps that can end the evaluation: one for each operand that is tested."""
        return [op for op in dict.fromkeys(op for op, _ in self.exits) if not op.tests_parity]


def region_of(listing: Listing, decisions: Sequence[Op]) -> Region:
    """All that lies on the ways from the first of `decisions` to the others."""
    for first in decisions:
        others = [op for op in decisions if op is not first]
        leading = listing.before(others, avoid=first) | set(others)
        inside = listing.after([first], avoid=first) & leading
        is_only_way_in = all(
            each is first or each in inside or each.is_padding
            for op in inside
            for each in listing.preceding(op)
        )
        if inside.issuperset(others) and is_only_way_in:
            ops = sorted(inside | {first}, key=lambda op: op.address)
            exits = (
                (op, each)
                for op in ops
                for each in op.successors
                if listing.ops.get(each) not in inside
            )
            return Region(first, frozenset(ops), tuple(exits))
    raise Refusal(TANGLED)


def swap_exits(listing: Listing, region: Region) -> Plan:
    ends = list(dict.fromkeys(listing.destination(target) for _, target in region.exits))
    if len(ends) == 1:
        raise Refusal("both of its outcomes lead to the same code")
    if len(ends) != 2 or not all(op.is_branch for op, _ in region.exits):
        raise Refusal(TANGLED)
    rules: list[Rule] = []
    probes = []
    for op in dict.fromkeys(op for op, _ in region.exits):
        targets = [target for source, target in region.exits if source is op]
        if len({listing.destination(target) for target in targets}) == 2:
            rules.append(Invert(op.address))
            probes.append(CodeProbe(op.address))
            continue
        for target in dict.fromkeys(targets):
            other = ends[1 - ends.index(listing.destination(target))]
            rules.append(Divert(op.address, target, other))
            probes.append(edge_probe(op, target))
    return Plan((tuple(rules),), tuple(probes))


def invert_each(ops: Sequence[Op]) -> Plan:
    """For instructions that all run, in this order, at each evaluation."""
    return Plan(tuple((Invert(op.address),) for op in ops), (CodeProbe(ops[0].address),))
