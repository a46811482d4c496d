"""Takes the cursor to each of some calls, to read its arguments, its caller and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from backslice.analyses.questions.routines import Routine
from backslice.analyses.questions.scalars import ScalarText, scalar_text
from backslice.errors import Cancelled
from backslice.model import Address, ThreadId, Time
from backslice.replay.timeline.probes import Reason, Step
from backslice.session import Debugger
from backslice.session.cursor import advance, read_word, tour, walk_stack
from backslice.session.own_frames import is_own
from backslice.symbols.agent import program, register
from backslice.symbols.descriptions import Frame, FrameKind, Function, Scope

_RAW_ARGUMENTS = ("rdi", "rsi", "rdx")
_DEEPEST_CALLER = 64
_MOST_COLLECTED = 60
_FEW_CALLS = 3
"""gdb shows the values of so many sooner than it says how to collect them."""


@dataclass
class Call:
    routine: Routine
    thread: ThreadId
    clock: Time
    """When its arguments can be read, or as near to that as it came."""
    slot: int
    """Where its return address lies."""
    is_set_up: bool = True
    returned: Time | None = None
    """The clock just after its `ret`."""
    may_return_elsewhere: bool = False
    """No `ret` of its own ended it, but that of a function that it jumped to may have."""
    return_address: int | None = None
    words: Sequence[int | None] = ()
    rax: int | None = None
    """These three are what a scan collected, which can spare the cursor a visit."""
    caller: Scope = field(default=Scope(None, None))
    arguments: dict[str, str] = field(default_factory=dict)
    result: str | None = None


class CallReader:
    """`shows_registers` stands them in for the values of a function without debug information."""

    def __init__(self, debugger: Debugger, calls: list[Call], *, shows_registers: bool) -> None:
        self._calls = calls
        self._debugger, self._timeline = debugger, debugger.timeline
        self._symbols = debugger.symbols
        self._shows_registers = shows_registers
        self._callers: dict[tuple[int | None, Routine], Scope] = {}
        self._parameters: dict[Routine, dict[str, ScalarText]] = {}
        self._results: dict[Routine, ScalarText | None] = {}

    def collectors(self, routine: Routine) -> list[bytes]:
        """The code for a call's `words`, at the function's body."""
        if routine.function is None:
            return [program(register(name)) for name in _RAW_ARGUMENTS]
        if len(self._calls) <= _FEW_CALLS:
            return []
        if routine not in self._parameters:
            body, module = routine.body, routine.function.module
            inlined = len(routine.function.inlined_at(body))
            names = self._symbols.code.parameters_at(body, 0, module).names if not inlined else ()
            found = {name: scalar_text(self._debugger, name, body, module) for name in names}
            texts = {name: each for name, each in found.items() if each}
            size = sum(len(each.collect) for each in texts.values())
            self._parameters[routine] = texts if found == texts and size <= _MOST_COLLECTED else {}
        return [code for each in self._parameters[routine].values() for code in each.collect]

    def read(self) -> None:
        calls = self._calls
        visits = [(each.clock, partial(self._read_start, each)) for each in calls]
        visits += [(c.returned, partial(self._read_result, c)) for c in calls if c.returned]
        visits.sort(key=lambda visit: visit[0])
        visits += [(c.clock, partial(self._finish, c)) for c in calls if c.may_return_elsewhere]
        with tour(self._timeline):
            for done, (_, visit) in enumerate(visits):
                visit()
                self._timeline.driver.report_progress(done, len(visits))

    def _read_start(self, call: Call) -> None:
        if call.return_address is None:
            advance(self._timeline, call.clock)
            call.return_address = read_word(self._timeline, call.slot)
        key = (call.return_address, call.routine)
        call.caller = self._callers.get(key) or self._find_caller(call, key)
        if call.routine.function and call.is_set_up:
            call.arguments = self._arguments(call, call.routine.function)
        elif self._shows_registers and not call.routine.function:
            words = zip(_RAW_ARGUMENTS, call.words, strict=False)
            call.arguments = {f"${name}": hex(word or 0) for name, word in words}

    def _arguments(self, call: Call, function: Function) -> dict[str, str]:
        parameters = self._parameters.get(call.routine, {})
        words = iter(call.words)
        collected = {
            name: list(islice(words, len(each.collect)))
            for name, each in (parameters.items() if call.words else ())
        }
        texts = {name: t for name, own in collected.items() if (t := parameters[name].of(own))}
        if texts and len(texts) == len(parameters):
            return texts
        advance(self._timeline, call.clock)
        body = call.routine.body
        inlined = len(function.inlined_at(body))
        # Only its thread and level matter, and asking gdb for the frame would double the cost.
        frame = Frame(call.thread, inlined, FrameKind.NORMAL, body, None, None, None, None)
        values = self._symbols.arguments(frame)
        for value in (each for each in values if each.name in collected):
            parameters[value.name].learn(collected[value.name], value.shown)
        return {each.name: each.shown for each in values}

    def _find_caller(self, call: Call, key: tuple[int | None, Routine]) -> Scope:
        """The nearest of the user's own, as for a callback from `qsort`, or else the nearest."""
        advance(self._timeline, call.clock)
        stack = islice(walk_stack(self._symbols, call.thread), _DEEPEST_CALLER)
        for frame in stack:
            if frame.kind is not FrameKind.INLINED:
                break
        nearest = None
        for frame in stack:
            nearest = nearest or frame
            if is_own(self._symbols, frame):
                caller = Scope(frame.function, frame.place)
                if frame.pc == key[0]:
                    self._callers[key] = caller
                return caller
        return Scope(nearest.function, nearest.place) if nearest else Scope(None, None)

    def _read_result(self, call: Call) -> None:
        routine, function = call.routine, call.routine.function
        assert call.returned is not None
        if function is None:
            call.result = hex(call.rax or 0) if self._shows_registers else None
        elif not function.is_void:
            known = self._results.get(routine)
            call.result = known.of([call.rax]) if known else None
            if call.result is None:
                advance(self._timeline, call.returned)
                call.result = self._ask_result(call, function)

    def _ask_result(self, call: Call, function: Function) -> str:
        value = self._symbols.return_value(function.entry, call.thread)
        if value is None:
            return "<unknown>"
        if value.number is not None and len(self._calls) > _FEW_CALLS:
            if call.routine not in self._results:
                cast, prefix = f"({value.type}) 0", value.printed.removesuffix(value.shown)
                self._results[call.routine] = scalar_text(
                    self._debugger, cast, function.body, function.module, prefix
                )
            if texts := self._results[call.routine]:
                texts.learn([call.rax], value.printed)
        return value.printed

    def _finish(self, call: Call) -> None:
        timeline = self._timeline
        advance(timeline, call.clock)
        return_address = read_word(timeline, call.slot)
        step = Step(call.thread, frame_base=Address(call.slot + 8))
        stop = timeline.forward(step=step, until=timeline.recording.end)
        if stop.reason is Reason.INTERRUPTED:
            raise Cancelled
        if stop.reason is Reason.STEP and timeline.registers(call.thread).pc == return_address:
            call.returned, call.rax = stop.clock, timeline.registers(call.thread)["rax"]
            self._read_result(call)
