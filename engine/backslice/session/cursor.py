"""Moves the cursor and puts it back, and walks the stack there."""

from collections.abc import Iterator
from contextlib import contextmanager

from backslice.errors import Cancelled
from backslice.model import Address, ThreadId, Time
from backslice.replay.timeline.timeline import Timeline
from backslice.symbols.descriptions import Frame
from backslice.symbols.symbols import Symbols

_NEAR = 1 << 22
"""Running this many instructions takes about as long as a fork."""


def seek(timeline: Timeline, clock: Time) -> None:
    if timeline.clock != clock:
        timeline.seek(clock)


def force_seek(timeline: Timeline, clock: Time) -> None:
    """Seeks even if the user interrupts. The interrupt then takes effect on what follows."""
    interrupted = False
    while timeline.clock != clock:
        try:
            timeline.seek(clock)
        except Cancelled:
            interrupted = True
            timeline.clear_interrupt()
    if interrupted:
        timeline.interrupt()


@contextmanager
def excursion(timeline: Timeline) -> Iterator[None]:
    """Puts the cursor back afterwards."""
    home = timeline.clock
    try:
        yield
    finally:
        force_seek(timeline, home)


@contextmanager
def tour(timeline: Timeline) -> Iterator[None]:
    """An excursion with many calls of `advance`, which may use up the cursor's process."""
    home = timeline.clock
    timeline.pin()
    try:
        with excursion(timeline):
            yield
    finally:
        timeline.unpin(home)


def advance(timeline: Timeline, clock: Time) -> None:
    """Like `seek`, but prepares for no step back, which makes it far cheaper."""
    if 0 < clock - timeline.clock <= _NEAR:
        timeline.forward(until=clock)
        timeline.driver.check_interrupt()
    elif clock != timeline.clock:
        timeline.anchor(clock)
    seek(timeline, clock)


def read_word(timeline: Timeline, address: int) -> Address:
    return Address(int.from_bytes(timeline.read_memory(Address(address), 8), "little"))


def walk_stack(symbols: Symbols, thread: ThreadId) -> Iterator[Frame]:
    """The frames, innermost first, unwound only as far as they are used."""
    start, count = 0, 4
    while True:
        frames = symbols.stack(thread, start, count)
        yield from frames
        if len(frames) < count:
            return
        start, count = start + count, 4 * count


def callee_base(symbols: Symbols, thread: ThreadId, cfa: Address) -> Address | None:
    """Where the stack of the calls made by the frame at `cfa` begins. None if it is on top."""
    base = None
    for frame in walk_stack(symbols, thread):
        if frame.cfa == cfa:
            break
        if frame.cfa is not None and frame.cfa < cfa:
            base = frame.cfa
    return base
