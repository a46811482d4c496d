"""Breakpoints on events: C++ exceptions, signals and system calls."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from errno import errorcode

from backslice.format.events import signed
from backslice.format.layout import C
from backslice.model import Address, Module, ThreadId, Time, describe_signal
from backslice.replay.timeline.probes import CodeProbe, Hit, Probe
from backslice.replay.timeline.syscall_names import syscall_name
from backslice.replay.timeline.timeline import Timeline
from backslice.session import exceptions
from backslice.session.cursor import excursion, seek
from backslice.session.library_calls import entries
from backslice.session.own_frames import own_frame
from backslice.session.stop_records import AtEvent, Breakpoint, Event, Site
from backslice.session.traps import CodeTrap, ForeseenTrap
from backslice.symbols.errors import LocationError
from backslice.symbols.symbols import Symbols

_FUNCTIONS = {
    Event.THROW: exceptions.THROW,
    Event.RETHROW: exceptions.RETHROW,
    Event.CATCH: exceptions.BEGIN_CATCH,
}
_VERBS = {Event.THROW: "is thrown", Event.RETHROW: "is thrown again", Event.CATCH: "is caught"}
_NO_RESULT = 1 << 63


class ExceptionTrap(CodeTrap):
    """It stops where gdb does, at the first instruction of the C++ library's function."""

    @property
    def _event(self) -> AtEvent:
        assert isinstance(self.breakpoint.where, AtEvent)
        return self.breakpoint.where

    def _find_sites(self) -> list[tuple[Site, Module | None]]:
        name = _FUNCTIONS[self._event.event]
        sites: list[tuple[Site, Module | None]] = [
            (Site(entry, None, None, name), module)
            for module in self._timeline.recording.modules()
            for entry in entries([module], name)
        ]
        if not sites:
            raise LocationError(f"The program has no C++ exceptions: no module defines `{name}`.")
        return sites

    def _arm(self, site: Site, module: Module | None) -> None:
        self._arm_plainly(site, module)

    def is_native(self) -> bool:
        return not (self._event.pattern or self.breakpoint.condition)

    def accepts(self, hit: Hit) -> bool:
        self.problem = None
        if self.site_of(hit) is None or self.is_native():
            return self.site_of(hit) is not None
        with excursion(self._timeline):
            if not re.search(self._event.pattern, self._type(hit)):
                return False
            frame = own_frame(self._symbols, hit.thread) or self._symbols.frame(hit.thread)
            return not self.breakpoint.condition or self._test(frame)

    def describe(self, hit: Hit) -> str:
        with excursion(self._timeline):
            return f"`{self._type(hit)}` {_VERBS[self._event.event]}"

    def _type(self, hit: Hit) -> str:
        """Moves the cursor, and leaves it at the hit."""
        timeline, event = self._timeline, self._event.event
        seek(timeline, hit.clock)
        if event is Event.THROW:
            type_info = timeline.registers(hit.thread)["rsi"]
            return exceptions.type_name(timeline, self._symbols, type_info)
        with excursion(timeline):
            find = exceptions.caught_object if event is Event.CATCH else exceptions.go_to_handler
            thrown = find(timeline, hit.thread)
            return exceptions.type_of(timeline, self._symbols, thrown) if thrown else "nothing"


class EventTrap(ForeseenTrap):
    """For signals and system calls, which the log lists. It stops just before each."""

    def __init__(self, timeline: Timeline, symbols: Symbols, breakpoint: Breakpoint) -> None:
        super().__init__(timeline, symbols, breakpoint)
        assert isinstance(breakpoint.where, AtEvent)
        self._event = breakpoint.where
        self._clocks, self._threads, self._numbers = array("Q"), array("I"), array("I")
        self._results = array("Q")
        self._running: dict[ThreadId, int] = {}
        self._read = 0

    def on(self, timeline: Timeline) -> "EventTrap":
        return EventTrap(timeline, self._symbols, self.breakpoint)

    def describe(self, hit: Hit) -> str:
        index = bisect_left(self._clocks, hit.clock)
        if self._event.event is Event.SIGNAL:
            found = (s for s in self._timeline.recording.signals() if s.clock == hit.clock + 1)
            arriving = next(each for each in found if each.number == self._numbers[index])
            return f"{describe_signal(arriving)} is about to reach its handler"
        call, result = (
            f"the system call `{syscall_name(self._numbers[index])}`",
            self._results[index],
        )
        number = self._numbers[index]
        is_exit = syscall_name(number) in ("exit", "exit_group")
        is_trapped = number & C.CALL_FILTERED and result == number & ~C.CALL_FILTERED
        return (
            call
            if result == _NO_RESULT or is_exit or is_trapped
            else f"{call}, which will return {_shown(result)}"
        )

    def _count_before(self, clock: Time) -> int:
        return bisect_right(self._clocks, clock - 1)

    def _numbered(self, number: int) -> Hit | None:
        if number > len(self._clocks):
            return None
        probe: Probe = CodeProbe(Address(0))
        clock, thread = Time(self._clocks[number - 1]), ThreadId(self._threads[number - 1])
        return Hit(probe, clock, thread, Address(0))

    def _extend(self) -> None:
        is_signal = self._event.event is Event.SIGNAL
        with excursion(self._timeline):
            for clock, thread, number in self._signals() if is_signal else self._system_calls():
                wanted = self._event.numbers
                is_wanted = not wanted or number & ~C.CALL_FILTERED in wanted
                if (
                    is_wanted
                    and clock >= self._timeline.recording.start
                    and self._holds(clock, thread)
                ):
                    self._running[thread] = len(self._clocks)
                    self._clocks.append(clock)
                    self._threads.append(thread)
                    self._numbers.append(number)
                    self._results.append(_NO_RESULT)

    def _holds(self, clock: int, thread: ThreadId) -> bool:
        if not self.breakpoint.condition:
            return True
        seek(self._timeline, Time(clock))
        frame = None if "$" in self.breakpoint.condition else own_frame(self._symbols, thread)
        return self._test(frame or self._symbols.frame(thread))

    def _signals(self) -> Iterator[tuple[int, ThreadId, int]]:
        for each in self._timeline.recording.signals()[self._read :]:
            yield each.clock - 1, each.thread, each.number
            self._read += 1

    def _system_calls(self) -> Iterator[tuple[int, ThreadId, int]]:
        """An event is stamped just after its instruction."""
        recording = self._timeline.recording
        events = recording.spool(C.STREAM_EVENTS).events(self._read, recording.frontier.events)
        for offset, event in events:
            self._timeline.driver.check_interrupt()
            if event.kind == C.EVENT_SYSCALL:
                self._running.pop(event.thread, None)
                yield event.clock - 1, event.thread, C["Syscall"].words(event.payload)[0]
            elif event.kind == C.EVENT_RESULT and event.thread in self._running:
                result = C["SyscallResult"].unpack(event.payload)["result"]
                self._results[self._running.pop(event.thread)] = result
            self._read = offset


def _shown(result: int) -> str:
    number = signed(result)
    if -number in errorcode:
        return f"-{errorcode[-number]}"
    return hex(result) if result >> 24 else str(number)
