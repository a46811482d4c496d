"""Finds the calls that one frame makes, which are one level of the tree of calls."""

from backslice.analyses.questions.call_details import Call, CallReader
from backslice.analyses.questions.pages import Listing, Page
from backslice.analyses.questions.routines import Routine, routine_at
from backslice.format.saved_sources import is_system_module
from backslice.index.frame_calls import FollowedFrame, FrameCall, frame_calls
from backslice.model import Address, Range, ThreadId, Time
from backslice.program.binaries import read_binary
from backslice.program.flow import decode
from backslice.program.ranges import holds
from backslice.replay.timeline.probes import CodeProbe, Reason
from backslice.session import Debugger
from backslice.session.activations import function_of, lifetime
from backslice.session.cursor import advance, callee_base, tour
from backslice.symbols.descriptions import Frame
from backslice.terminal import printable_line

_STUB_SIZE = 16
_LONGEST_WAY_IN = 1 << 20
"""From a call to the callee's body, in instructions. The loader may have to look its name up."""


def calls_from(debugger: Debugger, frame: Frame, page: Page) -> Listing[Call]:
    """`frame` is a real one. The cursor stays."""
    assert frame.cfa is not None
    timeline, thread, slot = debugger.timeline, frame.thread, frame.cfa - 8
    clocks, has_function = lifetime(debugger, frame), function_of(debugger, frame) is not None

    def is_alive_at(clock: int) -> bool:
        advance(timeline, Time(clock))
        return any(each.id == thread for each in timeline.threads())

    with tour(timeline):
        # A cut may begin in the middle of a call.
        is_cut = clocks.start == timeline.recording.start and is_alive_at(clocks.start)
        base = callee_base(debugger.symbols, thread, frame.cfa) if is_cut else None
        followed = FollowedFrame(thread, slot, base - 8 if base else 0)
        has_left = has_function and clocks.end < timeline.recording.end and is_alive_at(clocks.end)
        tail_calls = int(has_left and timeline.registers(thread).sp == slot)

        wanted = range(page.skip, page.skip + page.limit)
        if page.from_end:
            wanted = page.among(frame_calls(timeline, followed, clocks, range(0))[0] + tail_calls)
        count, found = frame_calls(timeline, followed, clocks, wanted)
        if tail_calls and count in wanted:
            found.append(FrameCall(Time(clocks.end - 1), slot, Time(0)))
        count += tail_calls
        callees = _Callees(debugger)
        calls = [callees.enter(each, thread, is_tail_call=each.slot == slot) for each in found]
        CallReader(debugger, calls, shows_registers=False).read()
    return Listing(count, min(wanted.start, count), calls)


class _Callees:
    def __init__(self, debugger: Debugger) -> None:
        self._timeline, self._symbols = debugger.timeline, debugger.symbols
        self._known: dict[object, Routine] = {}

    def enter(self, found: FrameCall, thread: ThreadId, *, is_tail_call: bool) -> Call:
        timeline, clock = self._timeline, Time(found.clock + 1)
        advance(timeline, clock)
        target = timeline.registers(thread).pc
        routine = self._routine(target)
        returned = Time(found.returned + 1) if found.returned else None
        call = Call(routine, thread, clock, found.slot, True, returned, is_tail_call)
        if routine.body != target:
            until = returned or min(clock + _LONGEST_WAY_IN, timeline.recording.end)
            stop = timeline.forward([CodeProbe(routine.body, thread=thread)], until=Time(until))
            timeline.driver.check_interrupt()
            call.is_set_up = stop.reason is Reason.HIT
            call.clock = stop.clock if call.is_set_up else clock
        return call

    def _routine(self, target: Address) -> Routine:
        module = next((each for each in self._timeline.modules() if holds(each.span, target)), None)
        if module is None:
            return Routine(f"{target:#x}", None, target, target, (), None)
        if (module, target) not in self._known:
            symbol = self._symbols.symbol_at(target)
            name = symbol.name.removesuffix("@plt") if symbol and not symbol.offset else hex(target)
            found = routine_at(self._symbols.code, module, target, printable_line(name))
            self._known[module, target] = self._behind_stub(found) or found
        return self._known[module, target]

    def _behind_stub(self, stub: Routine) -> Routine | None:
        """The project's function in another module that a stub leads to."""
        assert stub.module is not None
        binary, start = read_binary(stub.module.copy), stub.entry - stub.module.bias
        code = decode(binary, [Range(start, start + _STUB_SIZE)]) if binary.is_stub(start) else []
        name = next(filter(None, (binary.imports.get(i.memory_displacement) for i in code[:2])), "")
        for module in self._timeline.modules() if name else ():
            if not is_system_module(module) and (
                entry := read_binary(module.copy).functions.get(name)
            ):
                return routine_at(self._symbols.code, module, entry + module.bias, stub.name)
        return None
