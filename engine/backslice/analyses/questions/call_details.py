"""Takes the cursor to each of some calls, to read its arguments, its caller and its result."""

from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from backslice.analyses.questions.routines import Routine
from backslice.errors import Cancelled
from backslice.model import Address, ThreadId, Time
from backslice.replay.timeline.probes import Reason, Step
from backslice.session import Debugger
from backslice.session.cursor import advance, read_word, tour, walk_stack
from backslice.session.own_frames import is_own
from backslice.symbols.descriptions import FrameKind, Scope

_RAW_ARGUMENTS = ("rdi", "rsi", "rdx")
_DEEPEST_CALLER = 64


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
    caller: Scope = field(default=Scope(None, None))
    arguments: dict[str, str] = field(default_factory=dict)
    result: str | None = None


class CallReader:
    """`shows_registers` stands them in for the values of a function without debug information."""

    def __init__(self, debugger: Debugger, *, shows_registers: bool) -> None:
        self._timeline, self._symbols = debugger.timeline, debugger.symbols
        self._shows_registers = shows_registers
        self._callers: dict[tuple[int, Routine], Scope] = {}

    def read(self, calls: list[Call]) -> None:
        visits = [(each.clock, partial(self._read_start, each)) for each in calls]
        visits += [(c.returned, partial(self._read_result, c)) for c in calls if c.returned]
        visits.sort(key=lambda visit: visit[0])
        visits += [(c.clock, partial(self._finish, c)) for c in calls if c.may_return_elsewhere]
        with tour(self._timeline):
            for done, (clock, visit) in enumerate(visits):
                advance(self._timeline, clock)
                visit()
                self._timeline.driver.report_progress(done, len(visits))

    def _read_start(self, call: Call) -> None:
        key = (read_word(self._timeline, call.slot), call.routine)
        function = call.routine.function
        call.caller = self._callers.get(key) or self._find_caller(call, key)
        if function and call.is_set_up:
            inlined = len(function.inlined_at(function.body))
            frame = self._symbols.frame(call.thread, inlined)
            call.arguments = {each.name: each.shown for each in self._symbols.arguments(frame)}
        elif self._shows_registers and not function:
            registers = self._timeline.registers(call.thread)
            call.arguments = {f"${name}": hex(registers[name]) for name in _RAW_ARGUMENTS}

    def _find_caller(self, call: Call, key: tuple[int, Routine]) -> Scope:
        """The nearest of the user's own, as for a callback from `qsort`, or else the nearest."""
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
        function = call.routine.function
        if function and not function.is_void:
            value = self._symbols.return_value(function.entry, call.thread)
            call.result = value.printed if value else "<unknown>"
        elif self._shows_registers and not function:
            call.result = hex(self._timeline.registers(call.thread)["rax"])

    def _finish(self, call: Call) -> None:
        timeline = self._timeline
        return_address = read_word(timeline, call.slot)
        step = Step(call.thread, frame_base=Address(call.slot + 8))
        stop = timeline.forward(step=step, until=timeline.recording.end)
        if stop.reason is Reason.INTERRUPTED:
            raise Cancelled
        if stop.reason is Reason.STEP and timeline.registers(call.thread).pc == return_address:
            call.returned = stop.clock
            self._read_result(call)
