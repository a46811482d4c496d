"""Recordings that hold only parts of a run: one region, or the stretches that a slice needs.

An excerpt starts with a snapshot. Between its stretches the code is skipped: its system calls
stay in the log, its writes become events, and the clock does not count it.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Literal

from backslice.analyses.shrinking import state
from backslice.analyses.shrinking.state import R
from backslice.errors import BacksliceError
from backslice.format.derived import ENDING_NOTES, DerivedLog
from backslice.format.events import Event, applied_at
from backslice.format.layout import C
from backslice.format.manifest import Segment
from backslice.format.recording import Recording
from backslice.model import Range, Time
from backslice.record.channel import ToolGone
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline

_NEEDS_THE_CODE = frozenset(
    (
        C.EVENT_CHECK,
        C.EVENT_DIGEST,
        C.EVENT_SWITCH,
        C.EVENT_REGISTERS,
        C.EVENT_SIGNAL,
        C.EVENT_FAULT,
    )
)
_MOMENTARY_NOTES = frozenset((C.EVENT_SIGNAL, C.NOTE_UNSUPPORTED))


def write_excerpt(
    timeline: Timeline, stretches: Sequence[Range], folder: Path, kind: Literal["region", "slice"]
) -> int:
    """Writes a recording of just these stretches, and returns how many instructions they hold.

    They are ranges of clocks, in order and apart.
    """
    parent, start = timeline.recording, Time(stretches[0].start)
    old = parent.segment
    segment = Segment(old.log, old.argv, old.cwd, start)
    segment.excerpt = "slice" if old.excerpt == "slice" else kind
    log = DerivedLog(parent, start, folder, segment)
    try:
        replay = timeline.copy_at(start)
        try:
            _Excerpt(timeline, replay, log, stretches).write()
        finally:
            replay.close()
    except BaseException as error:
        log.discard()
        if isinstance(error, ToolGone):
            raise BacksliceError(
                "The replay process died, so nothing was written: try again with more free memory."
            ) from None
        raise
    log.recording.close()
    return log.recording.end - start


class _Clocks:
    """From the parent's clocks to the excerpt's."""

    def __init__(self, stretches: Sequence[Range]) -> None:
        self._stretches = stretches
        lengths = (each.end - each.start for each in stretches)
        self._starts = list(accumulate(lengths, initial=stretches[0].start))

    def __call__(self, clock: int) -> Time:
        index = max(bisect_right(self._stretches, clock, key=lambda each: each.start) - 1, 0)
        start, end = self._stretches[index]
        return Time(self._starts[index] + min(max(clock, start), end) - start)

    def is_kept(self, clock: int) -> bool:
        """Whether the instruction just before the clock is."""
        return self(clock) > self(clock - 1)


class _Excerpt:
    def __init__(
        self, timeline: Timeline, replay: Replay, log: DerivedLog, stretches: Sequence[Range]
    ) -> None:
        self._driver = timeline.driver
        self._parent = timeline.recording
        self._replay = replay
        self._log = log
        self._stretches = stretches
        self._clocks = _Clocks(stretches)
        self._events = self._parent.events()
        self._next = next(self._events, None)

    def write(self) -> None:
        first, last = self._stretches[0].start, self._stretches[-1].end
        self._driver.vouch_for(self._replay)
        for piece in state.snapshot(self._parent, self._replay):
            self._add(piece)
        for _ in self._events_until(first):
            pass
        for start, end in self._stretches:
            if start > self._replay.clock:
                self._skip_to(start)
            for event in self._events_until(end):
                self._add(event._replace(clock=self._clocks(event.clock)).encode())
            self._run_to(end)
            self._add(state.check(self._replay, self._clocks(end)))
        self._driver.vouch_for(self._replay)
        self._copy_notes(first, last)
        ending = self._parent.segment.ending if last == self._parent.end else None
        self._log.end(
            self._clocks(last),
            complete=ending.complete if ending else True,
            exit=ending.exit if ending else None,
            signal=ending.signal if ending else None,
            messages=ending.messages if ending else (),
        )

    def _add(self, events: bytes) -> None:
        self._driver.check_interrupt()
        self._log.add(C.STREAM_EVENTS, events)
        self._log.reached(None)

    def _events_until(self, clock: int) -> Iterator[Event]:
        """Those that a replay has applied at the clock."""
        while self._next and applied_at(self._next.clock, self._next.kind) <= clock:
            event, self._next = self._next, next(self._events, None)
            yield event

    def _run_to(self, clock: int) -> None:
        """With no checkpoints on the way, which would inherit the tracking of writes."""
        first, last = self._stretches[0].start, self._stretches[-1].end
        while self._replay.clock < clock:
            self._driver.check_interrupt()
            self._replay.run(min(clock, self._replay.clock + LEG))
            self._driver.report_progress(self._replay.clock - first, last - first)

    def _skip_to(self, clock: int) -> None:
        replay, now = self._replay, self._clocks(clock)
        known = state.all_registers(self._parent, replay)
        replay.ask(R.REDUCE_TRACK_WRITES)
        self._run_to(clock)
        for event in self._events_until(clock):
            if event.kind not in _NEEDS_THE_CODE:
                self._add(event._replace(clock=now).encode())
        self._add(replay.ask(R.REDUCE_TAKE_WRITES, R["ImageRequest"].pack(clock=now)))
        self._add(state.resumption(self._parent, replay, now, known))

    def _copy_notes(self, first: int, last: int) -> None:
        for stream in (C.STREAM_NOTES, C.STREAM_OUTPUT):
            for note in _notes(self._parent, stream):
                if note.kind in ENDING_NOTES:
                    wanted = last == self._parent.end
                elif note.kind in _MOMENTARY_NOTES:
                    wanted = self._clocks.is_kept(note.clock)
                else:
                    wanted = note.clock <= last and (stream == C.STREAM_NOTES or note.clock > first)
                if wanted:
                    self._log.add(stream, note._replace(clock=self._clocks(note.clock)).encode())
                    self._log.reached(None)


def _notes(recording: Recording, stream: int) -> Iterator[Event]:
    return (note for _, note in recording.spool(stream).events(0, recording.frontier.sizes[stream]))
