"""Explains a hit: each of its rule's locators becomes a value chain."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from msgspec import structs

from backslice.analyses.detectors.hit_records import Hit, Occasion, Report
from backslice.analyses.detectors.operands import Operand, memory_operands
from backslice.analyses.detectors.origins import cut_at_origins, through_undefined_operands
from backslice.analyses.detectors.pass_protocol import D
from backslice.analyses.detectors.reports import Reporter
from backslice.analyses.slicing.answers import Chain, Criterion, End, Storage
from backslice.analyses.slicing.local_places import stored_chain
from backslice.analyses.slicing.slicer import Slicer
from backslice.findings import finding as stored
from backslice.format.layout import C
from backslice.model import Registers, ThreadId, Time
from backslice.rules.model import Locator, RuleSet, Subject
from backslice.session import Debugger
from backslice.session.cursor import excursion, seek

ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_NULL_PAGES = 1 << 16


class Explainer:
    def __init__(self, debugger: Debugger, rules: RuleSet) -> None:
        self._debugger = debugger
        self._rules = rules
        self._timeline = debugger.timeline
        self._slicer = debugger.state(Slicer.of)
        self._reporter = Reporter(debugger.symbols.code, rules)

    def explain(self, reports: Sequence[Report]) -> list[Report]:
        with excursion(self._timeline):
            unset = {
                report.hit: chain
                for report in reports
                if report.hit and (chain := self._undefined_value(report.hit))
            }
            whole = through_undefined_operands(self._debugger, self._rules, list(unset.values()))
            origins = cut_at_origins(self._debugger, self._rules, whole)
            known = {
                hit: self._with_origin(chain, allocated)
                for hit, (chain, allocated) in zip(unset, origins, strict=True)
            }
            causes: dict[Hit | None, Hashable] = {
                hit: _unset_origin(*origin) for hit, origin in zip(unset, origins, strict=True)
            }
            return [
                replace(each, chains=self._chains(each, known), unset_origin=causes.get(each.hit))
                for each in reports
            ]

    def unwritten_origin(self, hit: Hit) -> tuple[Chain, Occasion | None] | None:
        """An uninitialised value's chain, and the allocation that it began in. Moves the cursor."""
        if (chain := self._undefined_value(hit)) is None:
            return None
        whole = through_undefined_operands(self._debugger, self._rules, [chain])
        return cut_at_origins(self._debugger, self._rules, whole)[0]

    def _chains(self, report: Report, known: dict[Hit, stored.Chain]) -> tuple[stored.Chain, ...]:
        hit = report.hit
        if hit is None:
            return report.chains
        use = stored.Hop(report.place, clock=hit.clock, thread=hit.thread)
        chains: list[stored.Chain] = []
        for locator in hit.clause.locators:
            if locator.subject is Subject.VALUE:
                alone = stored.Chain((), "not followed", "How the value got here")
                index = self._index(report, hit)
                chain = known.get(hit) or self._pointer(hit) or (None if index else alone)
                chains += (_starting_at(use, each) for each in (chain, index) if each)
            elif other := self._chain(hit, locator, use):
                chains.append(other)
        return tuple(_without_repeats(chain) for chain in chains if chain.hops)

    def _chain(self, hit: Hit, locator: Locator, use: stored.Hop) -> stored.Chain | None:
        block = hit.block
        match locator.subject:
            case Subject.ARGUMENT:
                title = f"How argument {locator.argument + 1} got here"
                return self._register(ARGUMENTS[locator.argument], hit.called_at, hit.thread, title)
            case Subject.RESULT:
                return self._register("rax", hit.clock, hit.thread, "How the result got here")
            case Subject.FREED_POINTER if block and block.freed:
                return self._argument(block.freed, "How the pointer that freed it got there")
            case Subject.SIZE if block:
                return self._argument(block.allocated, "Where the block's size came from")
            case Subject.BLOCK if block:
                return stored.Chain((self._hop(block.allocated),), "allocated", "The block")
            case Subject.CONTROL if branch := self._slicer.condition(hit.clock, hit.thread):
                place = self._reporter.place(branch.address)
                condition = stored.Hop(place, clock=branch.clock, thread=branch.thread)
                return stored.Chain((use, condition), "condition", "What let this run")
        return None

    def _hop(self, occasion: Occasion) -> stored.Hop:
        place = self._reporter.caller(occasion)
        return stored.Hop(place, clock=occasion.clock, thread=occasion.thread)

    def _argument(self, call: Occasion, title: str) -> stored.Chain | None:
        if not call.argument:
            return None
        chain = self._register(ARGUMENTS[call.argument - 1], call.clock, call.thread, title)
        return _starting_at(self._hop(call), chain)

    def _register(self, name: str, clock: Time, thread: ThreadId, title: str) -> stored.Chain:
        return self._follow(Criterion(clock, thread, (Storage.register(name),)), title)

    def _follow(self, criterion: Criterion, title: str) -> stored.Chain:
        chain = self._slicer.chain(criterion, through_arithmetic=True, through_formulas=True)
        return stored_chain(chain, self._debugger.symbols.sources, title)

    def _pointer(self, hit: Hit) -> stored.Chain | None:
        criterion = self.criterion(hit)
        return self._follow(criterion, "How the pointer got here") if criterion else None

    def _index(self, report: Report, hit: Hit) -> stored.Chain | None:
        """For an overflow of a variable or a container, whose address says little."""
        pointee, title = hit.pointee, "How the index got here"
        if not pointee or pointee.ending:
            return None
        if pointee.call:
            return self._argument(pointee.call, title)
        if hit.source.kind != D.SOURCE_BASE_REGISTER or report.stack[0].in_system_library:
            return None
        _, index = self._address_registers(hit)
        return self._register(index, hit.clock, hit.thread, title) if index else None

    def _undefined_value(self, hit: Hit) -> Chain | None:
        is_wanted = any(locator.subject is Subject.VALUE for locator in hit.clause.locators)
        criterion = self.criterion(hit) if is_wanted and hit.clause.point == "use" else None
        return self._slicer.chain(criterion, through_formulas=True) if criterion else None

    def _with_origin(self, chain: Chain, allocated: Occasion | None) -> stored.Chain:
        shown = stored_chain(chain, self._debugger.symbols.sources, "How the value got here")
        if allocated is None:
            return shown
        hops = (*shown.hops, self._hop(allocated))
        return structs.replace(shown, hops=hops, end="allocated, and never written")

    def criterion(self, hit: Hit) -> Criterion | None:
        """The pointer or value that the hit is about. Moves the cursor."""
        storage = self._storage(hit)
        return Criterion(hit.source.clock, hit.thread, (storage,)) if storage else None

    def _storage(self, hit: Hit) -> Storage | None:
        source = hit.source
        if source.kind == D.SOURCE_NONE:
            return None
        if source.kind == D.SOURCE_MEMORY:
            return Storage.memory(source.where, 1)
        if source.kind == D.SOURCE_REGISTER:
            is_vector = source.where >= C.REG_YMM
            size = 4 if hit.clause.point == "use" and not is_vector else 8
            return Storage(8 * source.where, size, in_register=True)
        if source.kind == D.SOURCE_MEMORY_OPERAND:
            _, operands = self._operands(hit)
            loads = [each for each in operands if not each.writes] or operands
            return Storage.memory(loads[0].address, loads[0].width) if loads else None
        pointer, _ = self._address_registers(hit)
        return Storage.register(pointer) if pointer else None

    def _operands(self, hit: Hit) -> tuple[Registers, list[Operand]]:
        seek(self._timeline, hit.source.clock)
        registers = self._timeline.registers(hit.thread)
        return registers, memory_operands(registers, self._timeline.read_memory)

    def _address_registers(self, hit: Hit) -> tuple[str | None, str | None]:
        """The one with the pointer, and the one with the index."""
        registers, operands = self._operands(hit)
        used = next(
            (each for each in operands if 0 <= hit.pointer - each.address < each.width), None
        )
        if used is None:
            return None, None
        target = hit.block or hit.pointee
        # Of a base and an index, the pointer is the one that is nearer to what it points into.
        near = target.start if target else hit.pointer * (hit.pointer >= _NULL_PAGES)
        names = [name for name in (used.base, used.index if used.scale == 1 else None) if name]
        pointer = min(names, key=lambda name: abs(registers[name] - near), default=None)
        index = used.base if pointer == used.index else used.index
        is_frame = hit.pointee and hit.pointee.taken_at == hit.stack[0]
        return (None, index or pointer) if is_frame else (pointer, index)


def _unset_origin(chain: Chain, allocated: Occasion | None) -> Hashable:
    if allocated:
        return allocated.stack
    if chain.end is End.NEVER_WRITTEN and chain.origin and not chain.origin.in_register:
        return chain.origin.start, chain.hops[-1].function
    return None


def _starting_at(use: stored.Hop, chain: stored.Chain) -> stored.Chain:
    """The value may have been fetched on an earlier line than the one that uses it."""
    if chain.hops and _line(chain.hops[0]) == _line(use):
        return chain
    return structs.replace(chain, hops=(use, *chain.hops))


def _line(hop: stored.Hop) -> tuple[str, int]:
    return hop.place.file, hop.place.line


def _without_repeats(chain: stored.Chain) -> stored.Chain:
    """A loop passes a value through the same lines again and again. Each is shown once."""
    inner: dict[tuple[str, int], stored.Hop] = {}
    for hop in chain.hops[:-1]:
        inner.setdefault(_line(hop), hop)
    hops = [*inner.values(), chain.hops[-1]]
    if len(hops) > 1 and _line(hops[-2]) == _line(hops[-1]):
        del hops[-2 if hops[-1].variable or hops[-1].value else -1]
    return structs.replace(chain, hops=tuple(hops))
