"""`backslice why`: a value's way from its origin."""

from backslice.cli import question
from backslice.cli.options import JsonOption, ProcessOption
from backslice.errors import Cancelled


def why(
    folder: question.FolderArgument = None,
    expression: question.ExpressionArgument = None,
    at: question.AtOption = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a value back through its copies to where it began.

    Without EXPR, follow the bad pointer, divisor or return address of the crash.
    """
    from backslice.analyses.slicing.answers import End
    from backslice.commands import slices
    from backslice.session import parse_location

    location = None if at is None else parse_location(at)
    recording, text = question.sort_out(folder, expression)
    with question.asking(recording, process, "Following", at_end=location is None) as debugger:
        result = slices.why_result(debugger, text, location)
    question.print_result(result, as_json)
    if result.data["end"] == End.CANCELLED:
        raise Cancelled("Cancelled: the chain is partial.")
