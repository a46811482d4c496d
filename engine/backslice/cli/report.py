"""`backslice report`: a recording's Path Projection page."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backslice.cli.options import ProcessOption, RecordingArgument
from backslice.cli.output import report as tell
from backslice.cli.progress import progress_bar
from backslice.errors import BacksliceError
from backslice.workspace import find_workspace, latest_recording

if TYPE_CHECKING:
    from backslice.debugger import Debugger
    from backslice.projection.records import Page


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
    from backslice.debugger import Debugger
    from backslice.projection import rendering

    if output.is_dir() or not output.parent.is_dir():
        raise BacksliceError(f"Cannot write {output}: name a file in a folder that exists.")
    if finding is not None:
        page = _page_of_finding(finding, folder, process)
    else:
        workspace = find_workspace()
        with Debugger.open(folder or latest_recording(workspace), process=process) as debugger:
            page = _page_of_run(debugger, workspace, analyze)
    rendering.write(rendering.render(page), output)
    tell(f"wrote {output}")


def _page_of_run(debugger: "Debugger", workspace: Path, analyze: bool) -> "Page":
    from backslice.projection.summary import summarize_run

    with progress_bar("Analyzing") as progress:
        debugger.timeline.progress = progress
        return summarize_run(debugger, workspace, analyze=analyze)


def _page_of_finding(path: Path, folder: Path | None, process: int | None) -> "Page":
    from backslice.debugger import Debugger
    from backslice.projection.projecting import project_finding, read_finding

    finding = read_finding(path)
    folder = folder or Path(finding.run.folder)
    if finding.run.branch is not None or not folder.is_dir():
        return project_finding(finding)
    process = finding.run.process if process is None else process
    with Debugger.open(folder, process=process) as debugger, progress_bar("Replaying") as progress:
        debugger.timeline.progress = progress
        return project_finding(finding, debugger=debugger)
