"""Decides whether another run fails as the recorded one did: in the same way, at the same place.

The place of a fault is its line in the user's code. That of an `abort` or `exit` is the line that
decided on it, so a helper that never returns, such as `die`, is passed over. An exit status may be
handed up through many calls, so the lines that produced it must have run as well, and the branches
that chose them must have gone the same way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from signal import SIGABRT
from typing import NamedTuple

from backslice.analyses.error_messages import ErrorMessages
from backslice.analyses.slicing.answers import Branch as Decision
from backslice.analyses.slicing.answers import Criterion, End, Storage
from backslice.analyses.slicing.criteria import thread_pc
from backslice.analyses.slicing.slicer import Slicer
from backslice.errors import Cancelled
from backslice.model import Address, Range, ThreadId, Time
from backslice.program.binaries import read_binary
from backslice.program.flow import Flows
from backslice.replay.sandbox import (
    Alteration,
    Branch,
    Divert,
    Jump,
    Outcome,
    Redirect,
    Trials,
    outcome_of,
)
from backslice.replay.sandbox.past.history import History
from backslice.replay.timeline.probes import CodeProbe
from backslice.replay.timeline.replay import Replay
from backslice.replay.timeline.timeline import Timeline
from backslice.session import Debugger
from backslice.session.cursor import excursion, seek, walk_stack
from backslice.session.hit_history import Instances
from backslice.session.own_frames import is_own, own_scope
from backslice.symbols.descriptions import Frame, FrameKind, Place

_MOST_FRAMES = 64
_MOST_SOURCES = 8
_MOST_RUNS = 16
_NEAR_THE_END = 50_000_000
"""How many instructions back an exit status is followed."""


def has_failed(outcome: Outcome) -> bool:
    return outcome.signal is not None or bool(outcome.exit_code)


class _LastCall(NamedTuple):
    """Where a run was when it ended."""

    pc: int
    places: list[Place | None]
    """The user's lines, from the innermost to the deciding one. Empty once `main` has returned."""
    return_addresses: dict[int, bytes]
    """Those that lead to those lines, by their heights above the stack pointer."""


class Trial(NamedTuple):
    outcome: Outcome
    words: list[bytes]
    """What it had at the heights of those return addresses, if it ended at the same instruction."""


class SameFailure:
    """For a run that a signal or an exit status other than 0 has ended."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        recording = debugger.recording
        self._last = _last_call(debugger)
        self.original = replace(outcome_of(recording), pc=self._last.pc)
        self._messages = ErrorMessages(self.original.stderr, recording.modules())
        self._milestones = list(_milestones(debugger))

    def witnesses(self, start: Time) -> list[Alteration]:
        """To give to a trial from `start`. They change nothing, but note that a line has run."""
        mapped = [module.span for module in self._debugger.recording.modules_at(start)]
        return [
            each.witness()
            for each in self._milestones
            if each.clock > start + 1 and any(low <= each.address < high for low, high in mapped)
        ]

    def run(
        self,
        trials: Trials,
        start: Time,
        alterations: Sequence[Alteration],
        history: History | None = None,
    ) -> Trial:
        """Any thread may call this."""
        words: list[bytes] = []

        def look(outcome: Outcome, replay: Replay) -> None:
            if self._is_same_kind(outcome) and (not outcome.signal or outcome.pc == self._last.pc):
                top = replay.registers(
                    outcome.signal.thread if outcome.signal else replay.thread
                ).sp
                words.extend(
                    replay.read_memory(top + each, 8) for each in self._last.return_addresses
                )

        return Trial(trials.run(start, alterations, history=history, at_end=look), words)

    def judge(self, trial: Trial, inputs: Sequence[bytes] = ()) -> bool | None:
        """None if only `is_in` can tell. `inputs` are what the messages may quote."""
        outcome, words = trial
        if (
            not self._is_same_kind(outcome)
            or not self._says_the_same(outcome, inputs)
            or not all(outcome.fired)
        ):
            return False
        wanted = list(self._last.return_addresses.values())
        at_same_instruction = outcome.signal is None or outcome.pc == self._last.pc
        if at_same_instruction and words == wanted:
            return True
        if outcome.signal is None or not self._last.places:
            return False
        address = outcome.pc if _is_fault(outcome) else None
        if words and words[:-1] == wanted[:-1]:  # The same function, called from somewhere else.
            address = int.from_bytes(words[-1], "little") - 1
        code = self._debugger.symbols.code
        if not address or own_scope(code, [address]) is None:
            return None
        places = [scope.place for scope in code.scopes_at(address)]
        deciding = self._last.places[-1]
        if _is_fault(outcome):
            return deciding in places
        return self._last.places[-len(places) :] == places or (
            None if deciding in places else False
        )

    def is_in(self, branch: Branch, inputs: Sequence[bytes] = ()) -> bool:
        """Judges a whole recording, with no short cut."""
        outcome = branch.outcome
        if not (self._is_same_kind(outcome) and self._says_the_same(outcome, inputs)):
            return False
        if not all(each.is_in(branch.timeline) for each in self._milestones):
            return False
        with Debugger.open(branch.recording.folder) as other:
            last = _last_call(other)
        return last.places == self._last.places if self._last.places else last == self._last

    def _is_same_kind(self, other: Outcome) -> bool:
        signals = [each.signal and each.signal.number for each in (self.original, other)]
        return (
            other.finished
            and signals[0] == signals[1]
            and other.exit_code == self.original.exit_code
        )

    def _says_the_same(self, other: Outcome, inputs: Sequence[bytes]) -> bool:
        if _is_fault(self.original):
            return True
        return self._messages.end_alike(other.stderr, inputs) and (
            other.signal is not None or self._messages.has_nothing_new(other.stderr, inputs)
        )


def _is_fault(outcome: Outcome) -> bool:
    return outcome.signal is not None and outcome.signal.address is not None


def _last_moment(debugger: Debugger) -> tuple[Time, ThreadId]:
    """Moves the cursor to the fatal signal, or to the system call that exits."""
    recording, signal = debugger.recording, debugger.recording.fatal_signal
    seek(
        debugger.timeline, signal.clock if signal else Time(max(recording.end - 1, recording.start))
    )
    return debugger.timeline.clock, signal.thread if signal else debugger.timeline.current_thread


def _last_call(debugger: Debugger) -> _LastCall:
    timeline, signal = debugger.timeline, debugger.recording.fatal_signal
    is_fault = signal is not None and signal.address is not None
    with excursion(timeline):
        _, thread = _last_moment(debugger)
        registers, places, addresses = timeline.registers(thread), [], {}
        for frame in islice(walk_stack(debugger.symbols, thread), _MOST_FRAMES):
            if is_own(debugger.symbols, frame):
                places.append(frame.place)
                if is_fault or not _is_helper(debugger, frame):
                    break
            if frame.kind is not FrameKind.INLINED and frame.cfa and frame.cfa - 8 >= registers.sp:
                addresses[frame.cfa - 8 - registers.sp] = timeline.read_memory(frame.cfa - 8, 8)
    if is_fault:  # After a wild jump, its place is that of the jump.
        place = debugger.state(Slicer.of).crash().place
        places = [place] if place else []
    return _LastCall(registers.pc, places, addresses)


def _is_helper(debugger: Debugger, frame: Frame) -> bool:
    """Whether its function does nothing but end the program, for whoever calls it."""
    function = debugger.symbols.code.function_at(frame.pc - 1, frame.module)
    if frame.kind is FrameKind.INLINED:  # It cannot be told, so its caller counts too.
        return True
    if function is None or function.name == "main":
        return False
    module = function.module
    return not Flows(read_binary(module.copy)).returns(function.entry - module.bias)


class _Milestone(NamedTuple):
    """An instruction on the way to the failure that ran only once, as error handling does."""

    clock: Time
    address: Address
    after: Address | None = None
    """The branch that chose it. Many may lead to one instruction, as by `goto fail`."""

    def witness(self) -> Redirect:
        at = self.address
        return Redirect((Divert(self.after, at, at) if self.after else Jump(at, at),))

    def is_in(self, timeline: Timeline) -> bool:
        clocks = Instances(timeline, [CodeProbe(self.address)]).between()
        if self.after is None:
            return next(clocks, None) is not None
        branch = Instances(timeline, [CodeProbe(self.after)])
        return any(branch.count(Time(each - 1), each) for each in [*islice(clocks, _MOST_RUNS)])


def _milestones(debugger: Debugger) -> Iterator[_Milestone]:
    """The decision to abort. Or what made the exit status, the error code behind it, and so on."""
    timeline, slicer = debugger.timeline, debugger.state(Slicer.of)
    signal = debugger.recording.fatal_signal
    if not debugger.symbols.code.project_ranges() or (signal and signal.number != SIGABRT):
        return
    with excursion(timeline):
        clock, thread = _last_moment(debugger)
        if signal:
            yield from _choice(timeline, slicer.condition(clock, thread))
            return
        near = [Range(max(clock - _NEAR_THE_END, debugger.recording.start), clock + 1)]
        value = Criterion(clock, thread, (Storage.register("edi"),))
        for _ in range(_MOST_SOURCES):
            chain = slicer.chain(value, through_formulas=True, named=False, regions=near)
            if chain.end is End.CANCELLED:
                raise Cancelled
            origin = chain.hops[-1]
            if chain.end is not End.CONSTANT or origin.place is None or origin.written is None:
                return
            decision = slicer.condition(origin.written, origin.thread)
            found = [
                *_if_once(timeline, origin.written, origin.thread),
                *_choice(timeline, decision),
            ]
            yield from found
            if not found or decision is None:
                return
            value = Criterion(decision.clock, decision.thread, (Storage.register("eflags"),))


def _choice(timeline: Timeline, decision: Decision | None) -> list[_Milestone]:
    if decision is None:
        return []
    chosen = _if_once(timeline, Time(decision.clock + 1), decision.thread)
    return [each._replace(after=decision.address) for each in chosen]


def _if_once(timeline: Timeline, clock: Time, thread: ThreadId) -> list[_Milestone]:
    address = Address(thread_pc(timeline, clock, thread))
    is_repeated = Instances(timeline, [CodeProbe(address)]).numbered(2)
    return [] if is_repeated else [_Milestone(clock, address)]
