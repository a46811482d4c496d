"""The `branch` commands, which manage the altered runs of a session."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from backslice.analyses.altering import alterer
from backslice.analyses.altering.branches import Branches, Node
from backslice.analyses.altering.detecting import compare
from backslice.commands import (
    Argument,
    Completions,
    Deleted,
    Group,
    Nothing,
    Record,
    Result,
    Takes,
    command,
)
from backslice.commands.framework.parameters import parse_number
from backslice.commands.views.alteration_findings import AlteredLines
from backslice.commands.views.branches import (
    Alteration,
    Branch,
    Differences,
    RunOutcome,
    compared_rows,
    made_of,
    made_text,
)
from backslice.commands.views.frames import Moved, Stop, stop_result
from backslice.commands.views.text import BOLD, columns
from backslice.errors import BacksliceError
from backslice.session import Debugger


def _numbers(debugger: Debugger, text: str) -> Completions:
    return Completions.of_last_word(text, [str(node.id) for node in debugger.state(Branches)])


_NUMBER = Argument("N", noun="a branch", complete=_numbers)


class OneBranch(Record):
    id: Annotated[int, _NUMBER]


class AnyBranch(Record, kw_only=True):
    id: Annotated[int | None, _NUMBER] = None

    def node(self, debugger: Debugger) -> Node:
        branches = debugger.state(Branches)
        return branches.current if self.id is None else branches[self.id]


class BranchList(Record):
    current: int
    branches: list[Branch]


class EnteredBranch(Moved):
    branch: Branch


@command("branch", Group.ALTERING)
def branch(debugger: Debugger, arguments: AnyBranch) -> Result[BranchList | EnteredBranch]:
    """List, enter, compare, save or delete branches. Branch 0 is the original run.

    Alone, it is `branch list`. With a number, it is `branch enter`.
    """
    if arguments.id is None:
        return branch_list(debugger, Nothing())
    return branch_enter(debugger, OneBranch(arguments.id))


@command("info branches", Group.ALTERING)
@command("branch list", Group.ALTERING)
def branch_list(debugger: Debugger, arguments: Nothing) -> Result[BranchList]:
    """The original run and its branches. A star marks the current one."""
    branches = debugger.state(Branches)
    every = [Branch.of(debugger, node) for node in branches]
    rows = (
        (
            "*" * b.current,
            b.id,
            "" if b.parent is None else f"{b.parent} at {b.clock}",
            b.title,
            b.status,
        )
        for b in every
    )
    table = columns(("", "Num", "From", "What", "Outcome"), rows)
    own = enumerate(made_of(branches.original), 1)
    listed = [f"Alteration {number}: {made_text(made)}" for number, made in own]
    return Result(BranchList(branches.current.id, every), [*table, *listed])


@command("branch enter", Group.ALTERING)
def branch_enter(debugger: Debugger, arguments: OneBranch) -> Result[EnteredBranch]:
    """Go to a branch, at its own cursor."""
    branches = debugger.state(Branches)
    node = branches[arguments.id]
    moved = stop_result(debugger, branches.enter(node))
    rows = [(f"In branch {node.id}: {node.title}", BOLD)]
    entered = EnteredBranch(moved.record.stop, Branch.of(debugger, node))
    return Result(entered, [*rows, moved.text], moved.stopped)


class ComparedBranch(Record):
    branch: Branch
    outcome: RunOutcome
    comparison: Differences


@command("branch compare", Group.ALTERING)
def branch_compare(debugger: Debugger, arguments: AnyBranch) -> Result[ComparedBranch]:
    """Compare a branch with the original: its status, output and detector hits."""
    node = arguments.node(debugger)
    if node.parent is None:
        raise BacksliceError("Branch 0 is the original run. Give another branch's number.")
    found = compare(debugger, node, detect=True)
    return Result(
        ComparedBranch(
            Branch.of(debugger, node), RunOutcome.of(found.altered), Differences.of(found)
        ),
        compared_rows(node, found),
    )


class SaveBranchArguments(Record, kw_only=True):
    id: Annotated[int | None, _NUMBER] = None
    folder: Annotated[Path, Argument("FOLDER", takes=Takes.TEXT)]


class SavedBranch(Record):
    folder: str


@command("branch save", Group.ALTERING)
def branch_save(debugger: Debugger, arguments: SaveBranchArguments) -> Result[SavedBranch]:
    """Save a branch as a recording. Other branches end with the session."""
    node, folder = AnyBranch(id=arguments.id).node(debugger), arguments.folder
    debugger.state(Branches).save(node, folder)
    return Result(SavedBranch(str(folder.absolute())), f"Saved branch {node.id} to {folder}.")


class DeletedBranches(Deleted, omit_defaults=True):
    current: int
    stop: Stop | None = None


@command("branch delete", Group.ALTERING)
def branch_delete(debugger: Debugger, arguments: OneBranch) -> Result[DeletedBranches]:
    """Delete a branch, with the branches that were made from it."""
    branches = debugger.state(Branches)
    deleted, stopped = branches.delete(branches[arguments.id])
    debugger.state(AlteredLines).refresh()
    current, sentence = branches.current, f"Deleted branch {', '.join(map(str, deleted))}."
    if stopped is None:
        return Result(DeletedBranches(deleted, current.id), sentence)
    moved = stop_result(debugger, stopped)
    sentence += f" In branch {current.id}: {current.title}"
    return Result(
        DeletedBranches(deleted, current.id, moved.record.stop), [sentence, moved.text], stopped
    )


@command("branch undo", Group.ALTERING)
def branch_undo(debugger: Debugger, arguments: Nothing) -> Result[DeletedBranches]:
    """Delete the current branch."""
    return branch_delete(debugger, OneBranch(debugger.state(Branches).current.id))


class LiftArguments(Record):
    alteration: Annotated[int, Argument("N", noun="an alteration's number")]


class Lifted(Record):
    alteration: Alteration


@command("branch lift", Group.ALTERING)
def branch_lift(debugger: Debugger, arguments: LiftArguments) -> Result[Lifted]:
    """End alteration N of the live program."""
    made = alterer.lift(debugger, arguments.alteration)
    debugger.state(AlteredLines).refresh()
    return Result(Lifted(Alteration.of(made.label, made)), f"Lifted: {made.label.description}.")


class LimitArguments(Record):
    limit: Annotated[str, Argument("N|auto")]


class BranchLimit(Record):
    limit: int | None


@command("branch limit", Group.ALTERING)
def branch_limit(debugger: Debugger, arguments: LimitArguments) -> Result[BranchLimit]:
    """Take later branches for endless after N instructions."""
    limit, branches = arguments.limit, debugger.state(Branches)
    count = None if limit == "auto" else parse_number(limit, "a number of instructions", 1)
    branches.limits = replace(branches.limits, instructions=count)
    told = "a few times the original's length" if count is None else f"{count:,} instructions"
    return Result(BranchLimit(count), f"Later branches are stopped after {told}.")
