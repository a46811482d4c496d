"""Inputs"""

from backslice.commands import render, slices
from backslice.commands.slice_arguments import complete_question, parse_question
from backslice.commands.table import Result, command, info_topic
from backslice.debugger import Debugger, Location
from backslice.workspace import find_workspace


@command("inputs", "[EXPR] [--at LOC]", complete=complete_question)
def inputs(debugger: Debugger, argument: str) -> Result:
    """Find the input bytes that a value depends on, each with its role.

    Without EXPR, the question is about everything that the line uses, or about the crash. The
    value is derived from a byte, or influenced by it through a branch or through an address.
    """
    question = parse_question(argument, "at")
    return inputs_result(debugger, question.expression, question.location(debugger))


def inputs_result(debugger: Debugger, expression: str, at: Location | None) -> Result:
    from backslice.commands.input_render import relevance_data, relevance_text
    from backslice.reduce.inputs.analysis import Analysis
    from backslice.reduce.inputs.publishing import show_in_editors
    from backslice.reduce.inputs.sources import Catalog

    criterion = slices.session(debugger).criterion(expression, at)
    found = Analysis(debugger, Catalog(debugger.timeline), criterion).relevance()
    show_in_editors(debugger, found, find_workspace())
    return Result(relevance_text(found), relevance_data(found))


@info_topic("inputs")
def info_inputs(debugger: Debugger, argument: str) -> Result:
    """The files and streams that the run read."""
    from backslice.reduce.inputs.sources import Catalog

    found = Catalog(debugger.timeline).inputs
    data = [
        {"source": e.name, "path": e.path, "size": e.size, "substitutable": e.substitutable}
        for e in found
    ]
    table = render.columns(("Bytes", "Input"), [(f"{e.size:,}", e.name) for e in found])
    return Result(table if found else render.text("The run read no input."), {"inputs": data})
