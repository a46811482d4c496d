"""Turns what a walk along copies found into a chain, with a name and a value at each hop."""

from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from pathlib import PurePath
from typing import NamedTuple

from backslice.analyses.slicing.answers import Chain, Criterion, End, Hop, Storage
from backslice.analyses.slicing.code_map import CodeMap
from backslice.analyses.slicing.naming import Name, Namer, show_bytes
from backslice.analyses.slicing.operands import follows_a_call
from backslice.analyses.slicing.walk import Walked, read_storage, storage_at
from backslice.analyses.slicing.walker_protocol import W, records
from backslice.analyses.slicing.wording import short
from backslice.format.recording import Recording
from backslice.format.saved_sources import is_system_module
from backslice.model import ThreadId, Time
from backslice.program.ranges import holds
from backslice.replay.timeline.syscall_names import syscall_name
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import read_word, seek, walk_stack
from backslice.symbols.descriptions import FrameKind
from backslice.symbols.symbols import Symbols

_RED_ZONE, _LARGEST_STACK, _DEEPEST_FRAME = 128, 64 << 20, 256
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
    W.END_FRESH_MEMORY: (End.NEVER_WRITTEN, "zero since its memory was mapped"),
    W.END_DISCARDED: (End.CONSTANT, "the zero that a system call left"),
    W.END_MUTED: (End.OUTSIDE, ""),
}
_RETURNED = "(returned)"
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


def build_chain(
    timeline: Timeline, code_map: CodeMap, namer: Namer | None, criterion: Criterion, walked: Walked
) -> Chain:
    """Moves the cursor, if there is a namer."""
    use = use_of(criterion)
    original = b""
    if namer and use.storage:
        seek(timeline, criterion.clock)
        original = read_storage(
            timeline, use.thread, replace(use.storage, size=min(use.storage.size, 64))
        )
        use = replace(use, value=use.value or show_bytes(original))
    hops, before_main = [use], False
    for _, line, thread, _, clock, written, space, address, size, *_ in records(
        "InstanceRecord", walked.tables[W.TABLE_INSTANCES]
    ):
        before_main = not line
        if before_main:
            continue
        where = code_map.line(line)
        storage = storage_at(space, address, size)
        hop = Hop(where.place, where.function, Time(clock), ThreadId(thread), storage=storage)
        hop = replace(hop, written=Time(written))
        if namer and not timeline.driver.interrupted:
            hop = _named(timeline, namer, hop, storage, written, {original: use.value})
        hops.append(hop)
    # The use's own line fetching the value is no hop.
    in_register = use.storage is not None and use.storage.in_register
    if in_register and len(hops) > 2 and hops[1].place == use.place:
        del hops[1]
    elif in_register and hops[-1].place == use.place and hops[-1].variable == _RETURNED:
        hops[-1] = replace(hops[-1], variable=str(hops[-1].storage))
    end, detail = _end(timeline, criterion, walked)
    if before_main and end in (End.CONSTANT, End.COMPUTED, End.ALLOCATED):
        end, detail = End.NEVER_WRITTEN, "the loader or the C library set it, and no line did"
    notes = [detail, *dict.fromkeys(walked.notes)]
    if walked.state.get("narrowed"):
        notes.append("only the part that was written last is followed")
    if criterion.is_bit_field and len(hops) > 1:
        notes.append("this is a bit-field, so the write may be one to a neighbour in its bytes")
    detail = "; ".join(filter(None, notes))
    omitted = walked.state.get("omitted", 0)
    return Chain(tuple(hops), end, detail, omitted, _last_read(criterion, walked))


def _last_read(criterion: Criterion, walked: Walked) -> Storage | None:
    state = walked.state
    last = storage_at(state["space"], state["start"], 1) if state.get("start") else None
    return last or next(iter(criterion.storage), None)


def _named(
    timeline: Timeline,
    namer: Namer,
    hop: Hop,
    storage: Storage,
    written: int,
    known: dict[bytes, str | None],
) -> Hop:
    name = namer.name(written + 1, hop.thread, hop.place, storage)
    data = read_storage(timeline, hop.thread, storage)
    # A line may have code in several functions, such as a lambda and the one around it.
    hop = replace(hop, function=namer.function_at(hop.thread, hop.place) or hop.function)
    if not name.variable and not storage.in_register and written == hop.clock:
        # The write may have changed what its own left side means, as in `*p++ = x`.
        name = replace(namer.name(written, hop.thread, hop.place, storage), value=None)
    if name.is_private:  # The object is only half updated, so its own value would be garbage.
        name = Name(f"(in {name.variable})", None)
    variable = name.variable or str(storage)
    if not name.variable and storage.in_register and "return" in namer.text_of(hop.place):
        variable = _RETURNED if variable in ("$rax", "$xmm0", "$st0") else variable
    same = next((value for whole, value in known.items() if whole and data.startswith(whole)), None)
    return replace(hop, variable=variable, value=name.value or same or show_bytes(data))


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


def cut_at_uninitialised(timeline: Timeline, symbols: Symbols, chain: Chain) -> Chain:
    """A local that holds what an earlier call left on the stack was never written.

    Moves the cursor.
    """
    shown = len(chain.hops) - bool(chain.omitted)
    for index, (reader, writer) in enumerate(pairwise(chain.hops[:shown])):
        if writer.storage is None or writer.storage.in_register:
            continue
        address, thread = writer.storage.start, reader.thread
        holder = partial(_call_holding, timeline, symbols, thread, address)
        later = holder(reader.written or reader.clock)
        earlier = later and holder(writer.written or writer.clock)
        # The read lies between the reader's two clocks, and `longjmp` leaves frames meanwhile.
        if _differ(earlier, later) and _differ(earlier, holder(reader.clock)):
            detail = "it is what an earlier call left on the stack"
            if writer.place:
                detail += f", at {short(writer.place)}"
            return Chain(chain.hops[: index + 1], End.NEVER_WRITTEN, detail)
    return chain


class _Call(NamedTuple):
    base: int
    function: str | None
    caller: int | None
    """The return address. None if it has been overwritten."""


def _differ(earlier: _Call | None, later: _Call | None) -> bool:
    if earlier is None or later is None:
        return later is not None
    if earlier.caller is None or later.caller is None:
        return (earlier.base, earlier.function) != (later.base, later.function)
    return (earlier.base, earlier.caller) != (later.base, later.caller)


def _call_holding(
    timeline: Timeline, symbols: Symbols, thread: ThreadId, address: int, clock: Time
) -> _Call | None:
    """The thread's call whose locals hold `address`."""
    seek(timeline, clock)
    if all(each.id != thread for each in timeline.threads()):
        return None
    if not -_RED_ZONE <= address - timeline.registers(thread).sp < _LARGEST_STACK:
        return None
    for frame in islice(walk_stack(symbols, thread), _DEEPEST_FRAME):
        if frame.cfa and address < frame.cfa and frame.kind is not FrameKind.INLINED:
            # Neither the return address, nor what lies between a handler's stack and the thread's.
            if address >= frame.cfa - 8 or frame.kind is FrameKind.SIGNAL:
                return None
            caller = read_word(timeline, frame.cfa - 8)
            return _Call(
                frame.cfa, frame.function, caller if follows_a_call(timeline, caller) else None
            )
    return None
