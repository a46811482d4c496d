"""Turns what a walk along one value found into a chain, and says why it ends."""

from dataclasses import replace
from pathlib import PurePath

from backslice.analyses.slicing.answers import Chain, Criterion, End, Hop, Storage
from backslice.analyses.slicing.code_map import CodeMap
from backslice.analyses.slicing.criteria import thread_pc
from backslice.analyses.slicing.foreign_code import foreign_code
from backslice.analyses.slicing.walk import Walked, storage_at
from backslice.analyses.slicing.walker_protocol import W, records
from backslice.format.recording import Recording
from backslice.format.saved_sources import is_system_module
from backslice.model import ThreadId, Time
from backslice.program.ranges import holds
from backslice.replay.timeline.syscall_names import syscall_name
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import seek
from backslice.symbols.symbols import Symbols

_ENDS = {
    W.END_CONSTANT: (End.CONSTANT, ""),
    W.END_READ_ONLY: (End.CONSTANT, ""),
    W.END_COMPUTED: (End.COMPUTED, ""),
    W.END_STACK_ADDRESS: (End.COMPUTED, "an address on the stack"),
    W.END_ALLOCATED: (End.ALLOCATED, ""),
    W.END_SYSCALL: (End.INPUT, "from the kernel"),
    W.END_PROCESSOR: (End.INPUT, "from the processor"),
    W.END_SIGNAL: (End.INPUT, "delivered with a signal"),
    W.END_FILE: (End.INPUT, "from a mapped file"),
    W.END_SHARED: (End.INPUT, "written by another process or mapping"),
    W.END_FRESH_MEMORY: (End.NEVER_WRITTEN, "zero since its memory was mapped"),
    W.END_DISCARDED: (End.CONSTANT, "the zero that a system call left"),
    W.END_MUTED: (End.OUTSIDE, ""),
}
_INITIAL_VALUE = (End.NEVER_WRITTEN, "its initial value")


def use_of(criterion: Criterion) -> Hop:
    storage = criterion.storage[0] if criterion.storage else None
    # A crash's text names its signal, but the value is that of the operand at fault.
    variable = str(storage) if storage and criterion.control else criterion.text
    return Hop(
        criterion.place,
        criterion.function,
        criterion.clock,
        criterion.thread,
        variable,
        criterion.value,
        storage,
    )


def hops_so_far(code_map: CodeMap, criterion: Criterion, walked: Walked) -> list[Hop]:
    """Of a walk that is not over: those whose lines are known."""
    found = records("InstanceRecord", walked.tables[W.TABLE_INSTANCES])
    return [use_of(criterion)] + [
        Hop(line.place, line.function, Time(clock), ThreadId(thread))
        for _, number, thread, _, clock, *_, pc, _ in found
        if number
        for line in [code_map.line(number, pc, clock)]
    ]


def build_chain(
    timeline: Timeline,
    symbols: Symbols,
    code_map: CodeMap,
    criterion: Criterion,
    walked: Walked,
) -> Chain:
    """Its hops have no names yet. Moves the cursor."""
    state, hops, start_up = walked.state, [use_of(criterion)], None
    found = records("InstanceRecord", walked.tables[W.TABLE_INSTANCES])
    # What a loop computes round after round begins nowhere but in that loop.
    looping = state.get("looping_hop")
    for _, number, thread, _, clock, written, space, address, size, *_, pc, computes in found[
        : looping or None
    ]:
        storage = storage_at(space, address, size)
        hop = Hop(
            None,
            "",
            Time(clock),
            ThreadId(thread),
            "",
            None,
            storage,
            Time(written),
            bool(computes),
        )
        if number:
            line = code_map.line(number, pc, clock)
            hop = replace(hop, place=line.place, function=line.function)
        elif foreign := foreign_code(timeline, symbols, Time(written), hop.thread):
            hop = replace(hop, function=foreign.name)
        if hop.place or hop.function:
            hops.append(hop)
            start_up = None
        else:
            start_up = start_up or hop
    end, detail = _end(timeline, criterion, walked)
    if (end, detail) == _INITIAL_VALUE and hops[-1].computes:
        end, detail = End.COMPUTED, "from a variable that still has its initial value"
    notes = [detail, *dict.fromkeys(walked.notes)]
    is_made = end in (End.CONSTANT, End.COMPUTED, End.ALLOCATED)
    if is_made and start_up:
        end, notes[0] = End.NEVER_WRITTEN, "the loader or the C library set it, and no line did"
    elif is_made and len(hops) > 1 and state["end"] and not looping:
        notes.append(
            _foreign_origin(timeline, symbols, code_map, hops[-1], Time(state["end_clock"]))
        )
    if state.get("narrowed"):
        notes.append("only the part that was written last is followed")
    if criterion.is_bit_field and len(hops) > 1:
        notes.append("this is a bit-field, so the write may be one to a neighbour in its bytes")
    operands = tuple(
        Criterion(Time(clock), hops[-1].thread, (storage_at(*where),))
        for clock, *where in records("OperandRecord", walked.tables[W.TABLE_OPERANDS])
    )
    detail, omitted = "; ".join(filter(None, notes)), 0 if looping else state.get("omitted", 0)
    chain = Chain(tuple(hops), end, detail, omitted, _last_read(criterion, walked), operands)
    ended_at = Time(state["end_clock"]) if state.get("end") else None
    is_partial = bool(state.get("narrowed"))
    return replace(chain, is_partial=is_partial, start_up=start_up, ended_at=ended_at)


def _foreign_origin(
    timeline: Timeline, symbols: Symbols, code_map: CodeMap, hop: Hop, clock: Time
) -> str:
    """Names the code that made the value, if that has no line to show."""
    if timeline.driver.interrupted or hop.written is None:
        return ""
    if hop.place and code_map.line_at(thread_pc(timeline, clock, hop.thread), clock):
        return ""
    foreign = foreign_code(timeline, symbols, clock, hop.thread)
    if foreign is None:
        return ""
    return f"in {foreign.name}" + (f", from `{foreign.called}`" if foreign.called else "")


def joined(first: Chain, rest: Chain) -> Chain:
    """The chain that goes on from `first` with `rest`, the chain of one of its operands."""
    return replace(rest, hops=(*first.hops, *rest.hops[1:]))


def _last_read(criterion: Criterion, walked: Walked) -> Storage | None:
    state = walked.state
    last = storage_at(state["space"], state["start"], 1) if state.get("start") else None
    return last or next(iter(criterion.storage), None)


def _end(timeline: Timeline, criterion: Criterion, walked: Walked) -> tuple[End, str]:
    state, recording = walked.state, timeline.recording
    end = state.get("end", W.END_NONE)
    if end == W.END_NONE and walked.cancelled:
        return End.CANCELLED, ""
    if end == W.END_NONE and walked.reached > recording.start:
        return End.OUTSIDE, ""
    if recording.segment.excerpt and end == W.END_NONE:
        return End.OUTSIDE, "before this cut begins"
    by_event = end in (W.END_SYSCALL, W.END_PROCESSOR, W.END_SIGNAL)
    if recording.segment.excerpt == "slice" and by_event and state["space"] == W.IN_REGISTER:
        return End.OUTSIDE, "by a system call or by code that this recording skips"
    if state.get("syscall"):
        call = f"the system call `{syscall_name(state['syscall'] - 1)}`"
        if end == W.END_DISCARDED:
            return End.CONSTANT, f"the zero that {call} left"
        return End.INPUT, f"from {call}"
    last = _last_read(criterion, walked)
    address = last.start if last and not last.in_register else 0
    if end in (W.END_NONE, W.END_FILE, W.END_FRESH_MEMORY) and any(
        holds(module.span, address) for module in recording.modules()
    ):
        return _INITIAL_VALUE
    if end == W.END_READ_ONLY and (library := _system_library_at(recording, address)):
        # As the digits are that `printf` writes, or the letters that `toupper` gives.
        return End.CONSTANT, f"looked up in {library}, and a slice shows what chose it"
    if end != W.END_NONE:
        return _ENDS[end]
    seek(timeline, recording.start)
    if address >= timeline.registers().sp:
        return End.INPUT, "from the arguments or the environment"
    return End.NEVER_WRITTEN, ""


def _system_library_at(recording: Recording, address: int) -> str | None:
    module = next((each for each in recording.modules() if holds(each.span, address)), None)
    is_system = module and not module.is_program and is_system_module(module)
    return PurePath(module.path).name if module and is_system else None
