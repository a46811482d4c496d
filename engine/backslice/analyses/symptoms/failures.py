"""Finds a run's failures: how it ended, and the checks of its tests."""

import re
import signal
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from backslice.analyses.slicing.answers import Criterion, End, Storage
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.blame import Blame
from backslice.analyses.symptoms.frameworks import NAMESPACES, FailedCheck, failed_checks
from backslice.analyses.symptoms.symptom import Failure, Symptom, SymptomKind
from backslice.errors import Cancelled
from backslice.model import Range, Signal, ThreadId, Time, describe_signal, signal_name
from backslice.session import Debugger, exceptions
from backslice.session.cursor import seek, walk_stack
from backslice.session.library_calls import (
    OwnMoment,
    go_to_library_call,
    go_to_own_line,
    names_on_stack,
    read_text,
)
from backslice.session.own_frames import is_own
from backslice.session.stops import describe_end
from backslice.symbols.descriptions import FrameKind
from backslice.terminal import printable_line

_TERMINATING = frozenset(
    ("_ZSt9terminatev", "__gxx_personality_v0", exceptions.THROW, exceptions.RETHROW)
)
_ASSERTS = re.compile(r"__assert(_perror)?_fail|__assert")
_FREES = re.compile(r"(__libc_|c)?free|(__libc_)?realloc(array)?|_Zd[la]Pv.*")
_ALLOCATES = re.compile(r"(__libc_)?(m|c|v)alloc|(posix_)?memalign|aligned_alloc|_Zn[wa]m.*")
_ABORTS = re.compile(r"abort|raise|kill|pthread_kill|_ZSt9terminatev")
_WHAT = re.compile(r"what\(\): (.*)")
_LONGEST_MESSAGE = 400
_DEEPEST = 64
_NEAR_THE_END = 50_000_000
"""How many instructions back an exit status is followed."""


class Found(NamedTuple):
    failure: Failure
    symptom: Callable[[], Symptom]
    """It takes walks, and moves the cursor."""


class FailureFinder:
    """Its methods move the cursor."""

    def __init__(self, debugger: Debugger) -> None:
        self._timeline, self._symbols = debugger.timeline, debugger.symbols
        self._recording = debugger.recording
        self._slicer, self._blame = debugger.state(Slicer.of), Blame(debugger)

    def checks(self) -> Iterator[Found]:
        return map(self._check, failed_checks(self._timeline))

    def death(self) -> Found | None:
        """The signal that ended the run, or whose handler did."""
        fatal, ending = self._recording.fatal_signal, self._recording.segment.ending
        if fatal is None and not self._recording.exit_code:
            return None
        if (cause := self._handled(fatal) or fatal) is None:
            return None
        seek(self._timeline, cause.clock)
        is_own_doing = cause.code <= 0 and not (ending and ending.stopped)
        if is_own_doing and (found := self._raised(cause)):
            return found
        seek(self._timeline, cause.clock)
        if cause is fatal:
            message = describe_end(self._timeline).description
        else:
            message = f"The program got {describe_signal(cause)}, and its handler ended it."
        criterion = self._slicer.crash(cause)
        at = OwnMoment(cause.clock, cause.thread, criterion.place, criterion.function)
        failure = _failure(SymptomKind.SIGNAL, message, at)
        return Found(failure, partial(self._blame.crash, failure, criterion))

    def exit_status(self) -> Criterion:
        """As the kernel was given it."""
        seek(self._timeline, clock := Time(max(self._recording.end - 1, self._recording.start)))
        return Criterion(clock, self._timeline.current_thread, (Storage.register("edi"),))

    def error_exit(self) -> Found | None:
        """At the line that made the status."""
        timeline, code = self._timeline, self._recording.exit_code
        if not code:
            return None
        status = self.exit_status()
        clock = status.clock
        at, chosen = go_to_own_line(timeline, self._symbols, status.thread), None
        if self._symbols.code.project_ranges():
            near = [Range(max(clock - _NEAR_THE_END, self._recording.start), clock + 1)]
            chain = self._slicer.chain(status, through_formulas=True, named=False, regions=near)
            if chain.end is End.CANCELLED:
                raise Cancelled
            if hops := [each for each in chain.hops if each.place and each.written]:
                last, first = hops[0], hops[-1] if chain.end is End.CONSTANT else hops[0]
                assert last.written and last.storage
                status = Criterion(Time(last.written + 1), last.thread, (last.storage,))
                status = replace(status, place=last.place, function=last.function)
                at = OwnMoment(first.clock, first.thread, first.place, first.function)
                chosen = first.written if chain.end is End.CONSTANT else None
        said = self._stderr_since(self._recording.start, last_line=True)
        message = f"The program exited with status {code}." + f" It said: {said}" * bool(said)
        failure = _failure(SymptomKind.ERROR_EXIT, message, at)
        return Found(failure, partial(self._blame.exit_status, failure, status, chosen))

    def _handled(self, fatal: Signal | None) -> Signal | None:
        """A fault or an abort whose handler only reported it, at the clock of its instruction."""
        timeline, signals = self._timeline, self._recording.signals()
        last = signals[-1] if signals else None
        if last is None or (last.address is None and last.number != signal.SIGABRT):
            return None
        seek(timeline, Time(self._recording.end - (fatal is None)))
        if all(each.id != last.thread for each in timeline.threads()):
            return None
        frames = islice(walk_stack(self._symbols, last.thread), _DEEPEST)
        is_in_handler = any(each.kind is FrameKind.SIGNAL for each in frames)
        is_raised_again = fatal is not None and fatal.number == last.number and fatal.code <= 0
        if not is_in_handler and is_raised_again and last.address is not None:
            pc = timeline.registers(last.thread).pc
            seek(timeline, Time(last.clock - 1))
            is_raised_again = pc == timeline.registers(last.thread).pc
        elif not is_in_handler:
            return None
        return (
            replace(last, clock=Time(last.clock - 1)) if is_in_handler or is_raised_again else None
        )

    def _raised(self, cause: Signal) -> Found | None:
        """None unless the thread sent itself the signal."""
        timeline, symbols, thread = self._timeline, self._symbols, cause.thread
        names = names_on_stack(symbols, thread)
        if names & _TERMINATING and (found := self._exception(thread, self._what())):
            return found
        seek(timeline, cause.clock)
        call = go_to_library_call(timeline, symbols, thread)
        if call is None or not (cause.number == signal.SIGABRT or call.match(_ABORTS)):
            return None
        if not any(_ABORTS.fullmatch(each) for each in names | call.names):
            return None
        asserted = read_text(timeline, call.argument(0)).decode(errors="replace")
        at = go_to_own_line(timeline, symbols, thread)
        said, is_direct = self._stderr_since(at.clock), self._is_called_by_own(call.clock, thread)
        if call.match(_ASSERTS):
            text = f"The assertion `{asserted}` failed." if "__assert_fail" in call.names else said
            failure = _failure(SymptomKind.ASSERTION, text, at)
            subject = "the failed assertion"
        elif any(
            _FREES.fullmatch(each) or _ALLOCATES.fullmatch(each) for each in names | call.names
        ):
            failure = _failure(SymptomKind.ALLOCATOR_ABORT, f"The allocator aborted: {said}.", at)
            frees = bool(call.match(_FREES))
            return Found(failure, partial(self._blame.allocator, failure, call, frees))
        else:
            text = f"The program was ended by {describe_signal(cause)}."
            failure = _failure(SymptomKind.SIGNAL, text + f" It said: {said}" * bool(said), at)
            subject = f"the {signal_name(cause.number)}"
            is_direct &= bool(call.match(_ABORTS))
        if is_direct:
            return Found(failure, partial(self._blame.decided, failure, subject))
        return Found(failure, partial(self._blame.refused, failure, subject, cause.clock))

    def _exception(
        self, thread: ThreadId, what: str, check: FailedCheck | None = None
    ) -> Found | None:
        """The one that the thread is handling at the cursor, at its `throw`."""
        timeline, symbols = self._timeline, self._symbols
        if (thrown := exceptions.go_to_handler(timeline, thread, even_if_done=bool(check))) is None:
            return None
        kind = exceptions.type_of(timeline, symbols, thrown)
        if (thrower := exceptions.go_to_throw(timeline, thrown)) is None:
            return None
        clock, call = timeline.clock, go_to_library_call(timeline, symbols, thrower)
        at = go_to_own_line(timeline, symbols, thrower, NAMESPACES)
        message = f"Nothing caught a `{kind}`" + (f": {what}" if what else ".")
        failure = _failure(SymptomKind.EXCEPTION, message, at, check)
        if call and exceptions.THROW in call.names and self._is_called_by_own(call.clock, thrower):
            return Found(failure, partial(self._blame.decided, failure, "the exception"))
        return Found(failure, partial(self._blame.refused, failure, "the exception", clock))

    def _check(self, check: FailedCheck) -> Found:
        seek(self._timeline, check.clock)
        verdict = check.verdict
        if verdict.threw and (found := self._exception(check.thread, verdict.message, check)):
            return found
        seek(self._timeline, check.clock)
        at = go_to_own_line(self._timeline, self._symbols, check.thread, NAMESPACES)
        failure = _failure(SymptomKind.TEST_CHECK, verdict.message, at, check)
        return Found(failure, partial(self._blame.check, failure, check))

    def _is_called_by_own(self, clock: Time, thread: ThreadId) -> bool:
        seek(self._timeline, clock)
        return is_own(self._symbols, self._symbols.frame(thread))

    def _what(self) -> str:
        """As the C++ library's last words have it."""
        found = _WHAT.search(self._stderr_since(self._recording.start, last_line=True))
        return found[1].strip() if found else ""

    def _stderr_since(self, clock: Time, *, last_line: bool = False) -> str:
        start = max(clock, self._recording.end - _NEAR_THE_END)
        data = b"".join(each.data for each in self._recording.output(start) if each.stream == 2)
        lines = data.decode(errors="replace").strip().splitlines()
        return " ".join(" ".join(lines[-1:] if last_line else lines).split())


def _failure(
    kind: SymptomKind, message: str, at: OwnMoment, check: FailedCheck | None = None
) -> Failure:
    short = message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}..."
    test, since = (printable_line(check.test), check.since) if check else ("", None)
    return Failure(
        kind, printable_line(short), at.clock, at.thread, at.place, at.function, test, since
    )
