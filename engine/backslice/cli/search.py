"""`backslice search`: the conditions that decide whether a run fails."""

from typing import Annotated

import typer

from backslice.cli.alter import LimitOption
from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument
from backslice.cli.output import EXIT_NO
from backslice.cli.question import asking, print_result
from backslice.workspace import find_workspace, latest_recording


def _option(name: str, metavar: str, help: str) -> object:
    return typer.Option(name, metavar=metavar, help=help)


def search(
    folder: RecordingArgument = None,
    stdout: Annotated[
        str | None, _option("--expect-stdout", "FILE", "A run passes if it writes just this.")
    ] = None,
    exit_code: Annotated[
        int | None, _option("--expect-exit", "N", "A run passes if it exits with this status.")
    ] = None,
    check: Annotated[
        str | None,
        _option("--check", "COMMAND", "A run passes if this, given its stdout, exits with 0."),
    ] = None,
    budget: Annotated[
        int | None, _option("--budget", "N", "Stop after so many trials. Default: 10000.")
    ] = None,
    seconds: Annotated[
        int | None, _option("--seconds", "N", "Stop after so many seconds of trials. Default: 300.")
    ] = None,
    first: Annotated[int | None, _option("--first", "N", "Stop at so many results.")] = None,
    order: Annotated[
        str | None, _option("--order", "slice|latest", "What to try first. Default: slice.")
    ] = None,
    expression: Annotated[
        str | None, _option("--slice", "EXPR", "Slice from this, not from the failure.")
    ] = None,
    at: Annotated[str | None, _option("--at", "LOC", "Where to slice from.")] = None,
    limit: LimitOption = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the single evaluations of conditions whose switching makes a failing run pass.

    Unless more is expected, a run that crashed passes if it exits, and one that exited with an
    error if it exits with 0. Exits with 1 if nothing is found.
    """
    from backslice.commands.searching import run_search

    options = {
        "--expect-stdout": stdout,
        "--expect-exit": exit_code,
        "--check": check,
        "--budget": budget,
        "--seconds": seconds,
        "--first": first,
        "--order": order,
        "--slice": expression,
        "--at": at,
        "--max-instructions": limit,
    }
    given = {name: str(value) for name, value in options.items() if value is not None}
    folder = folder or latest_recording(find_workspace())
    with asking(folder, process, "Searching", at_end=expression is not None) as debugger:
        result = run_search(debugger, given)
    print_result(result, as_json)
    if not result.data["critical"]:
        raise typer.Exit(EXIT_NO)
