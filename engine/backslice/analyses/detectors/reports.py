"""Gives hits their places, applies suppressions, and merges those of one line."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from backslice.analyses.detectors.atomics import Atomics, Nature
from backslice.analyses.detectors.hit_records import (
    Access,
    Group,
    Hit,
    Occasion,
    Report,
    ShownAccess,
    ShownLock,
    Site,
)
from backslice.analyses.detectors.hits import race_words
from backslice.analyses.detectors.variable_hits import VariableEvidence
from backslice.findings.finding import Place
from backslice.format.saved_sources import is_system_module, is_system_source
from backslice.model import Address
from backslice.rules.model import RuleSet
from backslice.session.own_frames import lost_place
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Place as SourcePlace


class Reporter:
    def __init__(self, code: Code, rules: RuleSet) -> None:
        self._code = code
        self._suppressions = rules.suppressions
        self._sites: dict[tuple[int, bool], list[Site]] = {}
        self._atomics = Atomics(code)
        self._variables = VariableEvidence(code)

    def report(self, hit: Hit, count: int = 1) -> Report:
        block = hit.block
        allocated = self._stack_of(block.allocated if block else None)
        stack = self._stack(hit.stack)
        culprit = stack[1:] if hit.in_callee else stack
        if hit.clause.each:  # it is about a block, whichever line notices
            culprit = allocated[1:]
        race = tuple(map(self._shown_access, hit.race))
        return Report(
            rule=hit.clause.rule,
            message=self._race_message(hit, race[1]) if race else hit.message,
            place=first_own(culprit or stack).place,
            clock=hit.clock,
            thread=hit.thread,
            count=count,
            stack=stack,
            allocated=allocated,
            freed=self._stack_of(hit.release),
            hit=hit,
            race=race,
        )

    def is_certain(self, hit: Hit) -> bool:
        """A race is, if one access is known to be plain and the other is not known to be atomic."""
        if not hit.race:
            return self._variables.is_certain(hit)
        natures = set(map(self._atomics.nature, hit.race))
        return Nature.PLAIN in natures and Nature.ATOMIC not in natures

    def doubtful_place(self, hit: Hit) -> Place | None:
        """Of a race in the programmer's code, if neither access can be told from an atomic."""
        if set(map(self._atomics.nature, hit.race)) != {Nature.UNKNOWN}:
            return None
        sites = (self._sites_at(access.stack[0])[0] for access in hit.race)
        return next((site.place for site in sites if not site.in_system_library), None)

    def is_suppressed(self, report: Report) -> bool:
        """Or is it no error at all."""
        if report.hit and not self.is_certain(report.hit):
            return True
        about_block = report.hit is not None and report.hit.clause.each is not None
        sites = report.allocated if about_block else report.stack
        sites += report.race[1].stack if report.race else ()
        return any(
            each.hides(
                report.rule, site.place.function, site.place.file, site.place.line, site.library
            )
            for each in self._suppressions
            for site in sites
        )

    def caller(self, occasion: Occasion) -> Place:
        """The programmer's line that called the allocator."""
        sites = self._stack(occasion.stack)
        return first_own(sites[1:] or sites).place

    def place(self, address: Address) -> Place:
        return first_own(self._sites_at(address)).place

    def _shown_access(self, access: Access) -> ShownAccess:
        stack = self._stack(access.stack)
        locks = tuple(
            ShownLock(
                self._variable(lock.address) or hex(lock.address),
                lock.shared,
                first_own(self._stack(lock.stack) or stack).place,
            )
            for lock in access.locks
        )
        culprit = stack[1:] if access.agent else stack
        return ShownAccess(access, first_own(culprit or stack).place, stack, locks)

    def _race_message(self, hit: Hit, earlier: ShownAccess) -> str:
        if hit.clause.message:
            return hit.message
        data = f"address {hit.pointer:#x}"
        if hit.block:
            data = f"offset {hit.pointer - hit.block.start} of a heap block"
        elif name := self._variable(hit.pointer):
            data = f"`{name}`"
        place = earlier.place
        where = f"{Path(place.file).name}:{place.line}" if place.line else place.function
        return f"{race_words(hit.race)} ({where}), on {data}."

    def _variable(self, address: int) -> str | None:
        """The global that holds it."""
        return self._code.scopes_at(address)[0].function

    def _stack_of(self, occasion: Occasion | None) -> tuple[Site, ...]:
        return self._stack(occasion.stack) if occasion else ()

    def _stack(self, addresses: Sequence[Address]) -> tuple[Site, ...]:
        sites = [
            site
            for depth, address in enumerate(addresses)
            for site in self._sites_at(address, exact=depth == 0)
        ]
        mains = [index for index, site in enumerate(sites) if site.place.function == "main"]
        return tuple(sites[: mains[-1] + 1] if mains else sites)

    def _own_place(self, address: Address, exact: bool) -> SourcePlace | None:
        """Where gdb's line may not be the instruction's."""
        if exact:
            return self._code.exact_place(address)
        place = self._code.place_at(address)
        function = place and is_system_source(place.file) and self._code.function_at(address)
        return lost_place(self._code, function, address) if function else None

    def _sites_at(self, address: Address, *, exact: bool = False) -> list[Site]:
        """To be `exact` reads the line table of a whole unit."""
        if (address, exact) not in self._sites:
            module = self._code.module_at(address)
            library = module.path if module else ""
            is_system = not module or (not module.is_program and is_system_module(module))
            self._sites[address, exact] = sites = []
            scopes = self._code.scopes_at(address)
            if not is_system and (own := self._own_place(address, exact)):
                scopes[0] = replace(scopes[0], place=own)
            for scope in scopes:
                function = scope.function or f"{address - (module.bias if module else 0):#x}"
                if scope.place:
                    shown = self._code.sources.find(scope.place.file)
                    local = shown.path if shown.path != shown.saved else None
                    place = Place(
                        str(local or scope.place.file), scope.place.line, function=function
                    )
                    is_own = not is_system_source(scope.place.file)
                    sites.append(Site(place, library, is_own, is_system))
                else:
                    sites.append(
                        Site(Place(library, 0, function=function), library, False, is_system)
                    )
        return self._sites[address, exact]


def first_own(sites: Sequence[Site]) -> Site:
    """The innermost frame that the programmer wrote, or else the nearest thing to one."""
    return min(sites, key=lambda site: (not site.is_own, site.in_system_library))


def summarize(groups: Iterable[Group], rules: RuleSet, code: Code) -> tuple[list[Report], int]:
    """A report for each rule and line, in the order of the run; and the suppressed hits' count."""
    reporter = Reporter(code, rules)
    merged: dict[object, Report] = {}
    suppressed = 0
    for group in sorted(groups, key=lambda group: group.hits[0].clock):
        if not reporter.is_certain(group.hits[0]):
            continue
        report = reporter.report(group.hits[0], group.count)
        if reporter.is_suppressed(report):
            suppressed += group.count
            continue
        key = report.identity
        first = merged.get(key)
        merged[key] = replace(first, count=first.count + report.count) if first else report
    return list(merged.values()), suppressed


def doubts(groups: Iterable[Group], rules: RuleSet, code: Code) -> list[str]:
    """A warning, if there are races that might as well be atomic operations."""
    reporter = Reporter(code, rules)
    found = (reporter.doubtful_place(group.hits[0]) for group in groups)
    places = list(dict.fromkeys(filter(None, found)))
    if not places:
        return []
    first = places[0]
    where = f"{first.file}:{first.line}" if first.line else f"{first.function} of {first.file}"
    return [
        f"Unordered accesses in {len(places)} place{'s' * (len(places) > 1)}, such as {where}, are "
        "not reported: only their source and its macros can tell them from atomic loads and "
        "stores. Build with `-g`, and keep the sources and headers where they were."
    ]
