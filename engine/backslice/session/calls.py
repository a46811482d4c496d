"""Breakpoints on a condition of a whole call. They stop at the call site, before the call.

Whether a call counts may be known only once it returns, so the calls are found by scanning ahead.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from backslice.errors import BacksliceError, Cancelled
from backslice.model import Address, Time
from backslice.program.ranges import EVERYWHERE, covers, without
from backslice.replay.timeline.probes import CodeProbe, Hit, Probe, Reason, Step, WatchProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.session.call_conditions import CallCondition, Equals, Returns, Touches
from backslice.session.cursor import excursion, seek
from backslice.session.own_frames import project_frame
from backslice.session.stop_records import AtFunction, Breakpoint, Site
from backslice.session.traps import ForeseenTrap, function_sites
from backslice.symbols import descriptions as symbolic
from backslice.symbols.agent import constant, equals_any, operations, program, register
from backslice.symbols.code import Code
from backslice.symbols.errors import LocationError
from backslice.symbols.symbols import Symbols

_ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_BRACKETED = re.compile(r"<[^<>]*>|\([^()]*\)( const)?")
_SP = program(register("rsp"))
_RETURN_ADDRESS = program(register("rsp"), "ref64")


def _argument_test(condition: Equals) -> bytes:
    slot = condition.argument - len(_ARGUMENT_REGISTERS)
    if slot > 0:
        value = register("rsp") + constant(8 * slot) + operations("add", "ref64")
    else:
        value = register(_ARGUMENT_REGISTERS[condition.argument - 1])
    return program(equals_any(value, condition.words()))


def entry_sites(code: Code, sites: Sequence[symbolic.Site], name: str) -> list[symbolic.Site]:
    """One for each copy of the function that is called. Where it was inlined there is no call."""
    entries = {
        (site.entry, site.module): site
        for site in sites
        if (home := code.function_at(site.address, site.module)) is None
        or (home.entry == site.entry and not _only_begins_with(home, site.address, name))
    }
    return list(entries.values())


def _only_begins_with(function: symbolic.Function, address: int, name: str) -> bool:
    """Whether it is another function, whose first instruction is of an inlined call of `name`."""
    inlined = {_bare(each.name) for each in function.inlined_at(address)}
    return _bare(name) in inlined - {_bare(function.name)}


def _bare(name: str) -> str:
    """Without its scope, its template's arguments and its parameters."""
    while (shorter := _BRACKETED.sub("", name)) != name:
        name = shorter
    return name.rpartition("::")[2].strip()


def has_parameter(code: Code, where: AtFunction, name: str) -> bool:
    with suppress(LocationError):
        return any(
            name in code.parameters_at(site.address, 0, site.module).names
            for site in function_sites(code, where)
            if code.function_at(site.address, site.module)
        )
    return False


def always_inlined(where: AtFunction) -> str:
    return f"`{where}` is always inlined, so it has no calls. Build with -O0."


@dataclass
class _OpenCall:
    entry: Hit
    sp: int
    return_address: int | None
    touched: Time | None = None
    """The first access since the call began."""


class CallTrap(ForeseenTrap):
    def __init__(
        self, timeline: Timeline, symbols: Symbols, breakpoint: Breakpoint, condition: CallCondition
    ) -> None:
        super().__init__(timeline, symbols, breakpoint)
        assert isinstance(breakpoint.where, AtFunction)
        self.condition = condition
        name, pending = breakpoint.where.name, None
        try:
            found = function_sites(symbols.code, breakpoint.where)
        except LocationError as error:
            found, pending = [], str(error)
        entries = {site.entry: site for site in entry_sites(symbols.code, found, name)}
        if found and not entries:
            pending = always_inlined(breakpoint.where)
        self._modules = {address: site.module for address, site in entries.items()}
        functions = {at: symbols.code.function_at(at, site.module) for at, site in entries.items()}
        self._results = {
            at: f.result if f else None for at, f in functions.items() if not f or f.result
        }
        if isinstance(condition, Returns) and entries and not self._results:
            raise BacksliceError(
                f"`ret` tests an integer or a pointer, and `{breakpoint.where}` returns neither."
            )
        sites = tuple(Site(address, None, None, name) for address in entries)
        self.breakpoint = replace(
            breakpoint, sites=sites, message=pending, condition=str(condition)
        )
        self._calls: list[Hit] = []
        self._open: defaultdict[int, list[_OpenCall]] = defaultdict(list)
        self._return_addresses: set[int] = set()
        self._horizon = timeline.recording.start
        self._call_sites: dict[Time, Time] = {}

    def on(self, timeline: Timeline) -> "CallTrap":
        return CallTrap(timeline, self._symbols, self.breakpoint, self.condition)

    def _numbered(self, number: int) -> Hit | None:
        if number > len(self._calls):
            return None
        call = self._calls[number - 1]
        return replace(call, clock=self._call_site(call))

    def all_matching(self) -> Iterator[Hit]:
        """The entry of each call that counts, in no order, with its stack pointer. None is kept."""
        assert self._horizon == self._timeline.recording.start
        return self._matching(self._timeline.recording.end, defaultdict(list))

    def _count_before(self, clock: Time) -> int:
        """A call may have been made, and still be on its way through a PLT or a library."""
        count = bisect_right(self._calls, clock, key=lambda call: call.clock)
        while count < len(self._calls) and self._call_site(self._calls[count]) < clock:
            count += 1
        return count

    def _extend(self) -> None:
        end = self._timeline.recording.end
        if self._horizon == end or not self._modules:
            return
        # Work on copies, so that a cancelled scan leaves nothing half done.
        opened = {t: [replace(call) for call in calls] for t, calls in self._open.items()}
        open_calls = defaultdict(list, opened)
        found = {*self._calls, *self._matching(end, open_calls)}
        self._calls = sorted(found, key=lambda call: call.clock)
        self._open, self._horizon = open_calls, end

    def _entries(self, probes: list[Probe], end: Time) -> Iterator[Hit]:
        """Leaves out entries at a time when another library had the address."""
        recording = self._timeline.recording
        reused = len(recording.modules()) > len(recording.modules_at(end))
        for hit in self._timeline.scan(probes, self._horizon, end):
            module = self._modules.get(hit.address) if isinstance(hit.probe, CodeProbe) else None
            if not (reused and module and module not in recording.modules_at(hit.clock)):
                yield hit

    def _matching(self, end: Time, open_calls: dict[int, list[_OpenCall]]) -> Iterator[Hit]:
        condition = self.condition
        if isinstance(condition, Equals):
            test = _argument_test(condition)
            yield from self._entries([CodeProbe(e, test, (_SP,)) for e in self._modules], end)
            return
        probes: list[Probe] = [
            CodeProbe(entry, collect=(_SP, _RETURN_ADDRESS)) for entry in self._modules
        ]
        entering = set(probes)
        self._return_addresses |= {hit.values[1] or 0 for hit in self._entries(probes, end)}
        result = (_SP, program(register("rax")))
        probes = [*(CodeProbe(Address(a), collect=result) for a in self._return_addresses), *probes]
        if isinstance(condition, Touches):
            probes.append(WatchProbe(condition.span, condition.access))
        unreturned = []
        for hit in self._entries(probes, end):
            stack = open_calls[hit.thread]
            if isinstance(hit.probe, WatchProbe):
                for call in stack:
                    call.touched = call.touched or hit.clock
                continue
            sp, value = hit.values[0] or 0, hit.values[1]
            is_entry = hit.probe in entering
            while stack and stack[-1].sp < sp + is_entry:
                call = stack.pop()
                returns = not is_entry and (call.sp + 8, call.return_address) == (sp, hit.address)
                if not returns:
                    unreturned.append(call)
                elif call.touched or self._is_wanted_result(call, value or 0):
                    yield call.entry
            if is_entry:
                stack.append(_OpenCall(hit, sp, value))
        unreturned += [call for stack in open_calls.values() for call in stack]
        yield from (call.entry for call in unreturned if self._was_running(call))

    def _is_wanted_result(self, call: _OpenCall, rax: int) -> bool:
        condition, entry = self.condition, call.entry.address
        if not isinstance(condition, Returns) or entry not in self._results:
            return False
        return condition.is_met(rax, self._results[entry])

    def _was_running(self, call: _OpenCall) -> bool:
        """At the access. The call may have been left before, by longjmp or an exception."""
        if not call.touched:
            return False
        with excursion(self._timeline):
            seek(self._timeline, call.entry.clock)
            step = Step(call.entry.thread, frame_base=Address(call.sp + 8))
            reason = self._timeline.forward(step=step, until=call.touched).reason
        if reason is Reason.INTERRUPTED:
            raise Cancelled
        return reason is not Reason.STEP

    def _call_site(self, call: Hit) -> Time:
        """The instruction of the user's own code that made the call, if there is one."""
        if call.clock not in self._call_sites:
            with excursion(self._timeline):
                seek(self._timeline, call.clock)
                self._go_to_caller(call)
                self._call_sites[call.clock] = self._timeline.clock
        return self._call_sites[call.clock]

    def _go_to_caller(self, call: Hit) -> None:
        timeline, own_code = self._timeline, self._symbols.code.project_ranges()
        step = Step(call.thread, without(EVERYWHERE, own_code))
        caller_is_own = False
        while not caller_is_own:
            stop = timeline.backward(step=step)
            if stop.reason is Reason.INTERRUPTED:
                raise Cancelled
            if stop.reason is not Reason.STEP:
                return
            caller_is_own = covers(own_code, timeline.registers(call.thread).pc)
            if not caller_is_own and project_frame(self._symbols, call.thread) is None:
                return
