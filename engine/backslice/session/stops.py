"""Puts into words why the cursor stopped."""

import signal
from contextlib import suppress

from backslice.errors import Cancelled
from backslice.model import Signal, describe_signal
from backslice.replay.timeline.timeline import Timeline
from backslice.session.stop_records import AtEvent, Cause, Stopped
from backslice.session.travel import Arrival
from backslice.session.watches import WatchTrap

_PAGE, _RED_ZONE = 4096, 128


def describe_start(timeline: Timeline) -> Stopped:
    thread = timeline.current_thread
    return Stopped(Cause.START, timeline.clock, thread, "This is the start of history.")


def describe_pause(timeline: Timeline) -> Stopped:
    return Stopped(Cause.PAUSE, timeline.clock, timeline.current_thread, "Interrupted.")


def describe_end(timeline: Timeline) -> Stopped:
    recording, clock = timeline.recording, timeline.clock
    fatal = recording.fatal_signal
    if fatal is not None and (ending := recording.segment.ending) and ending.stopped:
        what = "is deadlocked" if ending.stopped == "deadlock" else "reached the time limit"
        description = f"The program {what} here. `info waits` shows what each thread waits for."
        return Stopped(Cause.SIGNAL, clock, fatal.thread, description, signal=fatal)
    if fatal is not None:
        description = f"The program was ended by {describe_signal(fatal)}."
        if _overflowed_stack(timeline, fatal):
            description += " Its stack overflowed."
        return Stopped(Cause.SIGNAL, clock, fatal.thread, description, signal=fatal)
    if recording.exit_code is not None:
        description = f"The program exited with status {recording.exit_code}."
    elif recording.notes.exec_path is not None and recording.segment.ending:
        description = f"The program replaced itself with `{recording.notes.exec_path}` here."
    elif timeline.live:
        description = "The program has run no further yet."
    else:
        description = "The recording ends here, before the program did."
    return Stopped(
        Cause.END, clock, timeline.current_thread, f"{description} This is the end of history."
    )


def _overflowed_stack(timeline: Timeline, fatal: Signal) -> bool:
    """The fault is beside the stack pointer, in the page just below memory that can be read."""
    if fatal.number != signal.SIGSEGV or fatal.address is None:
        return False
    sp, above = timeline.registers(fatal.thread).sp, (fatal.address // _PAGE + 1) * _PAGE
    return sp - _RED_ZONE <= fatal.address < sp + _PAGE and bool(timeline.read_memory(above, 1))


def describe_hits(arrival: Arrival) -> Stopped:
    sentences, changes = [], arrival.changes
    for trap, hit in arrival.sprung:
        breakpoint = trap.breakpoint
        if isinstance(trap, WatchTrap):
            sentence = f"Watchpoint {breakpoint.id}: {breakpoint.where}"
        else:
            kind = "catchpoint" if isinstance(breakpoint.where, AtEvent) else "breakpoint"
            sentence = f"{'temporary ' * breakpoint.temporary}{kind} {breakpoint.id}".capitalize()
            with suppress(Cancelled):  # An interrupt must not turn a hit into a pause.
                sentence = ": ".join(filter(None, [sentence, trap.describe(hit)]))
        if trap.problem:
            sentence += f" (its condition could not be tested. {trap.problem})"
        sentences.append(sentence)
    sentences += [mark.description for mark in arrival.marks]
    if changes:
        cause = Cause.WATCHPOINT
        thread = next(hit.thread for trap, hit in arrival.sprung if isinstance(trap, WatchTrap))
    elif arrival.sprung:
        cause, thread = Cause.BREAKPOINT, arrival.sprung[0][1].thread
    else:
        cause, thread = Cause.FINDING, arrival.marks[0].thread
    ids = tuple(trap.breakpoint.id for trap, _ in arrival.sprung)
    return Stopped(cause, arrival.stop.clock, thread, "; ".join(sentences), ids, changes)
