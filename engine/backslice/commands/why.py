"""The `why` command, which follows a value to its origin."""

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import End
from backslice.commands import CommandLine, Group, Result, Status, command
from backslice.commands.common.features import slices_of
from backslice.commands.common.questions import Question
from backslice.commands.views.slice_findings import show_chain
from backslice.commands.views.slice_records import ValueChain, value_chain
from backslice.commands.views.slice_text import chain_rows
from backslice.errors import BacksliceError
from backslice.session import Debugger


@command(
    "why", Group.ASKING, command_line=CommandLine("Following", needs_cursor=Question.needs_cursor)
)
def why(debugger: Debugger, question: Question) -> Result[ValueChain]:
    """Follow a value back through its copies to where it began.

    Without EXPR, where the run crashed: the bad pointer, divisor or return address.
    """
    slices, crash = slices_of(debugger), debugger.recording.fatal_signal
    if question.expression:
        criterion = question.criterion(debugger)
    elif question.at or crash is None or crash.clock != debugger.clock:
        raise BacksliceError("Say which value to follow: `why EXPR`.")
    else:
        criterion = slices.slicer.crash()
        if not (criterion.storage or criterion.target):
            raise BacksliceError("No one value caused this signal: use `slice`, or `why EXPR`.")
    chain = slices.why(criterion, through_arithmetic=not question.expression)
    show_chain(debugger, wording.subject(criterion), chain)
    status = Status.INTERRUPTED if chain.end is End.CANCELLED else Status.SUCCESS
    return Result(value_chain(chain), chain_rows(debugger, chain), status=status)
