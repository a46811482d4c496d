"""Where a failure first shows, as a criterion to slice from."""

from backslice.analyses.altering.comparison import common_length
from backslice.analyses.altering.verdicts import Expectation
from backslice.analyses.slicing.answers import Criterion, Storage
from backslice.analyses.slicing.slicer import Slicer
from backslice.model import Output, Time
from backslice.session import Debugger
from backslice.session.cursor import excursion, read_word, seek

_WRITE, _WRITEV = 1, 20
_MOST_BYTES = 4096


def symptom(debugger: Debugger, expectation: Expectation) -> Criterion:
    recording = debugger.recording
    if recording.fatal_signal:
        return debugger.state(Slicer.of).crash()
    writes = [each for each in recording.output(-1) if each.stream == 1]
    if expectation.stdout is not None:
        right = common_length(b"".join(each.data for each in writes), expectation.stdout)
        for write in writes:
            if right < len(write.data):
                return _written(debugger, write, right, 1)
            right -= len(write.data)
    if writes and expectation.exit_code in (None, recording.exit_code):
        start = max(len(writes[-1].data) - _MOST_BYTES, 0)
        return _written(debugger, writes[-1], start, len(writes[-1].data) - start)
    clock = Time(max(recording.end - 1, recording.start))
    with excursion(debugger.timeline):
        seek(debugger.timeline, clock)
        thread = debugger.timeline.current_thread
    return Criterion(clock, thread, (Storage.register("edi"),), "the exit status", control=True)


def _written(debugger: Debugger, write: Output, offset: int, size: int) -> Criterion:
    timeline, clock = debugger.timeline, Time(write.clock - 1)
    storage: tuple[Storage, ...] = ()
    with excursion(timeline):
        seek(timeline, clock)
        thread, registers = timeline.current_thread, timeline.registers()
        if registers["rax"] == _WRITE:
            storage = (Storage.memory(registers["rsi"] + offset, size),)
        elif registers["rax"] == _WRITEV:
            for vector in range(registers["rsi"], registers["rsi"] + 16 * registers["rdx"], 16):
                base, length = read_word(timeline, vector), read_word(timeline, vector + 8)
                if offset < length:
                    storage = (Storage.memory(base + offset, min(size, length - offset)),)
                    break
                offset -= length
    return Criterion(clock, thread, storage, "the wrong output", control=True)
