"""The `why` command, which follows a value to its origin."""

from msgspec.structs import asdict

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Chain, Criterion, End
from backslice.commands import CommandLine, Group, Result, Row, Status, command
from backslice.commands.common.features import slices_of
from backslice.commands.common.questions import Question
from backslice.commands.views.slice_findings import show_chains
from backslice.commands.views.slice_records import ValueChain, value_chain
from backslice.commands.views.slice_text import chain_rows
from backslice.commands.views.symptoms import FailureRecord
from backslice.commands.views.text import BOLD
from backslice.errors import BacksliceError
from backslice.session import Debugger

_MOST_CHAINS = 3


class Answer(ValueChain):
    symptom: FailureRecord | None = None
    """What was asked about, if that was no expression."""
    others: tuple[ValueChain, ...] = ()
    """The chains of the symptom's other values, such as the other side of a comparison."""


@command(
    "why", Group.ASKING, command_line=CommandLine("Following", needs_cursor=Question.needs_cursor)
)
def why(debugger: Debugger, question: Question) -> Result[Answer]:
    """Follow a value back through its copies to where it began.

    Without EXPR, at the end of the run: the values behind its failure, such as the bad pointer, or
    what a failed assertion or test compared.
    """
    symptom, rows = question.meant_symptom(debugger), list[Row]()
    if symptom is None and not question.expression:
        raise BacksliceError("Say which value to follow: `why EXPR`.")
    values = symptom.values[:_MOST_CHAINS] if symptom else (question.criterion(debugger),)
    if symptom and not values:
        sentence = symptom.message.removesuffix(".")
        raise BacksliceError(f"{sentence}. No one value caused this: use `slice`, or `why EXPR`.")
    # A fault's own operand tells what went wrong.
    if symptom and symptom.criterion not in values:
        where = f"{symptom.place.short}: " if symptom.place else ""
        rows.append((f"{where}{symptom.message}", BOLD))
    chains: list[Chain] = []
    for value in values:
        chains.append(_follow(debugger, value))
        rows += [*[""] * (len(chains) > 1), *chain_rows(debugger, chains[-1])]
        if chains[-1].end is End.CANCELLED:
            break
    if symptom and len(symptom.values) > len(values):
        rows.append("More values are involved: `slice` follows them all.")
    show_chains(
        debugger, wording.exact_subject(symptom.criterion if symptom else values[0]), chains
    )
    first, *others = map(value_chain, chains)
    answer = Answer(
        **asdict(first),
        symptom=FailureRecord.of(symptom) if symptom else None,
        others=tuple(others),
    )
    status = Status.INTERRUPTED if chains[-1].end is End.CANCELLED else Status.SUCCESS
    return Result(answer, rows, status=status)


def _follow(debugger: Debugger, value: Criterion) -> Chain:
    return slices_of(debugger).why(value, through_arithmetic=value.control or value.target)
