"""A replay's state, or the change in it, as the events that would bring it about."""

from collections.abc import Iterator, Mapping

from backslice.format.events import Event
from backslice.format.layout import C, Headers
from backslice.format.recording import Recording
from backslice.model import Registers, Thread, ThreadId, Time
from backslice.replay.timeline.replay import Replay

R = Headers("reduce/protocol.h")

_REPLY_BYTES = 4 << 20


def snapshot(recording: Recording, replay: Replay) -> Iterator[bytes]:
    """Builds the whole state in a replay that has applied nothing. It comes in pieces."""
    clock = replay.clock
    yield Event(Time(0), C.EVENT_SKIP, ThreadId(0), C["Skip"].pack(clock=clock)).encode()
    yield b"".join(started(thread, clock).encode() for thread in recording.threads_at(clock))
    address = 0
    while True:
        request = R["ImageRequest"].pack(clock=clock, first=address, enough=_REPLY_BYTES)
        reply = replay.ask(R.REDUCE_IMAGE, request)
        yield reply[R["ImageProgress"].size :]
        (address,) = R["ImageProgress"].words(reply)
        if not address:
            break
    yield resumption(recording, replay, clock, {})


def started(thread: Thread, clock: Time) -> Event:
    payload = C["ThreadStart"].pack(system_id=thread.system_id)
    return Event(clock, C.EVENT_THREAD_START, thread.id, payload)


def all_registers(recording: Recording, replay: Replay) -> dict[ThreadId, Registers]:
    return {each.id: replay.registers(each.id) for each in recording.threads_at(replay.clock)}


def resumption(
    recording: Recording, replay: Replay, clock: Time, known: Mapping[ThreadId, Registers]
) -> bytes:
    """Gives every thread the replay's registers, starting from those `known`, and checks them."""
    events = [
        Event(clock, C.EVENT_REGISTERS, thread, change)
        for thread, registers in all_registers(recording, replay).items()
        if (change := _register_change(known.get(thread), registers))
    ]
    events.append(Event(clock, C.EVENT_SWITCH, replay.thread, b""))
    return b"".join(event.encode() for event in events) + check(replay, clock)


def check(replay: Replay, clock: Time) -> bytes:
    return Event(clock, C.EVENT_CHECK, replay.thread, replay.ask(R.REDUCE_HASH)).encode()


def _register_change(old: Registers | None, new: Registers) -> bytes:
    changed = [
        offset
        for offset in range(0, len(new.image), 8)
        if old is None or old.image[offset : offset + 8] != new.image[offset : offset + 8]
    ]
    mask = sum(1 << offset // 8 for offset in changed).to_bytes(C["RegisterChange"].size, "little")
    return mask + b"".join(new.image[at : at + 8] for at in changed) if changed else b""
