"""Finds every write to a variable while it exists."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from backslice.analyses.questions.heap_blocks import block_lifetime
from backslice.analyses.questions.mapped_memory import mapping_lifetime, thread_local_lifetime
from backslice.analyses.questions.pages import Listing, Page, Pager
from backslice.analyses.questions.scalars import ScalarText, scalar_text
from backslice.analyses.questions.shared_slots import shared_slot
from backslice.model import Address, Range, ThreadId, Time
from backslice.program.ranges import covers, holds, overlap
from backslice.replay.sandbox import SetMemory, alterations_in
from backslice.replay.timeline.probes import HitTable, WatchProbe
from backslice.session import Debugger, Watched
from backslice.session.activations import lifetime, real_frame
from backslice.session.cursor import advance, tour, walk_stack
from backslice.session.own_frames import own_frame, own_scope
from backslice.session.stop_records import Activation
from backslice.session.watches import locate, owning_frame, watched_text
from backslice.symbols.descriptions import Frame, Scope

_BYTES_SHOWN = 64
_NEIGHBOURS = "This is a bit-field, so some writes may be to a neighbour in its bytes."


@dataclass(frozen=True)
class Write:
    clock: Time
    """Just before it."""
    thread: ThreadId
    pc: int
    """0 if the kernel or another process made it."""
    writer: Scope = Scope(None, None)  # noqa: RUF009
    """The user's own line, which may have called a library."""
    value: str = ""


@dataclass(frozen=True)
class History:
    watched: Watched
    clocks: Range
    """Its lifetime."""
    writes: Listing[Write]


def history_of(debugger: Debugger, expression: str, frame: Frame, page: Page) -> History:
    """Of the memory that the expression names at the cursor, which stays."""
    located = locate(debugger.timeline, debugger.symbols, expression, frame, verb="followed")
    watched = _with_owner(debugger, located, frame)
    owner = _owner(debugger, watched)
    clocks = lifetime(debugger, owner) if owner else _lifetime_off_stack(debugger, watched)
    probe, pager = WatchProbe(watched.span, locates=True, alterations=True), Pager[Write](page)
    debugger.index.prepare_for(clocks)
    if owner and (slot := shared_slot(debugger, owner, watched.span.start)):
        hits = slot.own_writes(debugger.index, probe, clocks)
        pager.extend(Write(hit.clock, hit.thread, hit.values[0] or 0) for hit in hits)
    else:
        for table in debugger.index.scan_tables([probe], clocks):
            pager.add(len(table.clocks), partial(_write, table))
    found = pager.listing()
    is_bit_field = debugger.symbols.evaluate(expression, frame).is_bit_field
    texts = None if is_bit_field else scalar_text(debugger, f"({watched.type}) 0", frame.pc)
    with tour(debugger.timeline):
        writes = list(_read(debugger, watched, found.items, texts))
    return History(
        watched, clocks, replace(found, items=writes, notes=(_NEIGHBOURS,) * is_bit_field)
    )


def _with_owner(debugger: Debugger, watched: Watched, frame: Frame) -> Watched:
    """A pointer may lead into another thread's stack."""
    timeline, symbols = debugger.timeline, debugger.symbols
    if watched.scope or any(holds(each.span, watched.span.start) for each in timeline.modules()):
        return watched
    for thread in (each.id for each in timeline.threads() if each.id != frame.thread):
        if cfa := owning_frame(timeline, symbols, symbols.frame(thread), watched.span.start):
            return replace(watched, scope=Activation(thread, cfa, timeline.clock))
    return watched


def _owner(debugger: Debugger, watched: Watched) -> Frame | None:
    if (scope := watched.scope) is None:
        return None
    stack = walk_stack(debugger.symbols, scope.thread)
    return real_frame(debugger, next(each for each in stack if each.cfa == scope.cfa))


def _lifetime_off_stack(debugger: Debugger, watched: Watched) -> Range:
    address, whole_run = watched.span.start, debugger.index.whole_run
    if module := next((m for m in debugger.timeline.modules() if holds(m.span, address)), None):
        return whole_run if module.is_program else mapping_lifetime(debugger, address)
    return (
        thread_local_lifetime(debugger, address)
        or block_lifetime(debugger, address)
        or mapping_lifetime(debugger, address)
    )


def _write(table: HitTable, at: int) -> Write:
    return Write(Time(table.clocks[at]), ThreadId(table.threads[at]), table.values[0][at])


def _read(
    debugger: Debugger, watched: Watched, writes: list[Write], texts: ScalarText | None
) -> Iterator[Write]:
    timeline, symbols, span = debugger.timeline, debugger.symbols, watched.span
    project = symbols.code.project_ranges()
    altered = _set_by_user(debugger, span) if any(not each.pc for each in writes) else set()
    for done, write in enumerate(writes):
        timeline.driver.report_progress(done, len(writes))
        writer = own_scope(symbols.code, [write.pc]) if covers(project, write.pc) else None
        if not write.pc and write.clock + 1 in altered:
            writer = Scope("(set in the debugger)", None)
        elif writer is None:
            advance(timeline, write.clock)
            writer = _foreign_writer(debugger, write.thread)
        advance(timeline, Time(write.clock + 1))
        data = timeline.read_memory(Address(span.start), min(span.end - span.start, _BYTES_SHOWN))
        word = int.from_bytes(data, "little") if len(data) == span.end - span.start else None
        if (value := texts.of([word]) if texts else None) is None:
            value = watched_text(timeline, symbols, watched, write.thread) or data.hex(" ")
            if texts:
                texts.learn([word], value)
        yield replace(write, writer=writer, value=value)


def _set_by_user(debugger: Debugger, span: Range) -> set[int]:
    return {
        each.clock
        for each in alterations_in(debugger.recording)
        if isinstance(change := each.alteration, SetMemory)
        and overlap(span, Range(change.address, change.address + len(change.data)))
    }


def _foreign_writer(debugger: Debugger, thread: ThreadId) -> Scope:
    if all(each.id != thread for each in debugger.timeline.threads()):
        return Scope(None, None)
    frame = own_frame(debugger.symbols, thread) or debugger.symbols.frame(thread)
    return Scope(frame.function, frame.place)
