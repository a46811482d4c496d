"""Searches backward: replays ever earlier and longer intervals, until one holds a stop."""

from collections.abc import Sequence

from backslice.errors import Cancelled
from backslice.format.layout import C
from backslice.model import ThreadId, Time
from backslice.replay.timeline.driver import Driver
from backslice.replay.timeline.probe_protocol import Report, Search
from backslice.replay.timeline.probes import Hit, Probe, Reason, Step, Stop

_FIRST_STEP_SPAN = 512
_FIRST_CONTINUE_SPAN = 1 << 18
_LONG_SPAN = 1 << 24
"""Each interval costs a fork, and for watchpoints new translations, so short ones grow fast. Long
ones grow more slowly, since all of one is replayed however near its end the stop is."""

_NO_THREAD = ThreadId(0)


def search_backward(
    driver: Driver, origin: Time, limit: Time, probes: Sequence[Probe], step: Step | None
) -> Stop:
    """Where to go. A thread of 0 means whichever runs there."""
    flags = C.RUN_KEEP_LAST | (C.RUN_TRAIL if step else 0)
    frame_base: int = (step and step.frame_base) or 0
    floor = max(limit, driver.recording.thread_start(step.thread)) if step else limit
    span = _FIRST_STEP_SPAN if step else _FIRST_CONTINUE_SPAN
    end, entered = origin, None
    while end > floor:
        try:
            start = _interval_start(driver, end, span, floor)
            search = Search(probes, probes_from=limit, flags=flags, step=step)
            report, hits = _replay_interval(driver, start, end, search, frame_base)
        except Cancelled:
            return Stop(Reason.INTERRUPTED, end, _NO_THREAD)
        if report.inside is not None:
            entered = report.inside
        hits = tuple(hit for hit in hits if hit.clock >= limit)
        goal = report.outside
        if hits and (goal is None or hits[0].clock > goal):
            return Stop(Reason.HIT, hits[0].clock, hits[0].thread, hits)
        if step and goal is not None:
            if goal < limit:
                break
            here = tuple(hit for hit in hits if hit.clock == goal)
            return Stop(Reason.STEP, goal, step.thread, here, entered)
        end, frame_base = start, report.frame_base
        span *= 8 if span < _LONG_SPAN else 4
        driver.report_progress(origin - end, origin - limit)
    if step and floor > limit:
        return Stop(Reason.THREAD_EDGE, floor, step.thread, entered=entered)
    reason = Reason.START if limit == driver.recording.start else Reason.LIMIT
    return Stop(reason, limit, _NO_THREAD, entered=entered)


def _interval_start(driver: Driver, end: Time, span: int, floor: Time) -> Time:
    """The clock of a checkpoint about `span` before `end`, made if none is near."""
    wanted = max(end - span, floor)
    # One that is a little too near beats the next, which may be eight times as far.
    nearest = end - 1 if span == _FIRST_STEP_SPAN else max(end - span // 2, floor)
    latest = driver.checkpoints.at_or_before(nearest)
    if latest is not None and end - latest.clock <= 8 * span:
        return latest.clock
    driver.checkpoints.add(driver.reach(wanted))
    return Time(wanted)


def _replay_interval(
    driver: Driver, start: Time, end: Time, search: Search, frame_base: int
) -> tuple[Report, tuple[Hit, ...]]:
    """The last report, and the hits of the latest clock that had any."""
    replay = driver.reach(start, ladder=False)
    hits: tuple[Hit, ...] = ()
    flags = 0
    try:
        while True:
            driver.check_interrupt()
            report = driver.leg(replay, end, search, flags=flags, frame_base=frame_base)
            hits, flags = report.hits or hits, C.RUN_CONTINUE_TRAIL
            if report.clock == end:
                return report, hits
            driver.report_progress(report.clock - start, end - start)
    finally:
        replay.close()
