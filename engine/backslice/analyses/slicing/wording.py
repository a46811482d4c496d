"""The phrases that the console and the editors share."""

from collections.abc import Callable

from backslice.analyses.slicing.answers import Chain, Criterion, End, Slice

_ENDINGS = {
    End.CONSTANT: "is a constant",
    End.COMPUTED: "is computed there",
    End.INPUT: "is input",
    End.NEVER_WRITTEN: "was never written",
    End.ALLOCATED: "is the address of memory allocated there",
    End.OUTSIDE: "was written outside the recorded regions",
}
_CANCELLED = "Cancelled before the origin was found"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def subject(criterion: Criterion) -> str:
    is_expression = criterion.text and not (criterion.control or criterion.target)
    what = f"`{criterion.text}`" if is_expression else criterion.text
    where = criterion.place.short if criterion.place else f"clock {criterion.clock}"
    return f"{what} at {where}" if what else where


def exact_subject(criterion: Criterion) -> str:
    """For a result that stays on show, and so must say which execution of its line is meant."""
    if criterion.execution:
        return f"{subject(criterion)}#{criterion.execution}"
    is_unique = criterion.place is None or (criterion.text and criterion.control)
    return subject(criterion) + f", clock {criterion.clock}" * (not is_unique)


def title(number: int, found: Slice, name: Callable[[Criterion], str] = subject) -> str:
    notes = [
        found.kind.value,
        *(["partial"] if found.partial else []),
        *([f"without {', '.join(found.pruned)}"] if found.pruned else []),
        *([f"in {counted(len(found.regions), 'region')}"] if found.regions else []),
    ]
    return (
        f"Slice {number} of {name(found.criterion)} ({'; '.join(notes)}): "
        f"{counted(len(found.lines), 'line')} of {found.executed_lines:,} executed, "
        f"{counted(found.instance_count, 'instance')}"
    )


def ending(chain: Chain) -> str:
    value = "A part of the value" if chain.is_partial else "The value"
    origin = f"`{chain.origin_name}`, which" if chain.origin_name else "one that"
    if chain.changed_at:
        value += (
            f" is computed at {', '.join(each.short for each in chain.changed_at)} from {origin}"
        )
    elif chain.end is End.NEVER_WRITTEN and len(chain.hops) > 1:
        value += f" is copied from {origin}"
    said = f"{value} {_ENDINGS[chain.end]}" if chain.end in _ENDINGS else _CANCELLED
    if chain.changed_at and chain.end is End.COMPUTED:
        said = f"{value} is computed at the last line"
    return f"{said}{': ' if chain.detail else ''}{chain.detail}."
