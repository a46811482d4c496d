"""The `analyze` command, which finds null dereferences in C source."""

import json
from pathlib import Path
from typing import Annotated, Literal

from backslice.commands import (
    Argument,
    CommandLine,
    Context,
    Group,
    Option,
    Record,
    Result,
    Status,
    standalone,
)
from backslice.commands.common.output_files import PAGE, SARIF, Force
from backslice.commands.views.null_records import NullFindings
from backslice.errors import BacksliceError
from backslice.workspace import find_workspace


class AnalyzeArguments(Record):
    paths: Annotated[
        tuple[Path, ...], Argument("PATH", "C files or folders. Default: the whole project.")
    ] = ()
    build_dir: Annotated[
        Path | None, Option("BUILD_DIR", "Where compile_commands.json is.", short="-p")
    ] = None
    include: Annotated[tuple[str, ...], Option("DIR", "Also find headers here.", short="-I")] = ()
    define: Annotated[tuple[str, ...], Option("NAME[=VALUE]", "Define a macro.", short="-D")] = ()
    allocation_failure: Annotated[bool, Option(help="Take it that `malloc` may fail.")] = False
    mix: Annotated[
        Literal["auto", "marked", "none"],
        Option(help="What to execute: the code along each warning, only MIX(symbolic), or none."),
    ] = "auto"
    effort: Annotated[int, Option("N", "Multiply every budget by N.", least=1, most=1000)] = 1
    unconfirmed: Annotated[bool, Option(help="Show every unconfirmed warning, in full.")] = False
    suppressions: Annotated[tuple[Path, ...], Option("FILE", "Hide what it names.")] = ()
    sarif: Annotated[Path | None, Option("FILE", "Also write a SARIF 2.1.0 log.")] = None
    page: Annotated[Path | None, Option("FILE.html", "Also write a Path Projection page.")] = None
    cache: Annotated[bool, Option(help="Neither use nor keep the results of other runs.")] = True
    header: Annotated[bool, Option(help="Only print mix.h, the header for MIX marks.")] = False
    force: Force = False


class Header(Record):
    text: str


@standalone("analyze", Group.DETECTING, CommandLine("Analyzing", takes_recording=False))
def analyze(context: Context, arguments: AnalyzeArguments) -> Result[NullFindings | Header]:
    """Find null dereferences in C source, without running it.

    Each finding has a feasible path from the null to its use. A warning that was neither confirmed
    nor refuted within the budget is listed apart. Exits with 1 if it finds something.
    """
    from backslice.analyses.nulls import analysis, database
    from backslice.commands.views import nulls
    from backslice.findings import store
    from backslice.rules import load_rules

    if arguments.header:
        text = (database.HEADERS / "backslice/mix.h").read_text()
        return Result(Header(text), text.rstrip())
    rules = load_rules(arguments.suppressions) if arguments.suppressions else None
    for kind, file in ((SARIF, arguments.sarif), (PAGE, arguments.page)):
        if file:
            kind.check(file, arguments.force)
    workspace = find_workspace()
    flags = [f"-I{Path(each).absolute()}" for each in arguments.include]
    flags += (f"-D{each}" for each in arguments.define)
    sources = database.find_sources(arguments.paths, arguments.build_dir, flags, workspace)
    settings = analysis.Settings(
        arguments.mix, arguments.allocation_failure, arguments.effort, arguments.cache
    )
    view = nulls.NullView(analysis.analyze(sources, settings, context.progress), rules)
    for warning in view.warnings:
        context.warn(warning)
    if not view.analysis.files:
        raise BacksliceError("No file could be analysed.")
    try:
        if (finding := view.finding()).marks:
            store.publish(workspace, finding)
        else:
            store.withdraw(workspace, None, finding.kind, finding.name)
    except BacksliceError as error:
        context.warn(str(error))
    if arguments.sarif:
        log = json.dumps(view.sarif(workspace), indent=2)
        SARIF.write(arguments.sarif, log + "\n", arguments.force)
    if arguments.page:
        PAGE.write(arguments.page, view.page(), arguments.force)
    status = Status.NO if view.confirmed else Status.SUCCESS
    return Result(view.record(), view.text(arguments.unconfirmed), status=status)
