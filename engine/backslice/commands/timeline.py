"""The commands that draw the run at a glance. The editor's timeline is made of their results."""

import math
from pathlib import PurePath
from typing import Annotated

import msgspec

from backslice.commands import Argument, Group, Nothing, Option, Record, Result, command
from backslice.commands.moments import Checkpoint, info_checkpoints
from backslice.commands.views.text import columns
from backslice.errors import BacksliceError
from backslice.model import Signal, Time, signal_name
from backslice.session import Debugger
from backslice.session.hit_survey import Survey, survey
from backslice.session.overview import Burst, Lane, Overview, Window
from backslice.session.stop_records import AtLine
from backslice.terminal import printable_line

_BINS = 400
_LONGEST_SAMPLE = 80
_BAR_WIDTH = 60


class WindowArguments(Record):
    first: Annotated[int | None, Argument("FROM", noun="a clock")] = None
    last: Annotated[int | None, Argument("TO", noun="a clock")] = None

    def window(self, debugger: Debugger) -> Window:
        recording, main = debugger.recording, debugger.state(Overview).main()
        if self.first is None and self.last is None:
            start = recording.start if main is None or debugger.clock < main else main
            return Window(start, recording.end, _BINS)
        if self.first is None or self.last is None:
            raise BacksliceError("Give two clocks, FROM and TO, or none.")
        first, last = max(self.first, recording.start), min(self.last, recording.end)
        if first > last:
            raise BacksliceError(
                f"No clock lies between those: the run spans {recording.start} to {recording.end}."
            )
        return Window(Time(first), Time(last), _BINS)


class ThreadLane(Record):
    id: int
    name: str
    start: int
    end: int
    running: tuple[tuple[int, int], ...] | None


class OutputBurst(Record):
    clock: int
    stream: int
    count: int
    text: str


class DeliveredSignal(Record):
    clock: int
    name: str
    fatal: bool


class Timeline(Record):
    recording: str
    folder: str
    process: int
    branch: str | None
    start: int
    end: int
    first: int = msgspec.field(name="from")
    last: int = msgspec.field(name="to")
    clock: int
    thread: int
    live: bool
    thread_count: int
    threads: list[ThreadLane]
    output: list[OutputBurst]
    signals: list[DeliveredSignal]
    checkpoints: list[Checkpoint]


@command("info timeline", Group.MOMENTS)
def info_timeline(debugger: Debugger, arguments: WindowArguments) -> Result[Timeline]:
    """When each thread ran and there was output, between two clocks or from `main` on."""
    overview, recording, run = debugger.state(Overview), debugger.recording, debugger.run
    window = arguments.window(debugger)
    lanes, bursts = overview.lanes(window), list(overview.bursts(window))
    timeline = Timeline(
        run.recording,
        run.folder,
        run.process,
        run.branch,
        recording.start,
        recording.end,
        window.start,
        window.end,
        debugger.clock,
        debugger.thread,
        debugger.timeline.live,
        recording.thread_count,
        [ThreadLane(e.thread, printable_line(e.name), e.start, e.end, e.running) for e in lanes],
        [_output_burst(burst) for burst in bursts],
        _signals(debugger, window),
        info_checkpoints(debugger, Nothing()).record.checkpoints,
    )
    rows = [(f"thread {lane.thread}", _bar(window, "=", *_spans(lane))) for lane in lanes]
    rows.append(("output", _bar(window, "|", *((b.first.clock,) * 2 for b in bursts))))
    rows.append(("cursor", _bar(window, "^", (debugger.clock, debugger.clock))))
    return Result(timeline, columns(("Clock", f"{window.start} to {window.end}"), rows))


class HitsArguments(WindowArguments):
    brief: Annotated[bool, Option(help="Search only a little further than before.")] = False
    known: Annotated[bool, Option(help="Do not search at all.")] = False


class HitCluster(Record):
    clock: int
    count: int


class BreakpointHits(Record):
    id: int
    name: str
    hits: list[HitCluster]
    gap: str | None


class Hits(Record):
    breakpoints: list[BreakpointHits]
    pending: bool
    """Asking again may find more."""


@command("info hits", Group.MOMENTS)
def info_hits(debugger: Debugger, arguments: HitsArguments) -> Result[Hits]:
    """When each breakpoint and watchpoint is hit, between two clocks or from `main` on."""
    window = arguments.window(debugger)
    legs = 0 if arguments.known else 1 if arguments.brief else math.inf
    surveys = list(survey(debugger, window, legs))
    breakpoints, rows = [], []
    for each in surveys:
        hits = [HitCluster(cluster.first, cluster.count) for cluster in each.clusters]
        breakpoints.append(BreakpointHits(each.breakpoint.id, _name(each), hits, each.gap))
        bar = _bar(window, "|", *((hit.clock, hit.clock) for hit in hits))
        rows.append((f"{each.breakpoint.id} {_name(each)}", bar, _total(each)))
    return Result(
        Hits(breakpoints, any(each.is_pending for each in surveys)),
        columns(("Clock", f"{window.start} to {window.end}", "Hits"), rows)
        or "No breakpoint or watchpoint is enabled.",
    )


def _name(each: Survey) -> str:
    where, sites = each.breakpoint.where, each.breakpoint.sites
    if isinstance(where, AtLine):
        return printable_line(
            f"{PurePath(where.file).name}:{sites[0].line if sites else where.line}"
        )
    return printable_line(str(where))


def _total(each: Survey) -> str:
    count = f"{sum(cluster.count for cluster in each.clusters):,}"
    if each.gap:
        return f"{count}: {each.gap}" if each.clusters else f"unknown: {each.gap}"
    return f"{count} so far" if each.is_pending else count


def _output_burst(burst: Burst) -> OutputBurst:
    first = burst.first
    text = printable_line(first.data[:_LONGEST_SAMPLE].rstrip(b"\n"))
    return OutputBurst(first.clock, first.stream, burst.count, text)


def _signals(debugger: Debugger, window: Window) -> list[DeliveredSignal]:
    """The first of each bin, and the fatal one."""
    recording, length = debugger.recording, window.end - window.start + 1
    by_bin: dict[int, Signal] = {}
    for each in recording.signals():
        by_bin.setdefault((each.clock - window.start) * window.bins // length, each)
    fatal = recording.fatal_signal
    return [
        DeliveredSignal(each.clock, signal_name(each.number), each is fatal)
        for each in (*by_bin.values(), fatal)
        if each and window.start <= each.clock <= window.end
    ]


def _spans(lane: Lane) -> tuple[tuple[int, int], ...]:
    return ((lane.start, lane.end),) if lane.running is None else lane.running


def _bar(window: Window, symbol: str, *spans: tuple[int, int]) -> str:
    length = window.end - window.start + 1
    cells = ["."] * _BAR_WIDTH
    for span in spans:
        first, last = ((clock - window.start) * _BAR_WIDTH // length for clock in span)
        for cell in range(max(first, 0), min(last + 1, _BAR_WIDTH)):
            cells[cell] = symbol
    return "".join(cells)
