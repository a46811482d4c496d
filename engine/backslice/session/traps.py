"""A breakpoint as the timeline sees it: probes, and a judgement of each hit."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace

from backslice.model import Address, Module, Time
from backslice.replay.timeline.probes import CodeProbe, Hit, Probe
from backslice.replay.timeline.timeline import Timeline
from backslice.session.conditions import parse_hit_condition, parse_log_message
from backslice.session.cursor import excursion, seek
from backslice.session.statements import statement_code
from backslice.session.stop_records import (
    AtAddress,
    AtFunction,
    AtLine,
    Breakpoint,
    Direction,
    Site,
)
from backslice.symbols import descriptions as symbolic
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Bytecode, Frame, Place
from backslice.symbols.errors import EvaluationError, LocationError
from backslice.symbols.symbols import Symbols


class Trap(ABC):
    probes: tuple[Probe, ...] = ()

    def __init__(self, timeline: Timeline, symbols: Symbols, breakpoint: Breakpoint) -> None:
        self._timeline = timeline
        self._symbols = symbols
        self.breakpoint = breakpoint
        text = breakpoint.hit_condition
        self.hit_condition = None if text is None else parse_hit_condition(text)
        self.problem: str | None = None
        """Why the condition could not be tested at the hit judged last. That counts as true."""

    @abstractmethod
    def is_native(self) -> bool:
        """Whether the tool's word is final, so that `accepts` never moves the cursor."""

    @abstractmethod
    def accepts(self, hit: Hit) -> bool:
        """Whether the hit counts. The hit condition is not judged here."""

    def plain_probes(self) -> list[Probe]:
        """Probes that collect nothing and whose every hit counts, if the trap can be put so."""
        return []

    def is_active(self, direction: Direction) -> bool:
        """Whether anything just ahead of the cursor could be a hit."""
        return True

    def next_edge(self, direction: Direction) -> Time | None:
        """The clock at which `is_active` next changes."""
        return None

    def describe(self, hit: Hit) -> str:
        """What has happened, if the breakpoint's own place does not tell."""
        return ""

    def _test(self, frame: Frame) -> bool:
        assert self.breakpoint.condition is not None
        try:
            value = self._symbols.evaluate(self.breakpoint.condition, frame)
        except EvaluationError as error:
            self.problem = str(error)
            return True
        if value.truth is None:
            self.problem = f"It is {value.text}, which is neither true nor false."
        return value.truth is not False


class ForeseenTrap(Trap):
    """It has no probes for a motion. It finds its own hits beforehand: ask `nearest`."""

    def is_native(self) -> bool:
        return True

    def accepts(self, hit: Hit) -> bool:
        return True

    def passed(self) -> int:
        self._extend()
        return self._count_before(Time(self._timeline.clock + 1))

    def nearest(self, clock: Time, direction: Direction) -> Hit | None:
        """The nearest hit strictly beyond `clock` that counts."""
        self._extend()
        counts = self.hit_condition
        if direction is Direction.FORWARD:
            passed = self._count_before(Time(clock + 1))
            number = counts.after(passed) if counts else passed + 1
        else:
            passed = self._count_before(clock)
            number = counts.up_to(passed) if counts else passed
        return self._numbered(number) if number else None

    @abstractmethod
    def on(self, timeline: Timeline) -> "ForeseenTrap":
        """The same trap in another branch."""

    @abstractmethod
    def _extend(self) -> None:
        """Finds the hits of all that is recorded."""

    @abstractmethod
    def _count_before(self, clock: Time) -> int: ...

    @abstractmethod
    def _numbered(self, number: int) -> Hit | None:
        """Counted from 1."""


@dataclass(frozen=True)
class _ArmedSite:
    site: Site
    module: Module | None
    tests_natively: bool
    logged: tuple[Bytecode, ...] | None
    """The log message's expressions, if the tool can collect them all."""


class CodeTrap(Trap):
    def __init__(self, timeline: Timeline, symbols: Symbols, breakpoint: Breakpoint) -> None:
        super().__init__(timeline, symbols, breakpoint)
        self._message = None if breakpoint.log is None else parse_log_message(breakpoint.log)
        self._armed: dict[Probe, list[_ArmedSite]] = {}
        pending = None
        try:
            self._arm_all(self._find_sites())
        except LocationError as error:
            pending = str(error)
        armed = [each for group in self._armed.values() for each in group]
        self.probes = tuple(self._armed)
        self.breakpoint = replace(breakpoint, sites=tuple(a.site for a in armed), message=pending)
        self._natively_tested = all(each.tests_natively for each in armed)
        self._natively_logged = all(each.logged is not None for each in armed)

    def on(self, timeline: Timeline) -> "CodeTrap":
        """The same trap in another branch."""
        trap = copy(self)
        trap._timeline = timeline
        return trap

    def is_native(self) -> bool:
        return self._natively_tested

    def plain_probes(self) -> list[Probe]:
        modules = [each.module for group in self._armed.values() for each in group]
        is_plain = self.is_native() and self._message is None
        return list(self.probes) if is_plain and all(m and m.is_program for m in modules) else []

    def logs_natively(self) -> bool:
        """Whether this only logs, and a scan collects all that the message needs."""
        return self._message is not None and self._natively_tested and self._natively_logged

    def accepts(self, hit: Hit) -> bool:
        self.problem = None
        armed = self._armed_at(hit)
        if armed is None:
            return False
        if armed.tests_natively:
            if hit.condition_failed:
                self.problem = "It reads memory that is not mapped, or divides by zero."
            return True
        with excursion(self._timeline):
            seek(self._timeline, hit.clock)
            return self._test(self._frame_at(hit, armed.site))

    def site_of(self, hit: Hit) -> Site | None:
        armed = self._armed_at(hit)
        return armed.site if armed else None

    def log_line(self, hit: Hit) -> str:
        """Unless the trap logs natively, the cursor must be at the hit."""
        armed = self._armed_at(hit)
        assert self._message is not None and armed is not None
        if armed.logged is None:
            frame = self._frame_at(hit, armed.site)
            return self._message.fill([self._show(e, frame) for e in self._message.expressions])
        pairs = zip(armed.logged, hit.values, strict=True)
        return self._message.fill(["<unreadable>" if n is None else b.show(n) for b, n in pairs])

    def _show(self, expression: str, frame: Frame) -> str:
        try:
            return self._symbols.evaluate(expression, frame).text
        except EvaluationError as error:
            return f"<{error}>"

    def _frame_at(self, hit: Hit, site: Site) -> Frame:
        """Calls may be inlined at the site's very address, and have other variables."""
        frame = self._symbols.frame(hit.thread)
        while frame.entering and not shows(frame, site):
            frame = self._symbols.frame(hit.thread, frame.level + 1)
        return frame

    def _armed_at(self, hit: Hit) -> _ArmedSite | None:
        """None if a library that was loaded at another time has the address."""
        for armed in self._armed[hit.probe]:
            module = armed.module
            if module is None or module.is_program:
                return armed
            if module in self._timeline.recording.modules_at(hit.clock):
                return armed
        return None

    def _find_sites(self) -> list[tuple[Site, Module | None]]:
        where = self.breakpoint.where
        assert isinstance(where, AtLine | AtFunction | AtAddress)
        return resolve_sites(self._symbols.code, where)

    def _arm_plainly(self, site: Site, module: Module | None) -> None:
        """The tool tests and collects nothing."""
        self._armed.setdefault(CodeProbe(site.address), []).append(
            _ArmedSite(site, module, True, ())
        )

    def _arm_all(self, sites: list[tuple[Site, Module | None]]) -> None:
        errors = []
        for site, module in sites:
            try:
                self._arm(site, module)
            except EvaluationError as error:
                errors.append(error)
        # As in gdb, a condition need only make sense at some of the sites.
        if errors and not self._armed:
            raise errors[0]

    def _arm(self, site: Site, module: Module | None) -> None:
        code, text = self._symbols.code, self.breakpoint.condition
        test = code.compile(text, site.address, module, condition=True) if text else None
        expressions = self._message.expressions if self._message else ()
        compiled = [code.compile(each, site.address, module) for each in expressions]
        native = tuple(each for each in compiled if each and each.kind != "string")
        logged = native if len(native) == len(compiled) else None
        collect = tuple(each.code for each in logged or ())
        probe = CodeProbe(site.address, test.code if test else b"", collect)
        armed = _ArmedSite(site, module, test is not None or not text, logged)
        self._armed.setdefault(probe, []).append(armed)


def shows(frame: Frame, site: Site) -> bool:
    """Whether `frame` is the one that the user meant, of those inlined at the site."""
    place = frame.place
    at_line = place is not None and (place.file, place.line) == (site.file, site.line)
    return at_line or frame.function == site.function


def resolve_sites(
    code: Code, where: AtLine | AtFunction | AtAddress
) -> list[tuple[Site, Module | None]]:
    if isinstance(where, AtAddress):
        address = Address(where.address)
        scope = code.scopes_at(address)[0]
        return [(_site(address, scope.place, scope.function), code.module_at(address))]
    sites = function_sites(code, where) if isinstance(where, AtFunction) else _lines(code, where)
    return [(_site(site.address, site.place, site.function), site.module) for site in sites]


def function_sites(code: Code, where: AtFunction) -> list[symbolic.Site]:
    sites = code.resolve_function(where.name)
    if where.file is not None:
        file = code.resolve_file(where.file)
        sites = [site for site in sites if site.place and site.place.file == file]
        if not sites:
            raise LocationError(f"`{where.file}` has no function `{where.name}`.")
    return sites


def _lines(code: Code, where: AtLine) -> list[symbolic.Site]:
    if where.column is None:
        return code.resolve_line(where.file, where.line)
    place = Place(code.resolve_file(where.file), where.line)
    sites = []
    for part in statement_code(code, place, where.column):
        function, first = part.function, Address(part.ranges[0].start)
        address = function.body if first == function.entry else first
        name = code.scopes_at(address, function.module)[0].function
        sites.append(symbolic.Site(address, function.module, name, place, function.entry))
    return sites


def _site(address: Address, place: Place | None, function: str | None) -> Site:
    return Site(address, place.file if place else None, place.line if place else None, function)
