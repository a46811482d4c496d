"""Makes an alteration: in the real program at the live end, and otherwise in a new branch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from backslice.analyses.altering.branches import Branches, Node
from backslice.analyses.altering.edits import Edit, Span, first_instance, no_such_instance, schedule
from backslice.analyses.altering.labels import Label, MadeAlteration, made_in
from backslice.analyses.altering.targets.target import Target, Verb
from backslice.errors import BacksliceError
from backslice.model import Address, Time
from backslice.replay.sandbox import (
    Alteration,
    Ending,
    Lift,
    Redirect,
    SetMemory,
    SetRegisters,
    alter_live,
    at_live_end,
)
from backslice.session import Debugger, Location, Stopped
from backslice.session.cursor import excursion, seek
from backslice.session.hit_history import Instances
from backslice.symbols.descriptions import Frame, Place

_LONGEST_DESCRIPTION = 200


@dataclass(frozen=True)
class Altered:
    label: Label
    node: Node | None
    """The new branch. None if the real program was altered."""
    stopped: Stopped
    notes: tuple[str, ...] = ()


def find_target(debugger: Debugger, verb: Verb, location: Location) -> Target:
    from backslice.analyses.altering.targets.finder import Targets

    return debugger.state(Targets).find(verb, location)


def alter_code(debugger: Debugger, target: Target, which: Span | int) -> Altered:
    """`all` and `once` count from the cursor, unless no instance lies ahead of it."""
    timeline, notes = debugger.timeline, list(target.notes)
    edit = Edit(target, which, debugger.clock)
    is_live = at_live_end(timeline)
    first = None if is_live and isinstance(which, Span) else first_instance(timeline, edit)
    may_come = timeline.live and (isinstance(which, Span) or which > 0)
    if first is None and not may_come and isinstance(which, Span):
        edit = Edit(target) if which is Span.ALL else Edit(target, -1)
        first = first_instance(timeline, edit)
        meant = "all of the run's are" if which is Span.ALL else "the last one is"
        if debugger.clock != debugger.recording.end or which is Span.ONCE:
            notes.append(f"No instance lies ahead of the cursor, so {meant} altered.")
    if first is None and not may_come:
        raise no_such_instance(timeline, edit)
    clock = debugger.clock if first is None else first
    alterations = schedule(timeline, [edit], [first], clock)
    return _apply(debugger, clock, alterations, notes)


def alter_at(debugger: Debugger, verb: Verb, location: Location, clock: Time) -> Altered:
    """Alters the instance that is under way at `clock`, or else the next."""
    timeline = debugger.timeline
    timeline.check_clock(clock)
    if verb is Verb.SWITCH and location.column is None:
        target = _condition_running(debugger, location, clock)
    else:
        target = find_target(debugger, verb, location)
    edit = Edit(target, Span.ONCE, clock)
    first = first_instance(timeline, edit)
    if first is None:
        raise BacksliceError(f"It is not reached at or after clock {clock}. Give an earlier one.")
    return _apply(debugger, first, schedule(timeline, [edit], [first], first), target.notes)


def _condition_running(debugger: Debugger, location: Location, clock: Time) -> Target:
    """The clock can tell which of a line's conditions is meant."""
    from backslice.analyses.altering.targets.finder import Targets

    with excursion(debugger.timeline):
        seek(debugger.timeline, clock)
        pc = debugger.timeline.registers().pc
    place = Place(debugger.symbols.code.resolve_file(location.file), location.line)
    for each in debugger.state(Targets).switchable(place):
        if isinstance(each, Target) and any(probe.address == pc for probe in each.plan.probes):
            return each
    return find_target(debugger, Verb.SWITCH, location)


def branch_with(debugger: Debugger, edits: Sequence[Edit]) -> Node:
    """One branch with all the edits, which is not entered."""
    timeline, recording = debugger.timeline, debugger.recording
    firsts = [first_instance(timeline, edit) for edit in edits]
    reached = [first for first in firsts if first is not None]
    for edit, first in zip(edits, firsts, strict=True):
        if first is None and isinstance(edit.which, int) and (edit.which < 0 or not reached):
            raise no_such_instance(timeline, edit)
    clock = min(reached, default=recording.start)
    carried, losses = _carry_over(debugger, clock)
    for loss in losses:
        debugger.listener.message(loss)
    alterations = [*schedule(timeline, edits, firsts, clock), *carried]
    title = "; ".join(edit.label().description for edit in edits)
    return debugger.state(Branches).create(clock, alterations, title)


def assign(debugger: Debugger, expression: str, value: str, frame: Frame) -> Altered:
    _check_not_over(debugger)
    changes = debugger.symbols.assignment(expression, value, frame)
    place = frame.place
    description = f"set {expression} = {value}"[:_LONGEST_DESCRIPTION]
    label = Label("set", description, place.file if place else None, place.line if place else None)
    labelled = [msgspec.structs.replace(each, label=label.encode()) for each in changes]
    notes = []
    if "$" not in expression and any(isinstance(each, SetRegisters) for each in changes):
        notes.append(
            "The variable is in a register. Optimised code may go on with other copies of its "
            "old value, or with what it computed from that."
        )
    return _apply(debugger, debugger.clock, labelled, notes, stays=True)


def write_memory(debugger: Debugger, address: Address, data: bytes) -> Altered:
    _check_not_over(debugger)
    readable = len(debugger.timeline.read_memory(address, len(data)))
    if readable < len(data):
        raise debugger.timeline.unreadable(address + readable)
    label = Label("set", f"write {len(data)} bytes at {address:#x}")
    return _apply(debugger, debugger.clock, [SetMemory(address, data, label.encode())], stays=True)


def lift(debugger: Debugger, number: int) -> MadeAlteration:
    """Lets the real program run as it was written again."""
    branches = debugger.state(Branches)
    timeline = branches.original.branch_state.timeline
    made = made_in(timeline.recording)
    if not 1 <= number <= len(made) or made[number - 1].fired is None or made[number - 1].lifted:
        raise BacksliceError(f"No switch or suppression {number} is in force. See `branch list`.")
    if not timeline.live:
        raise BacksliceError("The program has ended, and what it did stays in the recording.")
    home = timeline.clock
    try:
        seek(timeline, timeline.recording.end)
        alter_live(timeline, [Lift(made[number - 1].parts[0].alteration.label)])
    finally:
        seek(timeline, home)
    return made[number - 1]


def _check_not_over(debugger: Debugger) -> None:
    recording = debugger.recording
    if debugger.clock == recording.end and recording.exit_code is not None:
        raise BacksliceError("The program has exited here. Go back to before it uses the value.")


def _apply(
    debugger: Debugger,
    clock: Time,
    alterations: Sequence[Alteration],
    notes: Sequence[str] = (),
    stays: bool = False,
) -> Altered:
    label = msgspec.json.decode(alterations[0].label, type=Label)
    branches, timeline, before = debugger.state(Branches), debugger.timeline, debugger.stopped
    thread, level, hidden = debugger.thread, debugger.frame_level, debugger.hidden_frames
    shown, cursor = hidden(thread), debugger.clock
    if clock == cursor and at_live_end(timeline):
        alter_live(timeline, alterations)
        debugger.symbols.invalidate()
        return Altered(label, None, replace(before, thread=thread), tuple(notes))
    if clock == cursor == timeline.recording.end and timeline.live:
        # A branch from here would wait for the same thing, which no recording holds yet.
        raise BacksliceError(
            "The program is waiting in a system call, where it cannot be altered. Step, or "
            "continue to a breakpoint, and try again there."
        )
    carried, losses = _carry_over(debugger, clock)
    node = branches.create(clock, [*alterations, *carried], label.description)
    was_at_end = cursor == debugger.recording.end and not timeline.live
    stopped = branches.enter(node)
    # The end of an endless branch is arbitrary, and far away.
    if was_at_end and not stays and node.outcome.ending is not Ending.ENDLESS:
        stopped = debugger.goto_end()
    elif cursor <= clock:
        seek(debugger.timeline, cursor)
        stopped = debugger.goto(cursor, thread, shown)
        if level and debugger.frames(limit=1, start=level):
            debugger.select_frame(level)
    return Altered(label, node, stopped, (*notes, *losses))


def _carry_over(debugger: Debugger, clock: Time) -> tuple[list[Alteration], list[str]]:
    """A nested branch keeps the later alterations of its parent, with their instance numbers."""
    carried: list[Alteration] = []
    losses = []
    for made in made_in(debugger.recording):
        label = made.label
        if made.clock <= clock:
            continue
        if made.fired is None or made.lifted or label.file is None or label.line is None:
            losses.append(f"`{label.description}` came later, and is not part of this branch.")
            continue
        location = Location(label.file, label.line, label.column)
        target = find_target(debugger, Verb(label.kind), location)
        passed = Instances(debugger.timeline, target.plan.probes).count(clock, made.clock)
        carried += (
            msgspec.structs.replace(part.alteration, skip=part.alteration.skip + passed)
            for part in made.parts
            if isinstance(part.alteration, Redirect)
        )
    return carried, losses
