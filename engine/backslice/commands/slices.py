"""Slices and chains"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from backslice.analyses.slicing import wording
from backslice.analyses.slicing.answers import Criterion, Instance, Kind
from backslice.commands import arguments, render
from backslice.commands.slice_arguments import (
    KINDS,
    complete_question,
    only_id,
    parse_question,
    split_id,
    unquote,
)
from backslice.commands.table import Completions, Result, command, info_topic
from backslice.commands.views import slice_data as export
from backslice.commands.views import slice_text as slice_render
from backslice.errors import BacksliceError
from backslice.model import Time
from backslice.session import Debugger, Location

if TYPE_CHECKING:
    from backslice.analyses.slicing.session import Slices

_LINES_SHOWN = 40
_PAGE, _LARGEST_PAGE = 20, 1000
_EXPORTED_NAMES = 400


def session(debugger: Debugger) -> "Slices":
    from backslice.analyses.slicing.session import Slices

    return debugger.state(Slices)


def slice_result(debugger: Debugger, number: int | None, most: int | None = None) -> Result:
    number, found = session(debugger).use(number)
    text = slice_render.slice_text(debugger, number, found, most)
    return Result(text, export.slice_data(number, found))


@command("slice", "[EXPR] [--at LOC] [--kind KIND] [--prune NAME]...", complete=complete_question)
def slice_(debugger: Debugger, argument: str) -> Result:
    """Find the lines that produced a value, nearest first.

    EXPR is an expression, a register ($rax) or memory (ADDRESS,SIZE). Without one, the slice is
    of everything that the line uses, or of the crash. It is taken at the cursor, or just before
    LOC. KIND is full, data (no control dependences) or value (no address dependences either).
    """
    question = parse_question(argument, "at", "kind", "prune")
    kind = question.last("kind") or "full"
    if kind not in KINDS:
        raise BacksliceError(f"`{kind[:40]}` is no kind of slice: use {', '.join(KINDS)}.")
    criterion = session(debugger).criterion(question.expression, question.location(debugger))
    number = compute(debugger, criterion, Kind(kind), question.options.get("prune", []))
    return slice_result(debugger, number, _LINES_SHOWN)


def compute(debugger: Debugger, criterion: Criterion, kind: Kind, prune: list[str]) -> int:
    from backslice.commands.views import slice_findings

    with slice_findings.showing_progress(debugger) as so_far:
        number = session(debugger).compute(criterion, kind, prune, so_far)
    slice_findings.show_slice(debugger, *session(debugger).use(number))
    return number


@command("why", "[EXPR] [--at LOC]", complete=complete_question)
def why(debugger: Debugger, argument: str) -> Result:
    """Follow a value back through its copies to where it began.

    Without EXPR, where the run crashed: the bad pointer, divisor or return address.
    """
    question = parse_question(argument, "at")
    return why_result(debugger, question.expression, question.location(debugger))


def why_result(debugger: Debugger, expression: str, at: Location | None) -> Result:
    slices, crash = session(debugger), debugger.recording.fatal_signal
    if not expression and (at or crash is None or crash.clock != debugger.clock):
        raise BacksliceError("Say which value to follow: `why EXPR`.")
    criterion = slices.criterion(expression, at) if expression else slices.slicer.crash()
    if not (expression or criterion.storage or criterion.target):
        raise BacksliceError("No one value caused this signal: use `slice`, or `why EXPR`.")
    chain = slices.why(criterion, through_arithmetic=not expression)
    from backslice.commands.views import slice_findings

    slice_findings.show_chain(debugger, wording.subject(criterion), chain)
    return Result(slice_render.chain_text(debugger, chain), export.chain_data(chain))


@command("prune", "[ID] NAME...", complete=arguments.expressions)
def prune(debugger: Debugger, argument: str) -> Result:
    """Remove from a slice the dependences on variables that you know to be right."""
    number, names = split_id(argument)
    if not names:
        raise BacksliceError("Name the variables to prune: prune [ID] NAME...")
    slices = session(debugger)
    number = slices.resolve(number)
    from backslice.commands.views import slice_findings

    with slice_findings.showing_progress(debugger) as so_far:
        slices.prune(number, names.replace(",", " ").split(), so_far)
    slice_findings.show_slice(debugger, *slices.use(number))
    return slice_result(debugger, number, _LINES_SHOWN)


def _go(debugger: Debugger, instance: Instance) -> Result:
    before = debugger.frame
    return render.stop_result(debugger, debugger.goto(instance.clock, instance.thread), before)


def _step_along(debugger: Debugger, argument: str, forward: bool) -> Result:
    slices = session(debugger)
    number, found = slices.use(only_id(argument))
    instance = slices.slicer.neighbour(found, debugger.clock, forward)
    if instance is None:
        side, other = ("later", "sprev") if forward else ("earlier", "snext")
        raise BacksliceError(f"Slice {number} has nothing {side}. `{other}` goes the other way.")
    return _go(debugger, instance)


@command("snext", "[ID]", moves=True, repeats=True)
def snext(debugger: Debugger, argument: str) -> Result:
    """Go to the slice's next execution of a line."""
    return _step_along(debugger, argument, forward=True)


@command("sprev", "[ID]", moves=True, repeats=True)
def sprev(debugger: Debugger, argument: str) -> Result:
    """Go to the slice's previous execution of a line."""
    return _step_along(debugger, argument, forward=False)


@command("follow", "N", moves=True)
def follow(debugger: Debugger, argument: str) -> Result:
    """Go to where one of the edges that `info edges` listed comes from."""
    number, edges = arguments.parse_number(argument, "an edge", least=1), session(debugger).listed
    if number > len(edges):
        raise BacksliceError(f"There is no edge {number}. `info edges` lists the line's edges.")
    return _go(debugger, edges[number - 1].source)


@command("sbreak", "[ID] all|none|RANK...")
def sbreak(debugger: Debugger, argument: str) -> Result:
    """Stop, in both directions, at the executions of lines that are in a slice.

    RANK is a line's position in the slice's list. To give ranks, give the ID too.
    """
    words = argument.replace(",", " ").split()
    if words[0] == "all":
        words.reverse()
    slices = session(debugger)
    number, found = slices.use(only_id(words.pop(0)) if len(words) > 1 else None)
    if words == ["none"]:
        slices.clear_breaks(number)
        return Result(render.text(f"No stops in slice {number}."), {"id": number, "lines": []})
    lines = list(found.lines)
    if words != ["all"]:
        ranks = [arguments.parse_number(word, "a line's rank", least=1) for word in words]
        if max(ranks) > len(lines):
            raise BacksliceError(f"Slice {number} has only {wording.counted(len(lines), 'line')}.")
        lines = [lines[rank - 1] for rank in dict.fromkeys(ranks)]
    slices.break_at(number, None if words == ["all"] else frozenset(line.place for line in lines))
    stops = wording.counted(sum(line.count for line in lines), "instance")
    return Result(
        render.text(f"Stopping at {stops} of slice {number}."),
        {"id": number, "lines": [export.moment_data(line) for line in lines]},
    )


@command("sdelete", "[ID|all]")
def sdelete(debugger: Debugger, argument: str) -> Result:
    """Delete a slice, with its stops and its marks in the editor."""
    slices = session(debugger)
    numbers = slices.numbers() if argument == "all" else [slices.resolve(only_id(argument))]
    from backslice.commands.views import slice_findings

    for number in numbers:
        slices.delete(number)
        slice_findings.hide_slice(debugger, number)
    deleted = f"Deleted slice {', '.join(map(str, numbers))}." if numbers else "No slices."
    return Result(render.text(deleted), {"deleted": numbers})


@command("sexport", "[ID] FILE")
def sexport(debugger: Debugger, argument: str) -> Result:
    """Write a slice with its edges to FILE.json, or as a Graphviz graph to FILE.dot."""
    number, name = split_id(argument)
    path = Path(unquote(name)).expanduser()
    export_slice(debugger, number, path)
    return Result(render.text(f"Wrote {path}."), {"path": str(path.absolute())})


def check_export(path: Path) -> None:
    if path.suffix not in (".json", ".dot") or "\0" in str(path):
        raise BacksliceError("The file to export to must end in .json or .dot.")


def export_slice(debugger: Debugger, number: int | None, path: Path) -> None:
    check_export(path)
    slices = session(debugger)
    number, found = slices.use(number)
    if not debugger.timeline.driver.interrupted:
        found = slices.slicer.with_names(found, _EXPORTED_NAMES)
    if path.suffix == ".json":
        text = json.dumps(export.graph_data(number, found), indent=2) + "\n"
    else:
        read = slice_render.source_reader(debugger)
        text = export.graph_dot(
            number, found, {each.place: read(each.place) for each in found.lines}
        )
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BacksliceError(f"Cannot write {path}: {error.strerror}.") from error


def _record_words(debugger: Debugger, text: str) -> Completions:
    return arguments.words(text, ["on", "off", "clear"])


@command("record", "[on|off|clear]", complete=_record_words)
def record(debugger: Debugger, argument: str) -> Result:
    """Confine new slices to the stretches between `record on` and `record off`.

    The whole run stays recorded. `record clear` forgets the regions, and `record` lists them.
    """
    regions = session(debugger).regions
    if argument == "on":
        regions.open(debugger.clock)
    elif argument == "off":
        regions.close(debugger.clock)
    elif argument == "clear":
        regions.clear()
    elif argument:
        raise BacksliceError("Use `record on`, `record off` or `record clear`.")
    spans = [f"{start} to {end}" for start, end in regions.closed]
    spans += [] if regions.opened is None else [f"{regions.opened} onward"]
    covered = f"clocks {', '.join(spans)}" if spans else "the whole run"
    data = {"regions": [span._asdict() for span in regions.closed], "open": regions.opened}
    return Result(render.text(f"Slices cover {covered}."), data)


@info_topic("slices")
def info_slices(debugger: Debugger, argument: str) -> Result:
    """The slices of this recording, with those saved earlier."""
    slices = session(debugger)
    every = list(slices)
    current = slices.resolve(None) if every else None
    rows = [f"{'*' if n == current else ' '} {wording.title(n, found)}" for n, found in every]
    data = [
        {
            **export.summary_data(number, found),
            "lines": len(found.lines),
            "current": number == current,
        }
        for number, found in every
    ]
    return Result(render.lines(rows or ["No slices."]), {"slices": data})


@info_topic("slice", "[ID]")
def info_slice(debugger: Debugger, argument: str) -> Result:
    """Every line of a slice."""
    return slice_result(debugger, only_id(argument))


@info_topic("instances", "[ID] [--before CLOCK] [--count N]")
def info_instances(debugger: Debugger, argument: str) -> Result:
    """A page of the executions of lines that are in a slice, latest first."""
    question, slices = parse_question(argument, "before", "count"), session(debugger)
    number, found = slices.use(only_id(question.expression))
    before = arguments.parse_number(
        question.last("before") or "", "a clock", found.criterion.clock + 1
    )
    count = arguments.parse_number(question.last("count") or "", "a count", _PAGE, least=1)
    page = slices.slicer.instances(found, before, min(count, _LARGEST_PAGE))
    following = page[-1].clock if page and found.marks.before(page[-1].clock) is not None else None
    return Result(
        slice_render.instances_text(debugger, page),
        {"id": number, "instances": [export.moment_data(each) for each in page], "next": following},
        repeat=None if following is None else f"info instances {number} --before {following}",
    )


@info_topic("edges", "[CLOCK]")
def info_edges(debugger: Debugger, argument: str) -> Result:
    """What this execution of a line, or the one that starts at CLOCK, depends on directly."""
    slices = session(debugger)
    clock = Time(arguments.parse_number(argument, "a clock", debugger.clock))
    slices.listed = slices.slicer.edges(clock, None if argument else debugger.thread)
    data = {"edges": [export.edge_data(edge) for edge in slices.listed]}
    return Result(slice_render.edges_text(debugger, slices.listed), data)
