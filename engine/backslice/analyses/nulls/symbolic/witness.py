"""A path that was found, and what must still be doubted about it."""

from dataclasses import dataclass
from itertools import combinations, takewhile

from backslice.analyses.nulls.symbolic.facts import ZERO
from backslice.analyses.nulls.symbolic.path_state import Path, Step, Trail


@dataclass(frozen=True)
class Witness:
    flow: tuple[Step, ...]
    """From the origin to the use."""
    conditions: tuple[Step, ...]
    rests_on_arguments: bool
    """Those of the function in which it starts."""
    rests_on_memory: bool
    """As the caller of that function left it."""


def listed(trail: Trail | None) -> tuple[Step, ...]:
    steps = []
    while trail:
        steps.append(trail.last)
        trail = trail.earlier
    return tuple(reversed(steps))


def _call_that_makes(origin: Step, use: Step) -> int | None:
    """When the call began that returned or stored the null, unless it is still running."""
    pairs = zip(origin.call_times, use.call_times, strict=False)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return origin.call_times[shared] if shared < len(origin.call_times) else None


def may_break_invariant(path: Path, flow: tuple[Step, ...]) -> bool:
    origin = flow[0]
    return (
        origin.callers in path.breaks_invariant and _call_that_makes(origin, flow[-1]) is not None
    )


def needs_unnamed_tag(path: Path, stored: int) -> bool:
    """Some bits of a stored tag say what it is, and it is none of the values with those bits."""
    for term, ((bits, top), *more) in path.facts.items():
        if term.operator == "and" and term.symbols & stored and bits == top and not more:
            tag, mask = term.operands
            excluded = (high + 1 for _, high in path.facts.get(tag, ())[:-1])
            if isinstance(mask, int) and bits and any(each & mask == bits for each in excluded):
                return True
    return False


def witness_of(path: Path, flow: tuple[Step, ...], is_from_library: bool) -> Witness:
    """What a path assumes before the call that makes the null only says that the line can run."""
    origin, use = flow[0], flow[-1]
    start = origin.time if (call := _call_that_makes(origin, use)) is None else call
    on_arguments = path.last_on_arguments >= (start if is_from_library else 0)
    return Witness(flow, listed(path.conditions), on_arguments, path.last_on_memory >= start)


def joins_objects(path: Path) -> bool:
    """Whether the path takes two pointers to be equal, and yet their memory to differ."""
    for term, domain in path.facts.items():
        if term.operator == "eq" and domain != ZERO:
            roots = [each.root for each in term.operands if not isinstance(each, int)]
            for first, second in combinations(dict.fromkeys(roots), 2):
                if any(each.is_object and each.serial for each in (first, second)):
                    return True
                offsets = [{at for _, at in path.memory.get(each, ())} for each in (first, second)]
                if offsets[0] & offsets[1]:
                    return True
    return False
