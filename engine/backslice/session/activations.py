"""One call of a function: its frame at a line's execution, and the clocks between which it runs."""

from dataclasses import replace

from backslice.errors import Cancelled
from backslice.model import Range, Time
from backslice.program.ranges import merged
from backslice.replay.timeline.probes import CodeProbe, Reason, Step, Stop
from backslice.session.cursor import callee_base, excursion, seek, walk_stack
from backslice.session.debugger import Debugger
from backslice.session.executions import Execution
from backslice.session.locations import Location
from backslice.symbols.descriptions import Frame, FrameKind, Function


def frame_at(debugger: Debugger, location: Location) -> Frame:
    """Moves the cursor to that execution of the line."""
    timeline, symbols = debugger.timeline, debugger.symbols
    execution = debugger.executions.find(location)
    seek(timeline, execution.clock)
    thread = execution.thread
    function = symbols.code.function_at(pc := timeline.registers(thread).pc)
    # In a function of one line, the arguments are not in place before its body.
    if function and pc == function.entry != function.body:
        body = function.row_at(function.body)
        if body and body.place == execution.place:
            probe = CodeProbe(function.body, thread=thread)
            timeline.forward([probe], Step(thread, merged(function.ranges)))
    frames = symbols.stack(thread, 0, 32)
    here = (each for each in frames if each.place == execution.place and each.pc == frames[0].pc)
    return next(here, None) or replace(frames[0], place=execution.place)


def execution_of(debugger: Debugger, frame: Frame) -> Execution | None:
    """The execution of its line that a frame is in at the cursor."""
    if frame.place is None:
        return None
    base = callee_base(debugger.symbols, frame.thread, frame.cfa) if frame.cfa else None
    sp = base or debugger.timeline.registers(frame.thread).sp
    return debugger.executions.current(
        Location(frame.place.file, frame.place.line), frame.thread, sp
    )


def real_frame(debugger: Debugger, frame: Frame) -> Frame:
    """The one that has the stack of an inlined call, or of one that left by a jump."""
    outer = (
        each for each in walk_stack(debugger.symbols, frame.thread) if each.level >= frame.level
    )
    return next((each for each in outer if each.kind is FrameKind.NORMAL), frame)


def function_of(debugger: Debugger, frame: Frame) -> Function | None:
    is_caller = frame.pc != debugger.timeline.registers(frame.thread).pc
    return debugger.symbols.code.function_at(frame.pc - is_caller, frame.module)


def lifetime(debugger: Debugger, frame: Frame, *, with_tail_call: bool = False) -> Range:
    """From the call's first instruction to just after its last. `frame` is a real one."""
    timeline, thread = debugger.timeline, frame.thread
    assert frame.cfa is not None
    whole = own = Step(thread, frame_base=frame.cfa)
    if function := function_of(debugger, frame):
        base = callee_base(debugger.symbols, thread, frame.cfa)
        own = Step(thread, merged(function.ranges), frame_base=base)
    with excursion(timeline):
        here = timeline.clock
        called = _arrived(timeline.backward(step=own))
        start = called.clock + (called.reason is Reason.STEP)
        seek(timeline, here)
        step, end = whole if with_tail_call else own, Time(timeline.recording.end)
        return Range(start, _arrived(timeline.forward(step=step, until=end)).clock)


def _arrived(stop: Stop) -> Stop:
    if stop.reason is Reason.INTERRUPTED:
        raise Cancelled
    return stop
