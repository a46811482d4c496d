"""For output that ends too soon, finds the last decision that could have led to more."""

from dataclasses import replace
from itertools import islice

from iced_x86 import FlowControl

from backslice.analyses.slicing.answers import Branch
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.blame import symptom_of
from backslice.analyses.symptoms.conditions import Conditions
from backslice.analyses.symptoms.print_calls import PrintCalls
from backslice.analyses.symptoms.printed_values import PrintedValues
from backslice.analyses.symptoms.symptom import Failure, Symptom, SymptomKind
from backslice.errors import BacksliceError
from backslice.model import Address, Range, Time
from backslice.program.assembly import decode, decode_at
from backslice.replay.timeline.probes import CodeProbe, Reason
from backslice.session import Debugger
from backslice.session.cursor import seek, walk_stack
from backslice.session.library_calls import entries
from backslice.session.own_frames import is_own, own_scope

_DEEPEST = 16
_LAST_BYTES = 64
_SUBJECT = "the missing output"


def missing_output(debugger: Debugger, size: int, message: str) -> Symptom:
    """`size` bytes were printed. Moves the cursor.

    The decision is the one that let the last of them be printed, if it was made again afterwards,
    as a loop's is. Otherwise it is the last one of the functions that were running then. If they
    made none, a call stands in its place.
    """
    timeline, symbols = debugger.timeline, debugger.symbols
    since, again = debugger.recording.start, None
    running = entries(debugger.recording.modules(), "main")
    if size:
        [(_, last)] = debugger.state(PrintCalls).callers(1, [size - 1])
        seek(timeline, since := last.clock)
        frames = islice(walk_stack(symbols, last.thread), _DEEPEST)
        running += (Address(f.pc - (f.level > 0)) for f in frames if is_own(symbols, f))
        if allowed := debugger.state(Slicer.of).condition(last.clock, last.thread):
            again = _last_of(debugger, [allowed.address], since)
    tests = _jumps(debugger, running, FlowControl.CONDITIONAL_BRANCH)
    if decision := again or _last_of(debugger, tests, since):
        message += " This is the last test that could have led to more."
        values = Conditions(debugger).of_branch(decision)
        return symptom_of(_failure_at(debugger, decision, message), _SUBJECT, values, decision)
    if size:
        message += " This is the last call that printed."
        printed = PrintedValues(debugger, 1, Range(max(size - _LAST_BYTES, 0), size))
        return replace(
            printed.symptom(SymptomKind.MISSING_OUTPUT, message, _SUBJECT), decision=None
        )
    if call := _last_of(debugger, _jumps(debugger, running, FlowControl.CALL), since):
        failure = _failure_at(debugger, call, f"{message} This is the last call that `main` made.")
        named = Conditions(debugger).named_by_line(call.clock, call.thread)
        return symptom_of(failure, _SUBJECT, named)
    raise BacksliceError(
        f"{message} No test or call of `main` was found. Rebuild with `-g -O0`, or see "
        "with `coverage` which lines never ran."
    )


def _failure_at(debugger: Debugger, jump: Branch, message: str) -> Failure:
    scope = own_scope(debugger.symbols.code, [jump.address])
    where = jump.clock, jump.thread, jump.place, (scope and scope.function) or ""
    return Failure(SymptomKind.MISSING_OUTPUT, message, *where)


def _jumps(debugger: Debugger, addresses: list[Address], kind: int) -> list[Address]:
    """Those with that kind of `FlowControl`, in the functions that hold the addresses."""
    return [
        Address(each.ip)
        for function in filter(None, map(debugger.symbols.code.function_at, set(addresses)))
        for each in decode(function.module, function.ranges)
        if each.flow_control == kind
    ]


def _last_of(debugger: Debugger, jumps: list[Address], since: Time) -> Branch | None:
    timeline = debugger.timeline
    seek(timeline, debugger.recording.end)
    stop = timeline.backward([CodeProbe(each) for each in set(jumps)], until=since)
    timeline.driver.check_interrupt()
    if stop.reason is not Reason.HIT:
        return None
    address = stop.hits[0].address
    scope = own_scope(debugger.symbols.code, [address])
    following = decode_at(timeline.read_memory, address).next_ip
    seek(timeline, Time(stop.clock + 1))
    taken = timeline.registers(stop.thread).pc != following
    return (
        Branch(stop.clock, stop.thread, address, scope.place, 0, taken)
        if scope and scope.place
        else None
    )
