"""Finds between which clocks memory that is neither a block nor a frame had one meaning."""

from backslice.format.layout import C
from backslice.model import Range
from backslice.session import Debugger

_THREAD_LOCALS = 1 << 20
"""They lie at most so far below a thread's pointer, and above its stack."""


def mapping_lifetime(debugger: Debugger, address: int) -> Range:
    """Between the unmappings of the address that lie on either side of the cursor."""
    start, end = debugger.index.whole_run
    for event in debugger.recording.events():
        debugger.timeline.driver.check_interrupt()
        if event.kind == C.EVENT_UNMAP:
            first, size = C["Span"].words(event.payload)
        elif event.kind == C.EVENT_MOVE:
            first, _, size, _ = C["Move"].words(event.payload)
        else:
            continue
        if first <= address < first + size:
            if event.clock > debugger.clock:
                return Range(start, event.clock - 1)
            start = max(start, event.clock)
    return Range(start, end)


def thread_local_lifetime(debugger: Debugger, address: int) -> Range | None:
    """None unless it is a later thread's, whose memory others may have before and after."""
    timeline, recording = debugger.timeline, debugger.recording
    for thread in timeline.threads():
        registers = timeline.registers(thread.id)
        pointer = registers["fs_base"]
        if max(registers.sp, pointer - _THREAD_LOCALS) < address < pointer:
            start, end = debugger.index.whole_run
            exits = (
                each.clock
                for each in recording.events()
                if each.kind == C.EVENT_THREAD_EXIT and each.thread == thread.id
            )
            return Range(max(start, recording.thread_start(thread.id)), next(exits, end))
    return None
