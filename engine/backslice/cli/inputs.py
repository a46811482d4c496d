"""`backslice inputs`: the input bytes that a value or a crash depends on."""

from backslice.cli import question
from backslice.cli.options import JsonOption, ProcessOption
from backslice.errors import Cancelled


def inputs(
    folder: question.FolderArgument = None,
    expression: question.ExpressionArgument = None,
    at: question.AtOption = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the input bytes that a value depends on, each with its role.

    Without EXPR, the question is about everything that the line of --at uses, or else the crash.
    """
    from backslice.commands.inputs import inputs_result
    from backslice.session import parse_location

    location = None if at is None else parse_location(at)
    recording, text = question.sort_out(folder, expression)
    with question.asking(recording, process, "Tracing inputs", at_end=location is None) as debugger:
        result = inputs_result(debugger, text, location)
    question.print_result(result, as_json)
    if result.data["partial"]:
        raise Cancelled("Cancelled: the result is partial.")
