"""The `check` command, which runs the detectors over a whole recording."""

import json
from pathlib import Path
from typing import Annotated

from backslice.commands import (
    CommandLine,
    Context,
    Group,
    Option,
    Record,
    Result,
    Status,
    standalone,
)
from backslice.commands.common.output_files import SARIF, Force
from backslice.commands.views.checks import Findings, ShownReports, as_record, as_text
from backslice.workspace import find_workspace


class CheckArguments(Record):
    rules: Annotated[tuple[Path, ...], Option("FILE", "Also use this rule file.")] = ()
    only: Annotated[
        tuple[str, ...], Option("RULE", "Run just this rule, even an optional one.")
    ] = ()
    suppressions: Annotated[tuple[Path, ...], Option("FILE", "Hide the hits that it names.")] = ()
    sarif: Annotated[Path | None, Option("FILE", "Also write a SARIF 2.1.0 log.")] = None
    chains: Annotated[bool, Option(help="Leave out the chains: each can cost a replay.")] = True
    force: Force = False


@standalone("check", Group.DETECTING, CommandLine("Checking"))
def check(context: Context, arguments: CheckArguments) -> Result[Findings]:
    """Find memory errors in a recording, and explain each by its value chain.

    `--only data-race` finds data races. Exits with 1 if it finds something.
    """
    from backslice.analyses.detectors.check import check as run_rules
    from backslice.commands.views.sarif import as_sarif
    from backslice.rules import load_rules

    rules = load_rules([*arguments.rules, *arguments.suppressions]).select(arguments.only)
    if arguments.sarif:
        SARIF.check(arguments.sarif, arguments.force)
    debugger = context.debugger()
    checked = run_rules(debugger, rules, chains=arguments.chains)
    debugger.state(ShownReports).replace_with(checked)
    for warning in checked.warnings:
        context.warn(warning)
    if arguments.sarif:
        log = json.dumps(as_sarif(checked, find_workspace()), indent=2)
        SARIF.write(arguments.sarif, log + "\n", arguments.force)
    status = Status.NO if checked.reports else Status.SUCCESS
    return Result(as_record(checked), as_text(checked), status=status)
