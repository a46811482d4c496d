"""What the detectors add: the misuse of memory, or the race, that lies behind a symptom."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from backslice.analyses.detectors.chains import ARGUMENTS, Explainer
from backslice.analyses.detectors.check import check
from backslice.analyses.detectors.hit_records import Hit, Occasion, Report
from backslice.analyses.explain.clues import Clue
from backslice.analyses.explain.stakes import Stake, on_instruction, on_value
from backslice.analyses.slicing.answers import Criterion, End, Hop, Storage
from backslice.analyses.slicing.slicer import Slicer
from backslice.model import Time
from backslice.rules import load_rules
from backslice.session import Debugger
from backslice.session.cursor import seek, walk_stack
from backslice.session.own_frames import is_own, own_scope
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Frame, Place

_MOST_FRAMES = 16


class MemoryErrors:
    """Its methods move the cursor."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._rules = load_rules()
        self._explainer = Explainer(debugger, self._rules.select(()))

    def reports(self, until: Time) -> list[Report]:
        """In the order of the run. Leaks harm nothing, and are left out."""
        has_threads = len(self._debugger.recording.notes.thread_lives()) > 1
        found = [
            each
            for only in ([], ["data-race"])[: 1 + has_threads]
            for each in check(self._debugger, self._rules.select(only), chains=False).reports
            if each.hit and not each.hit.clause.each and each.clock <= until
        ]
        return sorted(found, key=lambda each: each.clock)

    def places(self, report: Report) -> list[Place]:
        assert report.hit
        stacks = [each.stack for each in report.hit.race] or [report.hit.stack]
        scopes = (own_scope(self._debugger.symbols.code, stack) for stack in stacks)
        return [scope.place for scope in scopes if scope and scope.place]

    def stakes(self, hit: Hit) -> Iterator[Stake]:
        if hit.race or hit.clause.point == "use":  # What last wrote those bytes is not to blame.
            return
        if value := self._explainer.criterion(hit):
            yield from on_value(value)
        if not hit.in_callee:
            yield on_instruction(hit.clock, hit.thread)
        call = hit.release or (
            hit.block.allocated if hit.block else hit.pointee and hit.pointee.call
        )
        if call:
            yield from on_value(_argument(call, control=call is hit.release), 0.7)

    def clues(self, report: Report) -> Iterator[Clue]:
        hit = report.hit
        assert hit is not None
        if hit.race:
            yield from self._race(hit)
            return
        stack = hit.stack[hit.in_callee :]
        yield from self._at(stack, hit, 0.2, f"`check` finds {report.rule} here: {report.message}")
        if hit.clause.point == "use":
            yield from self._never_written(hit)
        elif hit.release:
            reason = "This releases the memory, which is still used afterwards."
            yield from self._at(hit.release.stack[1:], hit.release, 0.2, reason)
            yield from self._second_owner(hit, hit.release)
        elif hit.block:
            reason = f"This allocates {hit.block.size:,} bytes, and a later access is outside them."
            yield from self._at(hit.block.allocated.stack[1:], hit.block.allocated, 0.1, reason)

    def _at(
        self, stack: Sequence[int], when: Hit | Occasion, strength: float, reason: str
    ) -> Iterator[Clue]:
        scope = own_scope(self._debugger.symbols.code, stack)
        if scope and scope.place:
            yield Clue(scope.place, scope.function or "", when.clock, when.thread, strength, reason)

    def _race(self, hit: Hit) -> Iterator[Clue]:
        later, earlier = hit.race
        scopes = [own_scope(self._debugger.symbols.code, each.stack) for each in (earlier, later)]
        first, second = (
            f"thread {access.thread}'s {access.kind}"
            + (f" at {scope.place.short}" if scope and scope.place else "")
            for access, scope in zip((earlier, later), scopes, strict=True)
        )
        reason = f"A data race: {first} came before {second}, and nothing orders the two."
        for access, scope in zip((earlier, later), scopes, strict=True):
            if scope and scope.place:
                yield Clue(
                    scope.place, scope.function or "", access.clock, access.thread, 1, reason
                )

    def _never_written(self, hit: Hit) -> Iterator[Clue]:
        chain, allocated = self._explainer.unwritten_origin(hit) or (None, None)
        if not chain or chain.end is not End.NEVER_WRITTEN or chain.origin is None:
            return
        reader, symbols = chain.hops[-1], self._debugger.symbols
        where = f" at {reader.place.short}" if reader.place else ""
        if reader.place:
            reason = "This reads memory that nothing has written."
            yield Clue(reader.place, reader.function, reader.clock, reader.thread, 0.2, reason)
        if allocated:
            reason = f"This allocates memory that is read{where} before it has been written."
            yield from self._at(allocated.stack[1:], allocated, 0.2, reason)
            return
        seek(self._debugger.timeline, reader.clock)
        for frame in islice(walk_stack(symbols, reader.thread), _MOST_FRAMES):
            for local in symbols.locals(frame) if is_own(symbols, frame) else ():
                is_it = local.address and 0 <= chain.origin.start - local.address < local.size
                if is_it and (place := self._declaration(frame, local.name)):
                    reason = (
                        f"`{local.name}` is read{where} before anything has been written there."
                    )
                    strength = 0.3 if local.expandable and not local.is_pointer else 2
                    when = (reader.clock, reader.thread)
                    yield Clue(place, frame.function or "", *when, strength, reason)
                    return

    def _declaration(self, frame: Frame, name: str) -> Place | None:
        """A function's first mention of a local declares it."""
        code = self._debugger.symbols.code
        function = code.function_at(frame.pc - bool(frame.level), frame.module)
        head = function and function.rows[0].place
        if not (head and frame.place and head.file == frame.place.file):
            return None
        lines = (source_lines(code, head.file) or [])[head.line - 1 : frame.place.line]
        declares = re.compile(rf"[\w>,][\s*&]+{re.escape(name)}\s*[;,\[]".encode())
        numbers = [number for number, text in enumerate(lines, head.line) if declares.search(text)]
        return Place(head.file, numbers[0]) if numbers else None

    def _second_owner(self, hit: Hit, release: Occasion) -> Iterator[Clue]:
        """The stale pointer and the released one have a common past. The later copy split them."""
        slicer, stale = self._debugger.state(Slicer.of), self._explainer.criterion(hit)
        if stale is None or not release.argument:
            return
        chains = [
            slicer.chain(each, through_arithmetic=True, named=False).hops[::-1]
            for each in (stale, _argument(release))
        ]
        pairs = zip(*chains, strict=False)
        common = len(list(takewhile(lambda pair: pair[0].written == pair[1].written, pairs)))
        stores = [next(filter(_is_kept, hops[common:]), None) for hops in chains]
        copy = max(filter(None, stores), key=lambda hop: hop.clock, default=None)
        if common and copy and copy.place:
            reason = "This copy gives the memory a second owner, which outlives its release."
            yield Clue(copy.place, copy.function, copy.clock, copy.thread, 0.9, reason)


def _is_kept(hop: Hop) -> bool:
    return bool(hop.place and hop.written and hop.storage and not hop.storage.in_register)


def _argument(call: Occasion, *, control: bool = False) -> Criterion:
    storage = (Storage.register(ARGUMENTS[call.argument - 1]),) if call.argument else ()
    return Criterion(call.clock, call.thread, storage, control=control)
