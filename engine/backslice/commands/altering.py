"""Altering the run"""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from backslice.analyses.altering import alterer
from backslice.analyses.altering.alterer import Altered
from backslice.analyses.altering.branches import Branches, Node
from backslice.analyses.altering.comparison import Comparison, status
from backslice.analyses.altering.detecting import compare
from backslice.analyses.altering.edits import Span
from backslice.analyses.altering.labels import made_in
from backslice.analyses.altering.targets.target import Verb
from backslice.commands import arguments, render
from backslice.commands.table import Completions, Result, command, info_topic, split_word
from backslice.commands.views import alterations as describing
from backslice.commands.views.alteration_findings import AlteredLines
from backslice.errors import BacksliceError
from backslice.model import Time
from backslice.session import Debugger, Stopped, parse_location

_WHICH = re.compile(r"(.+?)\s+(all|once|@?-?[0-9]{1,18})")
_ASSIGNMENT = re.compile(r"(?:var(?:iable)?\s+(?=[^=\s]))?(.+?)(?<![=!<>])=(?!=)(.+)", re.DOTALL)
_DIFF_STYLES = {"+": "green", "-": "red", "@": render.FAINT}


def _places(debugger: Debugger, text: str) -> Completions:
    return (
        arguments.words(text, ["all", "once"]) if " " in text else arguments.files(debugger, text)
    )


@command("switch", "LOC [all|once|N|@CLOCK]", complete=_places, moves=True)
def switch(debugger: Debugger, argument: str) -> Result:
    """Invert a condition, as if the source had `!(...)` around it.

    `all`, the default, inverts every evaluation from the cursor on, or every one of the run if
    none lies ahead. `once` inverts the next, N the N-th of the run (-1 is the last), and @CLOCK
    the first at or after that clock. FILE:LINE:COLUMN picks one of several conditions.
    At the live end this acts on the real program. Elsewhere it starts a branch and enters it.
    """
    return _alter_code(debugger, Verb.SWITCH, argument)


@command("suppress", "LOC [all|once|N|@CLOCK]", complete=_places, moves=True)
def suppress(debugger: Debugger, argument: str) -> Result:
    """Skip a statement with its calls, as if it were commented out.

    The arguments are those of `switch`.
    """
    return _alter_code(debugger, Verb.SUPPRESS, argument)


@command("set", "EXPR = VALUE", complete=arguments.expressions, moves=True)
def set_value(debugger: Debugger, argument: str) -> Result:
    """Change a variable, a register or memory.

    At the live end this acts on the real program. Elsewhere it starts a branch and enters it.
    """
    match = _ASSIGNMENT.fullmatch(argument)
    if match is None or match[1].rstrip()[-1:] in "+-*/%&|^":
        raise BacksliceError("Write `set EXPR = VALUE`, such as `set count = count + 1`.")
    altered = alterer.assign(debugger, match[1].strip(), match[2].strip(), debugger.frame)
    return altered_result(debugger, altered)


def _alter_code(debugger: Debugger, verb: Verb, argument: str) -> Result:
    match = _WHICH.fullmatch(argument)
    text, word = match.groups() if match else (argument, "")
    location = parse_location(arguments.with_file(debugger, text))
    if word and location.instance:
        raise BacksliceError(f"Give either `#{location.instance}` or `{word}`, not both.")
    if word.startswith("@"):
        clock = Time(arguments.parse_number(word[1:], "a clock"))
        return altered_result(debugger, alterer.alter_at(debugger, verb, location, clock))
    target = alterer.find_target(debugger, verb, location)
    which: Span | int = location.instance or Span.ALL
    if word:
        which = Span(word) if word.isalpha() else int(word)
    if which == 0:
        raise BacksliceError("Instances are counted from 1, and -1 is the last.")
    return altered_result(debugger, alterer.alter_code(debugger, target, which))


def altered_result(debugger: Debugger, altered: Altered) -> Result:
    debugger.state(AlteredLines).refresh()
    node, label = altered.node, altered.label
    made = next((m for m in made_in(debugger.recording) if m.label.key == label.key), None)
    data: dict[str, Any] = {
        "live": node is None,
        "alteration": describing.alteration_data(label, made),
        **dict.fromkeys(("branch", "outcome", "comparison")),
    }
    if node is None:
        rows: list[render.Part] = [(f"In the real program: {label.description}.", "bold")]
    else:
        rows, facts = _compared(debugger, node, compare(debugger, node))
        data |= facts
    return _with_stop(debugger, [*rows, *altered.notes], data, altered.stopped)


def _with_stop(
    debugger: Debugger, rows: list[render.Part], data: dict[str, Any], stopped: Stopped
) -> Result:
    stop = render.stop_result(debugger, stopped)
    return replace(stop, text=render.lines([*rows, stop.text]), data=data | stop.data)


def _compared(
    debugger: Debugger, node: Node, comparison: Comparison
) -> tuple[list[render.Part], dict[str, Any]]:
    made = "; ".join(map(describing.made_text, made_in(node.branch_state.timeline.recording)))
    lines = describing.comparison_lines(comparison)
    rows: list[render.Part] = [(f"Branch {node.id}: {made}", "bold")]
    rows += ((line, _DIFF_STYLES.get(line[:1], "")) for line in lines)
    return rows, {
        "branch": branch_data(debugger, node),
        "outcome": describing.outcome_data(comparison.altered),
        "comparison": describing.comparison_data(comparison),
    }


def branch_status(node: Node) -> str:
    return "is running" if node.branch_state.timeline.live else status(node.outcome)


def branch_data(debugger: Debugger, node: Node) -> dict[str, Any]:
    made = made_in(node.branch_state.timeline.recording)
    return {
        "id": node.id,
        "parent": node.parent.id if node.parent else None,
        "clock": node.branch.clock if node.branch else node.branch_state.timeline.recording.start,
        "title": node.title,
        "status": branch_status(node),
        "current": node.branch_state is debugger.branch_state,
        "alterations": [describing.alteration_data(each.label, each) for each in made],
    }


def _branch_words(debugger: Debugger, text: str) -> Completions:
    ids = [str(node.id) for node in debugger.state(Branches)]
    return arguments.words(text, ids if " " in text else list(_ACTIONS))


@command("branch", "[ACTION]", complete=_branch_words)
def branch(debugger: Debugger, argument: str) -> Result:
    """List, enter, compare, save or delete branches. Branch 0 is the original run.

    branch list
    branch enter N
    branch compare [N]      with the original: status, output and detector hits
    branch save [N] FOLDER  as a recording; other branches end with the session
    branch delete N         with the branches made from it
    branch undo             delete the current one
    branch lift N           end alteration N of the live program
    branch limit N|auto     take later branches for endless after N instructions
    """
    word, rest = ("enter", argument) if argument.isdecimal() else split_word(argument or "list")
    if word not in _ACTIONS:
        raise BacksliceError(f"`branch` takes one of: {', '.join(_ACTIONS)}.")
    return _ACTIONS[word](debugger, rest.strip())


@info_topic("branches")
def info_branches(debugger: Debugger, argument: str) -> Result:
    """The original run and its branches. A star marks the current one."""
    branches = debugger.state(Branches)
    data = [branch_data(debugger, node) for node in branches]
    rows = (
        (
            "*" * each["current"],
            str(each["id"]),
            "" if each["parent"] is None else f"{each['parent']} at {each['clock']}",
            each["title"],
            each["status"],
        )
        for each in data
    )
    own = made_in(branches.original.branch_state.timeline.recording)
    listed = [f"Alteration {n}: {describing.made_text(made)}" for n, made in enumerate(own, 1)]
    table = render.columns(("", "Num", "From", "What", "Outcome"), rows)
    return Result(
        render.lines([table, *listed]), {"current": branches.current.id, "branches": data}
    )


def _node(debugger: Debugger, text: str, required: bool = False) -> Node:
    branches = debugger.state(Branches)
    if not text and required:
        raise BacksliceError("Give a branch's number. `branch list` lists them.")
    return branches[arguments.parse_number(text, "a branch")] if text else branches.current


def _enter(debugger: Debugger, text: str) -> Result:
    node = _node(debugger, text, required=True)
    stopped = debugger.state(Branches).enter(node)
    heading = (f"In branch {node.id}: {node.title}", "bold")
    return _with_stop(debugger, [heading], {"branch": branch_data(debugger, node)}, stopped)


def _compare(debugger: Debugger, text: str) -> Result:
    node = _node(debugger, text)
    if node.parent is None:
        raise BacksliceError("Branch 0 is the original run. Give another branch's number.")
    rows, data = _compared(debugger, node, compare(debugger, node, detect=True))
    return Result(render.lines(rows), data)


def _save(debugger: Debugger, text: str) -> Result:
    match = re.fullmatch(r"(?:([0-9]+)\s+)?([^\0]+)", text)
    if match is None or text.isdecimal():
        raise BacksliceError("Give a folder that does not exist yet: branch save [N] FOLDER")
    node, folder = _node(debugger, match[1] or ""), Path(match[2].strip("\"'")).expanduser()
    debugger.state(Branches).save(node, folder)
    text = f"Saved branch {node.id} to {folder}."
    return Result(render.text(text), {"folder": str(folder.absolute())})


def _delete(debugger: Debugger, node: Node) -> Result:
    branches = debugger.state(Branches)
    deleted, stopped = branches.delete(node)
    debugger.state(AlteredLines).refresh()
    current = branches.current
    text = f"Deleted branch {', '.join(map(str, deleted))}."
    data = {"deleted": deleted, "current": current.id}
    if stopped is None:
        return Result(render.text(text), data)
    return _with_stop(debugger, [f"{text} In branch {current.id}: {current.title}"], data, stopped)


def _undo(debugger: Debugger, text: str) -> Result:
    if text:
        raise BacksliceError("`branch undo` deletes the current branch. Use `branch delete N`.")
    return _delete(debugger, _node(debugger, ""))


def _lift(debugger: Debugger, text: str) -> Result:
    made = alterer.lift(debugger, arguments.parse_number(text, "an alteration's number"))
    debugger.state(AlteredLines).refresh()
    data = {"alteration": describing.alteration_data(made.label, made)}
    return Result(render.text(f"Lifted: {made.label.description}."), data)


def _limit(debugger: Debugger, text: str) -> Result:
    what = "a number of instructions"
    count = None if text == "auto" else arguments.parse_number(text, what, least=1)
    branches = debugger.state(Branches)
    branches.limits = replace(branches.limits, instructions=count)
    told = "a few times the original's length" if count is None else f"{count:,} instructions"
    return Result(render.text(f"Later branches are stopped after {told}."), {"limit": count})


_ACTIONS: dict[str, Callable[[Debugger, str], Result]] = {
    "list": info_branches,
    "enter": _enter,
    "compare": _compare,
    "save": _save,
    "delete": lambda debugger, text: _delete(debugger, _node(debugger, text, required=True)),
    "undo": _undo,
    "lift": _lift,
    "limit": _limit,
}
