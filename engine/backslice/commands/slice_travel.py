"""The commands that move along a slice, and that confine it to regions of the run."""

from typing import Annotated, Literal

from backslice.analyses.slicing import answers
from backslice.analyses.slicing.wording import counted
from backslice.commands import Argument, Group, Option, Record, Result, Syntax, command
from backslice.commands.common.features import slices_of
from backslice.commands.framework.parameters import parse_number
from backslice.commands.slices import SliceId, WhichSlice
from backslice.commands.views.frames import Moved, stop_result
from backslice.commands.views.slice_records import Edge, Instance, edge, instance
from backslice.commands.views.slice_text import edge_rows, instance_rows
from backslice.errors import BacksliceError
from backslice.model import Time
from backslice.session import Debugger

_LARGEST_PAGE = 1000


def _go(debugger: Debugger, to: answers.Instance) -> Result[Moved]:
    before = debugger.frame
    return stop_result(debugger, debugger.goto(to.clock, to.thread), before)


@command("snext", Group.ASKING, moves=True, repeats=True)
def snext(debugger: Debugger, arguments: WhichSlice, forward: bool = True) -> Result[Moved]:
    """Go to the slice's next execution of a line."""
    slices = slices_of(debugger)
    number, found = slices.use(arguments.id)
    neighbour = slices.slicer.neighbour(found, debugger.clock, forward)
    if neighbour is None:
        side, other = ("later", "sprev") if forward else ("earlier", "snext")
        raise BacksliceError(f"Slice {number} has nothing {side}. `{other}` goes the other way.")
    return _go(debugger, neighbour)


@command("sprev", Group.ASKING, moves=True, repeats=True)
def sprev(debugger: Debugger, arguments: WhichSlice) -> Result[Moved]:
    """Go to the slice's previous execution of a line."""
    return snext(debugger, arguments, forward=False)


class SliceBreakArguments(Record):
    lines: Annotated[str, Argument("all|none|RANK...")]
    id: SliceId = None


class SliceStops(Record):
    id: int
    lines: list[Instance]


_SBREAK = Syntax("[ID] all|none|RANK...", r"(?:(?P<id>[0-9]+)[\s,]+)?(?P<lines>.+)")


@command("sbreak", Group.ASKING, syntax=_SBREAK)
def sbreak(debugger: Debugger, arguments: SliceBreakArguments) -> Result[SliceStops]:
    """Stop, in both directions, at the executions of lines that are in a slice.

    RANK is a line's position in the slice's list. To give ranks, give the ID too.
    """
    slices = slices_of(debugger)
    number, found = slices.use(arguments.id)
    lines = list(found.lines)
    if arguments.lines == "none":
        slices.clear_breaks(number)
        return Result(SliceStops(number, []), f"No stops in slice {number}.")
    if arguments.lines == "all":
        slices.break_at(number, None)
    else:
        ranks = [
            parse_number(w, "a line's rank", 1) for w in arguments.lines.replace(",", " ").split()
        ]
        if max(ranks, default=0) > len(lines):
            raise BacksliceError(f"Slice {number} has only {counted(len(lines), 'line')}.")
        lines = [lines[rank - 1] for rank in dict.fromkeys(ranks)]
        slices.break_at(number, frozenset(line.place for line in lines))
    stops = counted(sum(line.count for line in lines), "instance")
    sentence = f"Stopping at {stops} of slice {number}."
    return Result(SliceStops(number, [*map(instance, lines)]), sentence)


class InstancesArguments(WhichSlice):
    before: Annotated[int | None, Option("CLOCK", noun="a clock")] = None
    count: Annotated[int, Option("N", noun="a count", least=1)] = 20


class Instances(Record):
    id: int
    instances: list[Instance]
    next: int | None
    """The `--before` of the next page, if there is one."""


@command("info instances", Group.ASKING)
def info_instances(debugger: Debugger, arguments: InstancesArguments) -> Result[Instances]:
    """A page of the executions of lines that are in a slice, latest first."""
    slices = slices_of(debugger)
    number, found = slices.use(arguments.id)
    before = found.criterion.clock + 1 if arguments.before is None else arguments.before
    page = slices.slicer.instances(found, before, min(arguments.count, _LARGEST_PAGE))
    following = page[-1].clock if page and found.marks.before(page[-1].clock) is not None else None
    return Result(
        Instances(number, [*map(instance, page)], following),
        instance_rows(debugger, page) or "There are no more instances.",
        repeat=None if following is None else f"info instances {number} --before {following}",
    )


class EdgesArguments(Record):
    clock: Annotated[int | None, Argument("CLOCK", noun="a clock")] = None


class Edges(Record):
    edges: list[Edge]


@command("info edges", Group.ASKING)
def info_edges(debugger: Debugger, arguments: EdgesArguments) -> Result[Edges]:
    """What this execution of a line, or the one that starts at CLOCK, depends on directly."""
    slices = slices_of(debugger)
    if arguments.clock is None:
        slices.listed = slices.slicer.edges(debugger.clock, debugger.thread)
    else:
        slices.listed = slices.slicer.edges(Time(arguments.clock), None)
    rows = edge_rows(debugger, slices.listed) or "The line depends on no other."
    return Result(Edges([*map(edge, slices.listed)]), rows)


class FollowArguments(Record):
    edge: Annotated[int, Argument("N", noun="an edge", least=1)]


@command("follow", Group.ASKING, moves=True)
def follow(debugger: Debugger, arguments: FollowArguments) -> Result[Moved]:
    """Go to where one of the edges that `info edges` listed comes from."""
    number, edges = arguments.edge, slices_of(debugger).listed
    if number > len(edges):
        raise BacksliceError(f"There is no edge {number}. `info edges` lists the line's edges.")
    return _go(debugger, edges[number - 1].source)


class RegionArguments(Record):
    action: Annotated[Literal["on", "off", "clear"] | None, Argument(noun="an action")] = None


class Region(Record):
    start: int
    end: int


class Regions(Record):
    regions: list[Region]
    open: int | None


@command("record", Group.ASKING, aliases=["rec"])
def record(debugger: Debugger, arguments: RegionArguments) -> Result[Regions]:
    """Confine new slices to the stretches between `record on` and `record off`.

    The whole run stays recorded. `record clear` forgets the regions, and `record` lists them.
    """
    regions = slices_of(debugger).regions
    if arguments.action == "on":
        regions.open(debugger.clock)
    elif arguments.action == "off":
        regions.close(debugger.clock)
    elif arguments.action == "clear":
        regions.clear()
    spans = [f"{start} to {end}" for start, end in regions.closed]
    spans += [] if regions.opened is None else [f"{regions.opened} onward"]
    covered = f"clocks {', '.join(spans)}" if spans else "the whole run"
    closed = [Region(start, end) for start, end in regions.closed]
    return Result(Regions(closed, regions.opened), f"Slices cover {covered}.")
