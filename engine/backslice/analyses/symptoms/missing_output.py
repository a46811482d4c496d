"""For output that ends too soon, finds the last decision that could have led to more."""

from itertools import islice

from iced_x86 import Decoder, FlowControl

from backslice.analyses.slicing.answers import Branch
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.blame import symptom_of
from backslice.analyses.symptoms.conditions import Conditions
from backslice.analyses.symptoms.print_calls import PrintCalls
from backslice.analyses.symptoms.symptom import Failure, Symptom, SymptomKind
from backslice.errors import BacksliceError
from backslice.model import Address, Time
from backslice.program.elf import read_module
from backslice.replay.timeline.probes import CodeProbe, Reason
from backslice.session import Debugger
from backslice.session.cursor import seek, walk_stack
from backslice.session.library_calls import entries
from backslice.session.own_frames import is_own, own_scope

_DEEPEST = 16


def missing_output(debugger: Debugger, size: int, message: str) -> Symptom:
    """`size` bytes were printed. Moves the cursor.

    The decision is the one that let the last of them be printed, if it was made again afterwards,
    as a loop's is. Otherwise it is the last one of the functions that were running then.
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
    decision = again or _last_of(debugger, _jumps(debugger, running), since)
    if decision is None:
        raise BacksliceError(
            f"{message} No test was made after that in the functions that printed it: "
            "`coverage` shows which lines never ran."
        )
    scope = own_scope(symbols.code, [decision.address])
    failure = Failure(
        SymptomKind.MISSING_OUTPUT,
        f"{message} This is the last test that could have led to more.",
        *(decision.clock, decision.thread, decision.place, (scope and scope.function) or ""),
    )
    values = Conditions(debugger).of_branch(decision)
    return symptom_of(failure, "the missing output", values, decision)


def _jumps(debugger: Debugger, addresses: list[Address]) -> list[Address]:
    """The conditional ones of the functions that hold the addresses."""
    return [
        Address(each.ip)
        for function in filter(None, map(debugger.symbols.code.function_at, set(addresses)))
        for start, end in function.ranges
        for each in Decoder(64, read_module(function.module, start, end), ip=start)
        if each.flow_control == FlowControl.CONDITIONAL_BRANCH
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
    following = Decoder(64, timeline.read_memory(address, 15), ip=address).decode().next_ip
    seek(timeline, Time(stop.clock + 1))
    taken = timeline.registers(stop.thread).pc != following
    return (
        Branch(stop.clock, stop.thread, address, scope.place, 0, taken)
        if scope and scope.place
        else None
    )
