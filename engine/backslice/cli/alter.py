"""`backslice alter`: what the run would have done with some edits of its source."""

import os
from pathlib import Path
from typing import Annotated

import typer

from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument
from backslice.cli.output import print_json, print_text, report_warning
from backslice.cli.question import asking
from backslice.errors import BacksliceError
from backslice.workspace import find_workspace, latest_recording

LimitOption = Annotated[
    int | None,
    typer.Option(
        "--max-instructions",
        metavar="N",
        min=1,
        max=1 << 60,
        help="Take an altered run for endless after this many. Default: by the original's length.",
    ),
]


def alter(
    folder: RecordingArgument = None,
    switches: Annotated[
        list[str] | None,
        typer.Option(
            "--switch", metavar="LOC", help="Invert a condition: always, or at FILE:LINE#N."
        ),
    ] = None,
    suppressions: Annotated[
        list[str] | None,
        typer.Option(
            "--suppress", metavar="LOC", help="Skip a statement: always, or at FILE:LINE#N."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="REC2", help="Save the branch as a recording."),
    ] = None,
    detect: Annotated[
        bool, typer.Option(help="Also compare the detectors' hits, which replays both runs.")
    ] = True,
    limit: LimitOption = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a recording on in a sandbox, with conditions inverted or statements skipped.

    The outcome is compared with the original's. With no alteration, the whole run is repeated.
    """
    from backslice.analyses.altering.alterer import branch_with, find_target
    from backslice.analyses.altering.branches import Branches
    from backslice.analyses.altering.detecting import compare
    from backslice.analyses.altering.edits import Edit, Span
    from backslice.analyses.altering.labels import made_in
    from backslice.analyses.altering.targets.target import Verb
    from backslice.commands.views import alterations as describing
    from backslice.replay.sandbox import Limits
    from backslice.session import parse_location

    wanted = [(Verb.SWITCH, parse_location(text)) for text in switches or ()]
    wanted += [(Verb.SUPPRESS, parse_location(text)) for text in suppressions or ()]
    if output is not None and os.path.lexists(output):
        raise BacksliceError(f"{output} exists already: give a new folder to `-o`.")
    folder = folder or latest_recording(find_workspace())
    with asking(folder, process, "Altering", at_end=False) as debugger:
        edits = [Edit(find_target(debugger, v, at), at.instance or Span.ALL) for v, at in wanted]
        branches = debugger.state(Branches)
        branches.limits = Limits(instructions=limit)
        node = branch_with(debugger, list(dict.fromkeys(edits)))
        if output is not None:
            branches.save(node, output)
        comparison = compare(debugger, node, detect)
        made = made_in(node.branch_state.timeline.recording)
        notes = [note for edit in edits for note in edit.target.notes]
        notes += (f"`{m.label.description}` was never reached." for m in made if m.fired == ())
        data = describing.outcome_data(node.outcome) | {
            "alterations": [describing.alteration_data(each.label, each) for each in made],
            "comparison": describing.comparison_data(comparison),
        }
        lines = [*map(describing.made_text, made), *describing.comparison_lines(comparison)]
    for note in dict.fromkeys(notes):
        report_warning(note)
    if as_json:
        print_json(data)
    else:
        print_text("\n".join(lines))
