"""`backslice report`: a recording's Path Projection page."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backslice.cli.options import ProcessOption, RecordingArgument
from backslice.cli.output import report as tell
from backslice.cli.question import asking
from backslice.errors import BacksliceError
from backslice.workspace import find_workspace, latest_recording

if TYPE_CHECKING:
    from backslice.analyses.projection.page_content import Page


def report(
    folder: RecordingArgument = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE.html", help="The page to write.")
    ] = Path("report.html"),
    finding: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Show only this file of .backslice/findings."),
    ] = None,
    analyze: Annotated[
        bool,
        typer.Option(
            "--analyze/--no-analyze", help="Whether to run the detectors, and slice a crash."
        ),
    ] = True,
    process: ProcessOption = None,
) -> None:
    """Write one self-contained page that shows a run's failure on its source.

    It has the stack where the run ended, what the detectors find, the slice of a crash, and the
    slices and chains that you have asked for.
    """
    if output.is_dir() or not output.parent.is_dir():
        raise BacksliceError(f"Cannot write {output}: name a file in a folder that exists.")

    from backslice.analyses.projection import rendering
    from backslice.commands.views.run_page import summarize_run

    if finding is not None:
        page = _page_of_finding(finding, folder, process)
    else:
        workspace = find_workspace()
        folder = folder or latest_recording(workspace)
        with asking(folder, process, "Analyzing", at_end=True) as debugger:
            page = summarize_run(debugger, workspace, analyze=analyze)
    rendering.write(rendering.render(page), output)
    tell(f"Wrote {output}. Open it in a browser.")


def _page_of_finding(path: Path, folder: Path | None, process: int | None) -> "Page":
    from backslice.analyses.projection.projecting import project_finding, read_finding

    finding = read_finding(path)
    run = finding.run
    if run is None or run.branch is not None or not (folder or Path(run.folder).is_dir()):
        return project_finding(finding)
    process = run.process if process is None else process
    with asking(folder or Path(run.folder), process, "Replaying", at_end=False) as debugger:
        return project_finding(finding, debugger=debugger)
