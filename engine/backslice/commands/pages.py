"""The commands that write Path Projection pages."""

from pathlib import Path
from typing import Annotated

from backslice.commands import (
    Argument,
    CommandLine,
    Completions,
    Context,
    Group,
    Option,
    Record,
    Result,
    command,
    standalone,
)
from backslice.commands.common.output_files import PAGE, Force
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.workspace import find_workspace, state_folder


def _subjects(debugger: Debugger, text: str) -> Completions:
    return Completions.of_last_word(text, ["stack"])


class ProjectArguments(Record):
    subject: Annotated[str, Argument("stack|FINDING", complete=_subjects)] = ""
    rank: Annotated[int | None, Argument("RANK", noun="a mark's rank")] = None
    output: Annotated[
        Path | None, Option("FILE", "Default: .backslice/projection.html.", short="-o")
    ] = None
    force: Force = False

    def __post_init__(self) -> None:
        if self.subject == "stack" and self.rank is not None:
            raise BacksliceError("The stack has no ranks. Write it as: project stack")


class Projected(Record):
    html: str
    title: str
    file: str | None
    """Null if the page could not be stored. An editor can still show it."""


@command("project", Group.PAGES)
def project(debugger: Debugger, arguments: ProjectArguments) -> Result[Projected]:
    """Write a Path Projection page: the source, with calls inlined along a path.

    It has the stack at the cursor and the run's slices, chains and other findings. `stack` leaves
    the findings out. FINDING is one file of .backslice/findings, and RANK the mark to open it at,
    from 0.
    """
    from backslice.analyses.projection import projecting, rendering

    workspace, output = find_workspace(), arguments.output
    if output:
        PAGE.check(output, arguments.force)
    if not arguments.subject:
        page = projecting.project_run(
            debugger, *projecting.stored_findings(workspace, debugger.run)
        )
    elif arguments.subject == "stack":
        page = projecting.project_run(debugger)
    else:
        finding = projecting.read_finding(Path(arguments.subject))
        page = projecting.project_finding(finding, arguments.rank or 0, debugger)
    html = rendering.render(page)
    try:
        file = (output or state_folder(workspace) / "projection.html").absolute()
        PAGE.write(file, html, arguments.force)
    except BacksliceError as error:
        if output:
            raise
        return Result(Projected(html, page.title, None), str(error))
    return Result(Projected(html, page.title, str(file)), f"Wrote {file}. Open it in a browser.")


class ReportArguments(Record):
    output: Annotated[Path, Option("FILE.html", "The page to write.", short="-o")] = Path(
        "report.html"
    )
    finding: Annotated[
        Path | None, Option("FILE", "Show only this file of .backslice/findings.")
    ] = None
    analyze: Annotated[bool, Option(help="Do not explain, check or slice the run.")] = True
    force: Force = False


class Reported(Record):
    file: str


@standalone("report", Group.PAGES, CommandLine("Analyzing"))
def report(context: Context, arguments: ReportArguments) -> Result[Reported]:
    """Write one self-contained page that shows a run's failure on its source.

    It has the stack where the run ended, the suspects of `explain`, what the detectors find, the
    slice of a crash, and the slices and chains that you have asked for.
    """
    from backslice.analyses.projection import projecting, rendering
    from backslice.commands.views.run_page import summarize_run

    PAGE.check(arguments.output, arguments.force)
    if arguments.finding is None:
        debugger = context.debugger(at_end=True)
        page = summarize_run(debugger, find_workspace(), analyze=arguments.analyze)
    else:
        finding = projecting.read_finding(arguments.finding)
        run = finding.run
        if run and run.branch is None and (context.folder or Path(run.folder).is_dir()):
            context.folder = context.folder or Path(run.folder)
            context.process = run.process if context.process is None else context.process
            page = projecting.project_finding(finding, debugger=context.debugger())
        else:
            page = projecting.project_finding(finding)
    PAGE.write(arguments.output, rendering.render(page), arguments.force)
    context.tell(f"Wrote {arguments.output}. Open it in a browser.")
    return Result(Reported(str(arguments.output.absolute())))
