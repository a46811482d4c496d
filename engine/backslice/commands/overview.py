"""The run at a glance"""

import math
import signal
from pathlib import PurePath
from typing import Any

from backslice.commands import arguments, render
from backslice.commands.moments import info_checkpoints
from backslice.commands.table import Result, info_topic
from backslice.errors import BacksliceError
from backslice.model import Signal, Time
from backslice.session import Debugger
from backslice.session.hit_survey import Survey, survey
from backslice.session.overview import Burst, Lane, Overview, Window
from backslice.session.stop_records import AtLine
from backslice.terminal import printable_line

_BINS = 400
_LONGEST_SAMPLE = 80
_BAR_WIDTH = 60
_LEGS = {"--brief": 1, "--known": 0}


@info_topic("timeline", "[FROM TO]")
def info_timeline(debugger: Debugger, argument: str) -> Result:
    """When each thread ran and there was output, between two clocks or from `main` on."""
    overview, recording = debugger.state(Overview), debugger.recording
    window = _window(debugger, argument, overview.main())
    lanes, bursts = overview.lanes(window), list(overview.bursts(window))
    data = {
        "recording": debugger.run.recording,
        "process": debugger.run.process,
        "branch": debugger.run.branch,
        "start": recording.start,
        "end": recording.end,
        "from": window.start,
        "to": window.end,
        "clock": debugger.clock,
        "thread": debugger.thread,
        "live": debugger.timeline.live,
        "thread_count": recording.thread_count,
        "threads": [_lane_data(lane) for lane in lanes],
        "output": [_burst_data(burst) for burst in bursts],
        "signals": _signals(debugger, window),
        "checkpoints": info_checkpoints(debugger, "").data["checkpoints"],
    }
    rows = [(f"thread {lane.thread}", _bar(window, "=", *_spans(lane))) for lane in lanes]
    rows.append(("output", _bar(window, "|", *((b.first.clock,) * 2 for b in bursts))))
    rows.append(("cursor", _bar(window, "^", (debugger.clock, debugger.clock))))
    return Result(render.columns(("Clock", f"{window.start} to {window.end}"), rows), data)


@info_topic("hits", "[FROM TO] [--brief|--known]")
def info_hits(debugger: Debugger, argument: str) -> Result:
    """When each breakpoint and watchpoint is hit, between two clocks or from `main` on.

    `--brief` searches only a little further than before, and `--known` not at all.
    """
    words = argument.split()
    clocks = " ".join(word for word in words if word not in _LEGS)
    legs = min((_LEGS[word] for word in words if word in _LEGS), default=math.inf)
    window = _window(debugger, clocks, debugger.state(Overview).main())
    surveys = list(survey(debugger, window, legs))
    data = {
        "breakpoints": [_survey_data(each) for each in surveys],
        "pending": any(each.is_pending for each in surveys),
    }
    if not surveys:
        return Result(render.text("No breakpoint or watchpoint is enabled."), data)
    rows = [
        (
            f"{each.breakpoint.id} {_name(each)}",
            _bar(window, "|", *((cluster.first,) * 2 for cluster in each.clusters)),
            _total(each),
        )
        for each in surveys
    ]
    return Result(render.columns(("Clock", f"{window.start} to {window.end}", "Hits"), rows), data)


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


def _survey_data(each: Survey) -> dict[str, Any]:
    hits = [{"clock": cluster.first, "count": cluster.count} for cluster in each.clusters]
    return {"id": each.breakpoint.id, "name": _name(each), "hits": hits, "gap": each.gap}


def _window(debugger: Debugger, argument: str, main: Time | None) -> Window:
    recording, words = debugger.recording, argument.split()
    if not words:
        start = recording.start if main is None or debugger.clock < main else main
        return Window(start, recording.end, _BINS)
    if len(words) != 2:
        raise BacksliceError("Give two clocks, FROM and TO, or none.")
    first, last = (arguments.parse_number(word, "a clock") for word in words)
    first, last = max(first, recording.start), min(last, recording.end)
    if first > last:
        raise BacksliceError(
            f"No clock lies between those: the run spans {recording.start} to {recording.end}."
        )
    return Window(Time(first), Time(last), _BINS)


def _lane_data(lane: Lane) -> dict[str, Any]:
    return {
        "id": lane.thread,
        "name": printable_line(lane.name),
        "start": lane.start,
        "end": lane.end,
        "running": lane.running,
    }


def _burst_data(burst: Burst) -> dict[str, Any]:
    first = burst.first
    text = printable_line(first.data[:_LONGEST_SAMPLE].rstrip(b"\n"))
    return {"clock": first.clock, "stream": first.stream, "count": burst.count, "text": text}


def _signals(debugger: Debugger, window: Window) -> list[dict[str, Any]]:
    """The first of each bin, and the fatal one."""
    recording, length = debugger.recording, window.end - window.start + 1
    by_bin: dict[int, Signal] = {}
    for each in recording.signals():
        by_bin.setdefault((each.clock - window.start) * window.bins // length, each)
    fatal = recording.fatal_signal
    names = {number.value: number.name for number in signal.Signals}
    return [
        {
            "clock": each.clock,
            "name": names.get(each.number, f"SIG{each.number}"),
            "fatal": each is fatal,
        }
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
