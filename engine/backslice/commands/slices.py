"""The commands that compute, prune, list, export and delete slices."""

import json
from pathlib import Path
from typing import Annotated

import msgspec

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Kind
from backslice.commands import (
    Argument,
    CommandLine,
    Deleted,
    Group,
    Nothing,
    Option,
    Record,
    Result,
    Status,
    Takes,
    command,
)
from backslice.commands.common import completers, output_files
from backslice.commands.common.features import slices_of
from backslice.commands.common.output_files import Force
from backslice.commands.common.questions import Question
from backslice.commands.framework.parameters import parse_number
from backslice.commands.views import slice_findings, slice_records
from backslice.commands.views.slice_records import SliceLines, SliceSummary
from backslice.commands.views.slice_text import slice_rows, source_reader
from backslice.errors import BacksliceError
from backslice.session import Debugger

_LINES_SHOWN = 40
_EXPORTED_NAMES = 400
_EXPORTS = {".json": output_files.SLICE_JSON, ".dot": output_files.SLICE_GRAPH}

SliceId = Annotated[
    int | None, Argument("ID", "Default: the slice that was used last.", noun="a slice's number")
]


class WhichSlice(Record):
    id: SliceId = None


class SliceArguments(Question):
    kind: Annotated[
        Kind,
        Option(
            "KIND",
            "`data` leaves out control dependences, and `value` address dependences too.",
            complaint="That is no kind of slice.",
        ),
    ] = Kind.FULL
    prune: Annotated[tuple[str, ...], Option("NAME", "Do not follow this variable.")] = ()
    limit: Annotated[
        int | None, Option("N", "Show so many lines as text, instead of 40.", least=1)
    ] = None
    export: Annotated[
        Path | None,
        Option("FILE", "Also write it, with its edges, to FILE.json or FILE.dot."),
    ] = None
    force: Force = False

    def __post_init__(self) -> None:
        if self.export:
            _kind_of(self.export).check(self.export, self.force)


_SLICING = CommandLine("Slicing", needs_cursor=Question.needs_cursor)


@command("slice", Group.ASKING, command_line=_SLICING)
def slice_(debugger: Debugger, arguments: SliceArguments) -> Result[SliceLines]:
    """Find the lines that produced a value, nearest first.

    Without EXPR, the slice is of everything that the line uses, or of the run's failure.
    """
    slices, criterion = slices_of(debugger), arguments.criterion(debugger)
    with slice_findings.showing_progress(debugger, slices) as so_far:
        number = slices.compute(criterion, arguments.kind, arguments.prune, so_far)
    slice_findings.show_slice(debugger, *slices.use(number))
    if arguments.export:
        sexport(debugger, ExportArguments(id=number, file=arguments.export, force=arguments.force))
    return _listed(debugger, number, arguments.limit or _LINES_SHOWN)


class PruneArguments(Record, kw_only=True):
    id: SliceId = None
    names: Annotated[tuple[str, ...], Argument("NAME", complete=completers.expressions)]


@command("prune", Group.ASKING)
def prune(debugger: Debugger, arguments: PruneArguments) -> Result[SliceLines]:
    """Remove from a slice the dependences on variables that you know to be right."""
    slices = slices_of(debugger)
    number = slices.resolve(arguments.id)
    with slice_findings.showing_progress(debugger, slices) as so_far:
        slices.prune(number, " ".join(arguments.names).replace(",", " ").split(), so_far)
    slice_findings.show_slice(debugger, *slices.use(number))
    return _listed(debugger, number, _LINES_SHOWN)


@command("info slice", Group.ASKING, whole=True)
def info_slice(debugger: Debugger, arguments: WhichSlice) -> Result[SliceLines]:
    """Every line of a slice."""
    return _listed(debugger, arguments.id, None)


def _listed(debugger: Debugger, number: int | None, most: int | None) -> Result[SliceLines]:
    number, found = slices_of(debugger).use(number)
    return Result(
        slice_records.slice_lines(number, found),
        slice_rows(debugger, number, found, most),
        status=Status.INTERRUPTED if found.partial else Status.SUCCESS,
    )


class SliceList(Record):
    slices: list[SliceSummary]


@command("info slices", Group.ASKING)
def info_slices(debugger: Debugger, arguments: Nothing) -> Result[SliceList]:
    """The slices of this recording, with those saved earlier."""
    slices = slices_of(debugger)
    every = list(slices)
    current = slices.resolve(None) if every else None
    rows = [f"{'*' if n == current else ' '} {wording.title(n, found)}" for n, found in every]
    summaries = [slice_records.summary(n, found, n == current) for n, found in every]
    return Result(SliceList(summaries), rows or "No slices.")


class DeleteSliceArguments(Record):
    which: Annotated[str, Argument("ID|all")] = ""


@command("sdelete", Group.ASKING)
def sdelete(debugger: Debugger, arguments: DeleteSliceArguments) -> Result[Deleted]:
    """Delete a slice, with its stops and its marks in the editor."""
    slices, which = slices_of(debugger), arguments.which
    if which == "all":
        numbers = slices.numbers()
    else:
        numbers = [slices.resolve(parse_number(which, "a slice's number") if which else None)]
    for number in numbers:
        slices.delete(number)
        slice_findings.hide_slice(debugger, number)
    sentence = f"Deleted slice {', '.join(map(str, numbers))}." if numbers else "No slices."
    return Result(Deleted(numbers), sentence)


class ExportArguments(Record, kw_only=True):
    id: SliceId = None
    file: Annotated[Path, Argument("FILE", takes=Takes.TEXT)]
    force: Force = False


class Exported(Record):
    path: str


@command("sexport", Group.ASKING)
def sexport(debugger: Debugger, arguments: ExportArguments) -> Result[Exported]:
    """Write a slice with its edges to FILE.json, or as a Graphviz graph to FILE.dot."""
    path, kind, slices = arguments.file, _kind_of(arguments.file), slices_of(debugger)
    kind.check(path, arguments.force)
    number, found = slices.use(arguments.id)
    if not debugger.timeline.driver.interrupted:
        found = slices.slicer.with_names(found, _EXPORTED_NAMES)
    if kind is output_files.SLICE_JSON:
        graph = msgspec.to_builtins(slice_records.graph(number, found))
        content = json.dumps(graph, indent=2) + "\n"
    else:
        read = source_reader(debugger)
        texts = {each.place: read(each.place) for each in found.lines}
        content = slice_records.graph_dot(number, found, texts)
    kind.write(path, content, arguments.force)
    return Result(Exported(str(path.absolute())), f"Wrote {path}.")


def _kind_of(path: Path) -> output_files.FileKind:
    if path.suffix not in _EXPORTS:
        raise BacksliceError("The file to export to must end in .json or .dot.")
    return _EXPORTS[path.suffix]
