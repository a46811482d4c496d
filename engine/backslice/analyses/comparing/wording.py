"""Says in the source's own terms how two runs differ at a deed. This moves their cursors."""

from itertools import count
from pathlib import PurePath
from typing import Literal

from backslice.analyses.comparing.alignment import Mismatch, Parting, Side
from backslice.analyses.comparing.deeds import Deed
from backslice.analyses.comparing.sites import Action, Meaning
from backslice.analyses.comparing.sources import Edit
from backslice.analyses.slicing.answers import Storage
from backslice.analyses.slicing.naming import Name, Namer, show_bytes
from backslice.model import Range, ThreadId, Time, signal_name
from backslice.replay.timeline.probes import WatchProbe
from backslice.session.cursor import seek
from backslice.session.own_frames import own_frame
from backslice.symbols.descriptions import Place

Kind = Literal["control", "value", "read", "source"]

_STAYS = "stays on this line"
_MISMATCHES: dict[Action, Kind] = {
    Action.LINE: "source",
    Action.READ: "read",
    Action.WRITE: "value",
}


def meaning(side: Side, deed: Deed) -> Meaning:
    return side.deeds.sites.meaning(deed.key)


def kind_of(sides: tuple[Side, Side], step: Mismatch | Parting) -> Kind:
    if isinstance(step, Mismatch):
        return _MISMATCHES[meaning(sides[0], step.deeds[0]).action]
    moves = zip(sides, map(_next_move, sides, step.positions), strict=True)
    is_edit = any(deed and meaning(side, deed).edit is Edit.UNMATCHED for side, deed in moves)
    return "source" if is_edit else "control"


def describe(sides: tuple[Side, Side], step: Mismatch | Parting) -> str | None:
    """None if it tells nothing, as where only padding differs."""
    if isinstance(step, Mismatch):
        return _of_mismatch(sides, step.deeds)
    assert step.last
    here = list(map(meaning, sides, step.last))
    ours, theirs = map(_next_move, sides, step.positions)
    moves = list(map(_of_move, sides, (ours, theirs), (each.line.place for each in here)))
    if moves == [_STAYS] * 2 or (ours and theirs and ours.key == theirs.key):
        return None if here[0].edit is Edit.CHANGED else "The runs part within this line."
    return f"The first run {moves[0]}, and the second {moves[1]}."


def _next_move(side: Side, position: int) -> Deed | None:
    """The next line or call."""
    deeds = map(side.at, count(position))
    return next(d for d in deeds if not d or meaning(side, d).action in (Action.LINE, Action.CALL))


def _of_move(side: Side, deed: Deed | None, here: Place) -> str:
    if deed is None:
        return _ending(side, here)
    then = meaning(side, deed)
    if then.action is Action.CALL:
        return f"calls `{then.line.function}`"
    if then.line.place == here:
        return _STAYS
    new = " (only in its build)" if then.edit is Edit.UNMATCHED else ""
    return f"goes on to {_line(then.line.place, here)}{new}"


def _ending(side: Side, here: Place) -> str:
    recording = side.deeds.run.recording
    if all(each.id != side.thread for each in recording.threads_at(recording.end)):
        return "ends this thread"
    crash = recording.fatal_signal
    if crash and crash.thread == side.thread:
        place = _place_at(side, side.thread, recording.end)
        elsewhere = f" on {_line(place, here)}" if place and place != here else ""
        return f"is killed by {signal_name(crash.number)}{elsewhere}"
    return "ends" if recording.thread_count == 1 else "ends before this thread gets further"


def _of_mismatch(sides: tuple[Side, Side], deeds: tuple[Deed, Deed]) -> str | None:
    here = meaning(sides[0], deeds[0])
    if here.action is Action.LINE:
        return "The two builds have different source here."
    origins = ["", ""]
    if here.action is Action.READ:
        writers = list(map(_last_writer, sides, deeds))
        if not any(is_other for _, is_other in writers):
            return None  # The thread's own write has been compared already.
        origins = [f" ({text})" for text, _ in writers]
    bits = deeds[0].value ^ deeds[1].value
    differing_byte = ((bits & -bits).bit_length() - 1) // 8
    ours, theirs = (_name(*each, differing_byte) for each in zip(sides, deeds, strict=True))
    if ours.variable and theirs.variable:
        if ours.value == theirs.value:
            return None
        verb = "is read as" if here.action is Action.READ else "becomes"
        subject, values = f"`{ours.variable}` {verb}", [ours.value, theirs.value]
        if theirs.variable != ours.variable:
            values[1] = f"`{theirs.variable}` {verb} {theirs.value}"
    else:
        subject = "The line reads" if here.action is Action.READ else "The line writes"
        values = [show_bytes(d.value.to_bytes(d.size, "little"), _storage(d)) for d in deeds]
    return (
        f"{subject} {values[0]} in the first run{origins[0]}, "
        f"and {values[1]} in the second{origins[1]}."
    )


def _storage(deed: Deed) -> Storage:
    return Storage.memory(deed.address, deed.size)


def _name(side: Side, deed: Deed, byte: int) -> Name:
    """One store may fill several variables, so it is that of the byte which differs."""
    run, place = side.deeds.run, meaning(side, deed).line.place
    storage = Storage.memory(deed.address + byte, 1)
    return Namer(run.timeline, run.symbols).name(deed.clock, side.thread, place, storage)


def _last_writer(side: Side, read: Deed) -> tuple[str, bool]:
    """Also whether that is another thread."""
    run, span = side.deeds.run, Range(read.address, read.address + read.size)
    hit = run.index.last_hit([WatchProbe(span)], Range(run.recording.start, read.clock - 1))
    if hit is None:
        return "not yet written", False
    place = _place_at(side, hit.thread, hit.clock)
    where = f" on {_line(place, meaning(side, read).line.place)}" if place else ""
    return f"from thread {hit.thread}{where}", hit.thread != side.thread


def _place_at(side: Side, thread: ThreadId, clock: Time) -> Place | None:
    seek(side.deeds.run.timeline, clock)
    frame = own_frame(side.deeds.run.symbols, thread)
    return frame.place if frame else None


def _line(place: Place, here: Place) -> str:
    is_near = place.file == here.file
    return f"line {place.line}" if is_near else f"{PurePath(place.file).name}:{place.line}"
