"""A script's one way to the engine: it moves the cursor, scans, and keeps Ctrl-C harmless."""

import difflib
import re
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise

from backslice.errors import Cancelled
from backslice.model import Module, ThreadId, Time
from backslice.replay.timeline.probes import Hit, Probe, Reason
from backslice.script.errors import ScriptError, UnknownVariable
from backslice.script.nodes import Extent
from backslice.script.stacks import Stacks
from backslice.session import Debugger
from backslice.symbols.descriptions import Bytecode, Frame, Function, Parameters, Scope
from backslice.symbols.errors import EvaluationError

_NEAR = 1 << 22
"""Running the cursor on this far is cheaper than a seek, which forks."""

_UNKNOWN = re.compile(r'No symbol "(.+?)" in|There is no member(?: or method)? named (\w+)')


class Reader:
    """Everything that touches `debugger`, `timeline` or `symbols` must be within `working`."""

    def __init__(self, debugger: Debugger) -> None:
        self.debugger = debugger
        self.timeline, self.recording = debugger.timeline, debugger.recording
        self.symbols, self.code = debugger.symbols, debugger.symbols.code
        self.extent = Extent(lambda: self.recording.end + 1)
        self.stacks = Stacks(self.timeline)
        self.busy = False
        self.closed = False
        self.result_types: dict[int, Bytecode | None] = {}
        """By an address in the function. None where only gdb can read the result."""
        self._compiled: dict[tuple[str, int], Bytecode | None] = {}
        self._parameters: dict[tuple[Module, int, int], Parameters] = {}
        self._scopes: dict[int, list[Scope]] = {}
        self._functions: dict[int, Function | None] = {}

    def close(self) -> None:
        self.closed = True
        self.stacks.close()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Where Ctrl-C would raise KeyboardInterrupt, it waits until the engine has stopped."""
        if self.closed:
            raise ScriptError("The execution is closed: read what you need before closing it.")
        if self.busy:
            yield
            return
        pressed = False

        def interrupt(*_: object) -> None:
            nonlocal pressed
            pressed = True
            self.debugger.interrupt()

        deferring = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        try:
            if deferring:
                signal.signal(signal.SIGINT, interrupt)
            self.busy = True
            yield
        finally:
            self.busy = False
            if deferring:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            if pressed:
                self.debugger.clear_interrupt()
                raise KeyboardInterrupt from None

    def go(self, clock: int) -> None:
        timeline = self.timeline
        timeline.driver.check_interrupt()
        if not 0 < clock - timeline.clock < _NEAR:
            timeline.seek(clock)
        elif timeline.forward(until=Time(clock)).reason is Reason.INTERRUPTED:
            raise Cancelled

    def frame(self, clock: int, thread: int, level: int = 0) -> Frame:
        self.go(clock)
        return self.symbols.frame(ThreadId(thread), level)

    def scan(self, probes: Sequence[Probe], start: int, end: int) -> Iterator[Hit]:
        return self.timeline.scan(probes, Time(start), Time(end))

    @cached_property
    def _reuses_addresses(self) -> bool:
        spans = sorted(module.span for module in self.recording.modules())
        return any(one.end > other.start for one, other in pairwise(spans))

    def is_ambiguous(self, address: int) -> bool:
        """Whether different libraries had the address at different times."""
        if not (self.timeline.live or self._reuses_addresses):
            return False
        return sum(m.span.start <= address < m.span.end for m in self.recording.modules()) > 1

    def compile(self, expression: str, address: int) -> Bytecode | None:
        key = (expression, address)
        if key not in self._compiled:
            with self.working():
                ambiguous = self.is_ambiguous(address)
                self._compiled[key] = None if ambiguous else self.code.compile(*key, floats=True)
        return self._compiled[key]

    def scopes_at(self, address: int, clock: int) -> list[Scope]:
        """The inline stack, innermost first."""
        if address in self._scopes:
            return self._scopes[address]
        with self.working():
            modules = self.recording.modules_at(Time(clock))
            module = next((m for m in modules if m.span.start <= address < m.span.end), None)
            scopes = self.code.scopes_at(address, module) if module else [Scope(None, None)]
            if module and not self.is_ambiguous(address):
                self._scopes[address] = scopes
            return scopes

    def parameters_at(self, address: int, level: int, module: Module) -> Parameters:
        key = (module, address, level)
        if key not in self._parameters:
            with self.working():
                self._parameters[key] = self.code.parameters_at(address, level, module)
        return self._parameters[key]

    def function_at(self, address: int, clock: int) -> Function | None:
        if address in self._functions:
            return self._functions[address]
        with self.working():
            modules = self.recording.modules_at(Time(clock))
            module = next((m for m in modules if m.span.start <= address < m.span.end), None)
            function = self.code.function_at(address, module) if module else None
            if module and not self.is_ambiguous(address):
                self._functions[address] = function
            return function


def unknown_name(error: EvaluationError) -> tuple[str, bool] | None:
    """The name that gdb did not know, if that is what went wrong, and whether it is a field's."""
    match = _UNKNOWN.search(str(error))
    return match and (match[1] or match[2], bool(match[2]))


def closest(name: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(name, sorted(set(known) - {name}), 1, 0.5)), None)


def unknown_variable(message: str, name: str, known: Iterable[str]) -> UnknownVariable:
    return UnknownVariable(message, name, closest(name, known))
