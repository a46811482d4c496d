"""`backslice check`: runs the detectors over a recording."""

import json
from pathlib import Path
from typing import Annotated

import typer

from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument
from backslice.cli.output import EXIT_NO, print_json, print_text, report_warning
from backslice.cli.progress import progress_bar
from backslice.errors import BacksliceError
from backslice.workspace import find_workspace, latest_recording


def check(
    folder: RecordingArgument = None,
    rule_files: Annotated[
        list[Path] | None,
        typer.Option("--rules", metavar="FILE", help="Also use this rule file. May be repeated."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--only", metavar="RULE", help="Run just this rule. May be repeated."),
    ] = None,
    suppressions: Annotated[
        list[Path] | None,
        typer.Option(
            "--suppressions", metavar="FILE", help="Hide the hits that it names. May be repeated."
        ),
    ] = None,
    sarif: Annotated[
        Path | None, typer.Option("--sarif", metavar="FILE", help="Also write a SARIF log.")
    ] = None,
    chains: Annotated[
        bool, typer.Option("--chains/--no-chains", help="Whether to explain each finding.")
    ] = True,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find memory errors in a recording, and explain each by its value chain.

    `--only data-race` finds data races. Exits with 1 if it finds something.
    """
    from backslice.analyses.detectors.check import check as run_rules
    from backslice.commands.views import checks as views
    from backslice.commands.views.sarif import as_sarif
    from backslice.rules import load_rules
    from backslice.session import Debugger

    rules = load_rules([*(rule_files or ()), *(suppressions or ())]).select(only or ())
    if sarif and (sarif.is_dir() or not sarif.parent.is_dir()):
        raise BacksliceError(f"Cannot write {sarif}: name a file in a folder that exists.")
    workspace = find_workspace()
    with Debugger.open(folder or latest_recording(workspace), process=process) as debugger:
        with progress_bar("Checking") as progress:
            debugger.timeline.progress = progress
            checked = run_rules(debugger, rules, chains=chains)
        debugger.listener.message = report_warning  # type: ignore[method-assign,assignment]
        debugger.state(views.ShownReports).replace_with(checked)
        if not debugger.recording.complete:
            report_warning("The recording is incomplete: only its whole chunks were checked.")

    for warning in checked.warnings:
        report_warning(warning)
    if as_json:
        print_json(views.as_json(checked))
    else:
        print_text(views.as_text(checked))
    if sarif:
        sarif.write_text(json.dumps(as_sarif(checked, workspace), indent=2) + "\n")
    if checked.reports:
        raise typer.Exit(EXIT_NO)
