"""A cursor that moves freely through a recording, and shows the program's state where it is."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from backslice.errors import BacksliceError, Divergence, UnreadableMemory, UnrecordedMemory
from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import (
    Address,
    Closing,
    Module,
    Progress,
    Range,
    Registers,
    Thread,
    ThreadId,
    Time,
)
from backslice.record.channel import ToolGone
from backslice.record.recorder import Recorder
from backslice.replay.timeline.backward import search_backward
from backslice.replay.timeline.checkpoints import DEFAULT_BUDGET
from backslice.replay.timeline.driver import Driver
from backslice.replay.timeline.forward import NEVER, ForwardMotion, end_flags
from backslice.replay.timeline.live import LiveProgram
from backslice.replay.timeline.probe_protocol import Report, Search
from backslice.replay.timeline.probes import Hit, HitTable, LineProbe, Probe, Step, Stop
from backslice.replay.timeline.replay import Replay

_Result = TypeVar("_Result")

_BATCH = 8192
"""Hits for each round trip of a scan."""

_MOST_DEATHS = 4


class Timeline(Closing):
    """Moves through a recording by clock and by probes, and reads the state at its cursor.

    Only `interrupt` may be called while another thread uses it.

    A replay process that dies is replaced unnoticed. Any motion may raise `Divergence`, and then
    leaves the cursor at the last clock that is known to be exact.
    """

    def __init__(
        self,
        recording: Recording,
        *,
        recorder: Recorder | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> None:
        """`recorder`, which must have been started paused, lets the cursor run past the end."""
        self.recording = recording
        self.program = LiveProgram(recorder) if recorder else None
        self.driver = Driver(recording, budget)
        self.clock = recording.start
        self._cursor: Replay | None = None

    def close(self) -> None:
        self.driver.close()

    @property
    def live(self) -> bool:
        """Whether the program can still run further."""
        return self.program is not None and not self.program.ended

    @property
    def replayed(self) -> int:
        """Instructions replayed so far, in all."""
        return self.driver.replays.replayed

    @property
    def progress(self) -> Progress | None:
        return self.driver.progress

    @progress.setter
    def progress(self, progress: Progress | None) -> None:
        self.driver.progress = progress

    def interrupt(self) -> None:
        """Ends the current motion and later ones, until `clear_interrupt`. Safe in a handler."""
        self.driver.interrupted = True

    def clear_interrupt(self) -> None:
        self.driver.interrupted = False

    def check_clock(self, clock: int) -> None:
        if not self.recording.start <= clock <= self.recording.end:
            raise BacksliceError(
                f"There is no clock {clock}: the recording runs from {self.recording.start} "
                f"to {self.recording.end}."
            )

    def copy_at(self, clock: int) -> Replay:
        """A process at the clock, with no probes, for the caller to close. The cursor stays."""
        self.check_clock(clock)
        return self._persist(lambda: self.driver.reach(clock, self._cursor, ladder=False))

    def seek(self, clock: int) -> None:
        """Raises `Cancelled` if it is interrupted, and leaves the cursor where it was."""
        self.check_clock(clock)
        if clock != self.clock:
            self._persist(lambda: self._move_to(self.driver.reach(clock, self._cursor)))

    def forward(
        self,
        probes: Sequence[Probe] = (),
        step: Step | None = None,
        until: Time | None = None,
        *,
        stop_at_modules: bool = False,
        patience: float | None = None,
    ) -> Stop:
        """Runs to the first hit after the cursor, the step's goal, `until` or the end.

        With `stop_at_modules`, also stops when the live program maps or unmaps a module.
        With `patience`, also once the live program has added to the log and that many seconds
        have passed.
        """

        def move() -> Stop:
            replay = self._here()
            self._cursor = None  # until it is known to have arrived
            try:
                motion = ForwardMotion(self.driver, replay, self.program, probes, step)
                stop = motion.run(
                    NEVER if until is None else max(until, self.clock), stop_at_modules, patience
                )
            except BaseException:
                replay.close()
                raise
            self._move_to(replay)
            return stop

        return self._persist(move)

    def backward(
        self, probes: Sequence[Probe] = (), step: Step | None = None, until: Time | None = None
    ) -> Stop:
        """Goes back to the last hit before the cursor, the step's goal, `until` or the start."""
        limit = Time(min(max(until or 0, self.recording.start), self.clock))
        if probes or step:
            stop = self._persist(
                lambda: search_backward(self.driver, self.clock, limit, probes, step)
            )
        else:
            stop = search_backward(self.driver, limit, limit, probes, step)
        self._without_interruption(lambda: self.seek(stop.clock))
        return stop if stop.thread else replace(stop, thread=self.current_thread)

    def last_hits(self, probes: Sequence[Probe], start: Time, end: Time) -> tuple[Hit, ...]:
        """Those of the latest clock before `end` that has any. The cursor stays."""
        stop = self._persist(lambda: search_backward(self.driver, end, start, probes, None))
        self.driver.check_interrupt()
        return stop.hits

    def scan(
        self, probes: Sequence[Probe], start: Time | None = None, end: Time | None = None
    ) -> Iterator[Hit]:
        """The hits from `start` up to, but not including, `end`. The cursor stays."""
        batches = self._scan(probes, start, end, lambda report: [h.clock for h in report.hits])
        for report, wanted in batches:
            yield from report.hits[wanted]

    def scan_tables(
        self, probes: Sequence[Probe], start: Time | None = None, end: Time | None = None
    ) -> Iterator[HitTable]:
        """Like `scan`, with no object per hit. All probes must collect equally many values."""
        for report, wanted in self._scan(probes, start, end, lambda report: report.table.clocks):
            table = report.table
            values = tuple(column[wanted] for column in table.values)
            yield HitTable(
                table.clocks[wanted], table.threads[wanted], values, table.failures[wanted]
            )

    def _scan(
        self,
        probes: Sequence[Probe],
        start: Time | None,
        end: Time | None,
        clocks_of: Callable[[Report], Sequence[int]],
    ) -> Iterator[tuple[Report, slice]]:
        """Each report, and which of its hits are in the interval and not yet delivered."""
        first = max(start or 0, self.recording.start)
        whole = end is None or end > self.recording.end
        last = self.recording.end if end is None or whole else end
        has_lines = any(isinstance(probe, LineProbe) for probe in probes)
        origin = self.recording.start if has_lines else first
        flags = end_flags(self.recording) if whole else 0
        if whole and self.live:
            flags |= C.RUN_INCLUSIVE  # the instruction at the end is only waiting to run
        delivered = 0
        for deaths in count(1):
            if first > last:
                return
            replay = None
            try:
                replay = self.driver.reach(origin, self._cursor, ladder=False)
                reports = self.driver.scan(replay, last, Search(probes, origin, _BATCH), flags)
                seen = 0
                for report in reports:
                    clocks = clocks_of(report)
                    low = bisect_left(clocks, first)
                    high = len(clocks) if flags else bisect_left(clocks, last)
                    seen += high - low
                    if seen > delivered:
                        wanted, delivered = slice(high - (seen - delivered), high), seen
                        yield report, wanted
                return
            except ToolGone:
                self._survive(deaths)
            finally:
                if replay:
                    replay.close()

    def refresh(self) -> None:
        """Applies the events that the live program has logged at the cursor since it arrived."""
        self._persist(lambda: self._here().run(self.clock))

    def pin(self) -> None:
        """Keeps a checkpoint at the cursor."""
        self.driver.checkpoints.pins[self.clock] += 1
        self._persist(lambda: self.driver.leave_checkpoint(self._here(), self.clock))

    def unpin(self, clock: Time) -> None:
        pins = self.driver.checkpoints.pins
        pins[clock] = max(pins[clock] - 1, 0)

    def checkpoints(self) -> list[Time]:
        return self.driver.checkpoints.clocks()

    @property
    def current_thread(self) -> ThreadId:
        """The thread that runs the next instruction."""
        return self._persist(lambda: self._here().thread)

    def threads(self) -> list[Thread]:
        return self.recording.threads_at(self.clock)

    def modules(self) -> list[Module]:
        return self.recording.modules_at(self.clock)

    def registers(self, thread: ThreadId | None = None) -> Registers:
        return self._persist(lambda: self._here().registers(thread or self._here().thread))

    def read_memory(self, address: int, size: int) -> bytes:
        """The readable prefix, which may be short or empty."""
        return self._persist(lambda: self._here().read_memory(address, size))

    def unreadable(self, address: int) -> UnreadableMemory:
        """The error for an address at which `read_memory` gives nothing."""
        unrecorded = self._persist(
            lambda: self._here().first_unrecorded(Range(address, address + 1))
        )
        return (UnrecordedMemory if unrecorded else UnreadableMemory)(Address(address))

    def anchor(self, clock: int, *, ladder: bool = False) -> None:
        """Leaves a checkpoint at `clock`, as a start for several scans. The cursor stays."""
        checkpoints = self.driver.checkpoints
        if clock not in checkpoints.clocks():
            self._persist(
                lambda: checkpoints.add(self.driver.reach(clock, self._cursor, ladder=ladder))
            )
            checkpoints.thin(clock)

    def _here(self) -> Replay:
        if self._cursor is None or self._cursor.closed:
            self._cursor = self._without_interruption(lambda: self.driver.reach(self.clock))
        return self._cursor

    def _move_to(self, replay: Replay) -> None:
        try:
            self.driver.vouch_for(replay)
        except BaseException:
            replay.close()
            raise
        if self._cursor:
            self.driver.checkpoints.add(self._cursor)
        self._cursor, self.clock = replay, replay.clock
        self.driver.checkpoints.thin(self.clock)

    def _without_interruption(self, action: Callable[[], _Result]) -> _Result:
        self.driver.shielded += 1
        try:
            return action()
        finally:
            self.driver.shielded -= 1

    def _persist(self, action: Callable[[], _Result]) -> _Result:
        """Repeats the action, with other processes, when one dies under it."""
        for deaths in count(1):
            try:
                return action()
            except ToolGone:
                self._survive(deaths)
            except Divergence as divergence:
                if self._cursor:
                    self._cursor.close()
                last_exact = min(self.driver.replays.verified, divergence.clock - 1)
                self.clock = Time(max(last_exact, self.recording.start))
                raise
        raise AssertionError("the count is endless")

    def _survive(self, deaths: int) -> None:
        """What killed one process may have killed them all, so the second time, start afresh."""
        if deaths >= _MOST_DEATHS:
            raise BacksliceError(
                "The replay process keeps dying. If the machine is short of memory, lower the "
                "budget for checkpoints. Valgrind said: "
                f"{self.driver.replays.last_words() or 'nothing'}"
            )
        if deaths > 1:
            self.driver.replays.end_all()
