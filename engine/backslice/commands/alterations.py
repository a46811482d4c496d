"""The commands that alter a run: they switch a condition, skip a statement or change a value."""

import os
from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict

from backslice.analyses.altering import alterer
from backslice.analyses.altering.branches import Branches
from backslice.analyses.altering.detecting import compare
from backslice.analyses.altering.edits import Edit, Span
from backslice.analyses.altering.labels import made_in
from backslice.analyses.altering.targets.target import Verb
from backslice.commands import (
    Argument,
    CommandLine,
    Completions,
    Context,
    Group,
    Option,
    Record,
    Result,
    Row,
    Syntax,
    Takes,
    command,
    standalone,
)
from backslice.commands.common import completers
from backslice.commands.common.locations import location_of
from backslice.commands.framework.parameters import parse_number
from backslice.commands.views import branches as views
from backslice.commands.views.alteration_findings import AlteredLines
from backslice.commands.views.branches import Alteration, Branch, Differences, RunOutcome
from backslice.commands.views.frames import Stop, stop_result
from backslice.commands.views.text import BOLD
from backslice.errors import BacksliceError
from backslice.model import Time
from backslice.replay.sandbox import Limits
from backslice.session import Debugger, parse_location

_EDIT = Syntax(
    "LOC [all|once|N|@CLOCK]", r"(?P<location>.+?)(?:\s+(?P<which>all|once|@?-?[0-9]+))?"
)
_ASSIGNMENT = Syntax(
    "EXPR = VALUE",
    r"(?:var(?:iable)?\s+(?=[^=\s]))?(?P<expression>.*?[^=!<>+*/%&|^-])=(?!=)(?P<value>.+)",
)


def _places(debugger: Debugger, text: str) -> Completions:
    if " " in text:
        return Completions.of_last_word(text, ["all", "once"])
    return completers.files(debugger, text)


class EditArguments(Record):
    location: Annotated[str, Argument("LOC", takes=Takes.TEXT, complete=_places)]
    which: Annotated[str, Argument("all|once|N|@CLOCK")] = ""


class Altered(Record):
    live: bool
    """The real program was altered, so there is no branch, outcome or comparison."""
    alteration: Alteration
    stop: Stop
    branch: Branch | None = None
    outcome: RunOutcome | None = None
    comparison: Differences | None = None


@command("switch", Group.ALTERING, syntax=_EDIT, moves=True)
def switch(debugger: Debugger, arguments: EditArguments) -> Result[Altered]:
    """Invert a condition, as if the source had `!(...)` around it.

    `all`, the default, inverts every evaluation from the cursor on, or every one of the run if
    none lies ahead. `once` inverts the next, N the N-th of the run (-1 is the last), and @CLOCK
    the first at or after that clock. FILE:LINE:COLUMN picks one of several conditions.
    At the live end this acts on the real program. Elsewhere it starts a branch and enters it.
    """
    return altered_result(debugger, _alter_code(debugger, Verb.SWITCH, arguments))


@command("suppress", Group.ALTERING, syntax=_EDIT, moves=True)
def suppress(debugger: Debugger, arguments: EditArguments) -> Result[Altered]:
    """Skip a statement with its calls, as if it were commented out.

    The arguments are those of `switch`.
    """
    return altered_result(debugger, _alter_code(debugger, Verb.SUPPRESS, arguments))


def _alter_code(debugger: Debugger, verb: Verb, arguments: EditArguments) -> alterer.Altered:
    location, word = location_of(debugger, arguments.location), arguments.which
    if word and location.instance:
        raise BacksliceError(f"Give either `#{location.instance}` or `{word}`, not both.")
    if word.startswith("@"):
        return alterer.alter_at(debugger, verb, location, Time(parse_number(word[1:], "a clock")))
    target = alterer.find_target(debugger, verb, location)
    which: Span | int = location.instance or Span.ALL
    if word:
        which = (
            Span(word) if word in ("all", "once") else parse_number(word, "an instance", -(1 << 62))
        )
    if which == 0:
        raise BacksliceError("Instances are counted from 1, and -1 is the last.")
    return alterer.alter_code(debugger, target, which)


class SetArguments(Record):
    expression: Annotated[str, Argument("EXPR", takes=Takes.TEXT, complete=completers.expressions)]
    value: Annotated[str, Argument("VALUE")]


@command("set", Group.ALTERING, syntax=_ASSIGNMENT, moves=True)
def set_value(debugger: Debugger, arguments: SetArguments) -> Result[Altered]:
    """Change a variable, a register or memory.

    At the live end this acts on the real program. Elsewhere it starts a branch and enters it.
    """
    altered = alterer.assign(debugger, arguments.expression, arguments.value, debugger.frame)
    return altered_result(debugger, altered)


def altered_result(debugger: Debugger, altered: alterer.Altered) -> Result[Altered]:
    debugger.state(AlteredLines).refresh()
    node, label = altered.node, altered.label
    made = next((m for m in made_in(debugger.recording) if m.label.key == label.key), None)
    comparison = node and compare(debugger, node)
    moved = stop_result(debugger, altered.stopped)
    facts = (node is None, Alteration.of(label, made), moved.record.stop)
    rows: list[Row] = [(f"In the real program: {label.description}.", BOLD)]
    record = Altered(*facts)
    if node and comparison:
        rows = views.compared_rows(node, comparison)
        outcome, differences = RunOutcome.of(comparison.altered), Differences.of(comparison)
        record = Altered(*facts, Branch.of(debugger, node), outcome, differences)
    return Result(record, [*rows, *altered.notes, moved.text], altered.stopped)


InstructionLimit = Annotated[
    int | None,
    Option(
        "N",
        "Take an altered run for endless after this many. Default: by the original's length.",
        least=1,
        most=1 << 60,
    ),
]


class AlterArguments(Record):
    switch: Annotated[
        tuple[str, ...], Option("LOC", "Invert a condition: always, or at FILE:LINE#N.")
    ] = ()
    suppress: Annotated[
        tuple[str, ...], Option("LOC", "Skip a statement: always, or at FILE:LINE#N.")
    ] = ()
    output: Annotated[
        Path | None, Option("REC2", "Save the branch as a recording.", short="-o")
    ] = None
    detect: Annotated[
        bool, Option(help="Do not compare the detectors' hits, which replays both runs.")
    ] = True
    max_instructions: InstructionLimit = None


class AlteredRun(RunOutcome):
    alterations: list[Alteration]
    comparison: Differences


@standalone("alter", Group.ALTERING, CommandLine("Altering"))
def alter(context: Context, arguments: AlterArguments) -> Result[AlteredRun]:
    """Run a recording on in a sandbox, with conditions inverted or statements skipped.

    The outcome is compared with the original's. With no alteration, the whole run is repeated.
    """
    wanted = [(Verb.SWITCH, parse_location(text)) for text in arguments.switch]
    wanted += [(Verb.SUPPRESS, parse_location(text)) for text in arguments.suppress]
    if arguments.output and os.path.lexists(arguments.output):
        raise BacksliceError(f"{arguments.output} exists already: give a new folder to `-o`.")
    debugger = context.debugger()
    edits = [
        Edit(alterer.find_target(debugger, v, at), at.instance or Span.ALL) for v, at in wanted
    ]
    branches = debugger.state(Branches)
    branches.limits = Limits(instructions=arguments.max_instructions)
    node = alterer.branch_with(debugger, list(dict.fromkeys(edits)))
    if arguments.output:
        branches.save(node, arguments.output)
    comparison, made = compare(debugger, node, arguments.detect), views.made_of(node)
    notes = [note for edit in edits for note in edit.target.notes]
    notes += (f"`{each.label.description}` was never reached." for each in made if each.fired == ())
    for note in dict.fromkeys(notes):
        context.warn(note)
    record = AlteredRun(
        **asdict(RunOutcome.of(node.outcome)),
        alterations=[Alteration.of(each.label, each) for each in made],
        comparison=Differences.of(comparison),
    )
    return Result(record, [*map(views.made_text, made), *views.comparison_lines(comparison)])
