"""The symptom of a run that was stopped because it did not end: a deadlock, or an endless loop."""

import errno
import signal
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.clues import Clue
from backslice.analyses.explain.code import Code
from backslice.analyses.slicing.answers import Criterion
from backslice.analyses.symptoms.symptom import Symptom, SymptomKind
from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.model import Range, ThreadId, Time
from backslice.record.chaos.futexes import on_cycles
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.timeline.probes import Reason, WatchProbe
from backslice.session import Debugger
from backslice.session.cursor import seek, walk_stack
from backslice.session.own_frames import is_own, own_frame
from backslice.session.waits import Activity, activities
from backslice.symbols.descriptions import Frame

_STOPPING = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGALRM, signal.SIGXCPU),
)
_LOOP_WINDOW = 500_000
"""A loop is taken to be endless if it has run through so many of the last instructions."""
_SAMPLES = 8
_MOST_FRAMES = 64
_MUTEX_OWNER = 8
"""Its offset in glibc's `pthread_mutex_t`."""


def was_stopped(recording: Recording) -> bool:
    fatal = recording.fatal_signal
    return fatal.number in _STOPPING if fatal else recording.exit_code is None


class Hang:
    """Its methods move the cursor."""

    def __init__(self, debugger: Debugger) -> None:
        self._timeline, self._symbols = debugger.timeline, debugger.symbols
        self._end = debugger.recording.end
        seek(self._timeline, self._end)
        last_calls = {call.thread: call for call in history_of(debugger.recording).calls}
        interrupted = [
            thread
            for thread, call in last_calls.items()
            if call.name == "futex" and call.result in (None, -errno.EINTR)
        ]
        self._doings = activities(self._timeline, self._symbols, interrupted)
        self._running = [each for each in self._doings if each.doing == "is running"]
        cycle = on_cycles({each.thread: each.blocker for each in self._doings if each.blocker})
        waits = [each for each in self._doings if each.frames and each not in self._running]
        held = [each for each in waits if "to end" not in each.doing]
        self._waits = [each for each in waits if each.thread in cycle] or held or waits
        self.is_loop = bool(self._running) and not cycle
        self.window = Range(max(self._end - _LOOP_WINDOW, debugger.recording.start), self._end)

    def symptom(self) -> Symptom:
        if self.is_loop:
            frame = self._looping_frame()
            kind, message = SymptomKind.HANG, "The program was stopped while it kept running here."
        elif self._waits:
            frame, is_locked = (
                self._waits[0].frames[0],
                all("waits" in w.doing for w in self._doings),
            )
            kind = SymptomKind.DEADLOCK if is_locked else SymptomKind.HANG
            waits = "; ".join(f"thread {each.thread} {each.doing}" for each in self._waits[:4])
            message = f"The program {'is deadlocked' if is_locked else 'was stopped'}: {waits}."
        else:
            raise BacksliceError("The run was stopped with no thread left to ask about.")
        where = (frame.place, frame.function or "")
        criterion = Criterion(self._end, frame.thread, control=True, place=frame.place)
        return Symptom(kind, message, self._end, frame.thread, *where, criterion=criterion)

    def _looping_frame(self) -> Frame:
        """The innermost of the user's frames that stays on the stack throughout the window."""
        thread, (start, end) = self._timeline.current_thread, self.window
        if all(each.thread != thread for each in self._running):
            thread = self._running[0].thread
        common = self._own_stack(thread)
        for number in range(1, _SAMPLES):  # Uneven steps, so as not to fall in with the loop.
            seek(self._timeline, Time(end - (end - start) * number**2 // _SAMPLES**2 - number))
            if any(each.id == thread for each in self._timeline.threads()):
                pairs = zip(common, self._own_stack(thread), strict=False)
                same = takewhile(
                    lambda p: (p[0].cfa, p[0].function) == (p[1].cfa, p[1].function), pairs
                )
                common = [frame for frame, _ in same] or common
        if not common:
            raise BacksliceError("The run was stopped outside its own code: record it for longer.")
        return common[-1]

    def _own_stack(self, thread: ThreadId) -> list[Frame]:
        frames = islice(walk_stack(self._symbols, thread), _MOST_FRAMES)
        return [each for each in frames if is_own(self._symbols, each)][::-1]

    def stuck_tests(self, function: str, tallies: Sequence[Tally], code: Code) -> list[Tally]:
        """The function's conditions that went the same way in each round of the loop."""
        recent = [each for each in tallies if each.last >= self.window.start]
        ways = {(each.address, each.taken) for each in recent}
        return [
            each
            for each in recent
            if each.line.function == function
            and each.count > 1
            and code.at(each.address).is_jcc_short_or_near
            and (each.address, not each.taken) not in ways
        ]

    def clues(self) -> Iterator[Clue]:
        for wait in () if self.is_loop else self._waits:
            frame, reason = wait.frames[0], f"Here thread {wait.thread} {wait.doing}."
            if frame.place:
                yield Clue(frame.place, frame.function or "", self._end, wait.thread, 1, reason)
            yield from self._taking(wait)

    def _taking(self, wait: Activity) -> Iterator[Clue]:
        """Where the mutex's holder took it."""
        if wait.blocker is None or "the mutex" not in wait.doing:
            return
        seek(self._timeline, self._end)
        owner = self._timeline.registers(wait.thread)["rdi"] + _MUTEX_OWNER
        stop = self._timeline.backward([WatchProbe(Range(owner, owner + 4))])
        self._timeline.driver.check_interrupt()
        frame = own_frame(self._symbols, stop.thread) if stop.reason is Reason.HIT else None
        if frame and frame.place:
            reason = (
                f"Here thread {stop.thread} took the mutex that thread {wait.thread} waits for, "
                "and it never released it."
            )
            yield Clue(frame.place, frame.function or "", stop.clock, stop.thread, 0.9, reason)
