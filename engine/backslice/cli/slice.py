"""`backslice slice`: the lines that produced a value."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from backslice.cli import question
from backslice.cli.options import JsonOption, ProcessOption
from backslice.errors import Cancelled


class KindOption(StrEnum):
    FULL = "full"
    DATA = "data"
    VALUE = "value"


def slice_(
    folder: question.FolderArgument = None,
    expression: question.ExpressionArgument = None,
    at: question.AtOption = None,
    kind: Annotated[
        KindOption,
        typer.Option(help="`data` leaves out control dependences, and `value` address ones too."),
    ] = KindOption.FULL,
    prune: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Do not follow this variable. May be repeated."),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also write it, with its edges, to FILE.json or FILE.dot."
        ),
    ] = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the lines that produced a value, nearest first.

    Without EXPR, the slice is of everything that the line of --at uses, or else of the crash.
    """
    from backslice.analyses.slicing.answers import Kind
    from backslice.commands import slices
    from backslice.session import parse_location

    location = None if at is None else parse_location(at)
    if export:
        slices.check_export(export)
    recording, text = question.sort_out(folder, expression)
    with question.asking(recording, process, "Slicing", at_end=location is None) as debugger:
        session = slices.session(debugger)
        number = slices.compute(
            debugger, session.criterion(text, location), Kind(kind), prune or []
        )
        result = slices.slice_result(debugger, number, 0 if as_json else None)
        if export:
            slices.export_slice(debugger, number, export)
    question.print_result(result, as_json)
    if result.data["partial"]:
        raise Cancelled("Cancelled: the slice is partial.")
