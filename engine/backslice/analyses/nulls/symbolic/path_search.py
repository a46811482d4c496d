"""Searches for one feasible path from a function's entry, through a null's origin, to a use.

Nothing is merged or summarised, and every callee is executed. The search follows the shortest way
to its next goal, and comes back to the other ways in the order of how often they have strayed since
it last made progress.
"""

import heapq
from dataclasses import dataclass
from itertools import count
from math import inf

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.arguments import CELLS, OPTION_READERS
from backslice.analyses.nulls.control import assigned_by
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.symbolic.compass import Guide, sites_in
from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, Domain, narrowed, subject_of
from backslice.analyses.nulls.symbolic.machine import OutOfBudget, key_of, ways_out
from backslice.analyses.nulls.symbolic.path_library import PathLibrary
from backslice.analyses.nulls.symbolic.path_state import (
    Ambiguous,
    Choice,
    Fill,
    Frame,
    Held,
    Path,
    Trail,
)
from backslice.analyses.nulls.symbolic.terms import (
    FIRST_ADDRESS,
    LAST_ADDRESS,
    MOST,
    Null,
    Number,
    Term,
    Value,
    number,
)
from backslice.analyses.nulls.symbolic.texts import can_be_read
from backslice.analyses.nulls.symbolic.witness import (
    Witness,
    joins_objects,
    listed,
    may_break_invariant,
    needs_unnamed_tag,
    witness_of,
)

_DEEPEST_CALL = 24
_DEEPEST_OFF_ROUTE = 7
_DEEPEST_RECURSION = 6
_MOST_TARGETS = 4
_MOST_ROUNDS = {True: 300, False: 40}
"""Of a loop on the route, and of one off it. The rest is skipped."""
_STRAYING = {True: 1, False: 2}
_REVISIT = 1000
_STORE_NULL = OPTION_READERS | {"calloc", "memset"}
_NO_CASE = "matches no case"


@dataclass(frozen=True)
class Search:
    root: str
    origin: str
    """Empty if the null is one that the code finds by a test."""
    uses: tuple[str, ...]
    route: tuple[str, ...]
    """The functions that the null may pass through, and their callers up to the root."""
    budget: int
    effort: int = 1


class PathSearch(PathLibrary):
    def __init__(self, program: Program, search: Search) -> None:
        super().__init__(program, search.budget, search.effort, program.is_main(search.root))
        self._search, self.origin = search, search.origin
        self._wanted = set(search.uses)
        self.found: dict[str, Witness] = {}
        self.consulted.update(search.route)
        self.guide = Guide(program, search.origin, search.uses, search.route)
        self._queue: list[tuple[int, int, Path]] = []
        self._order = count()
        self._strayed = 0
        self._library_origins: set[str] = set()
        holder = program.functions.get(ir.function_of(search.origin))
        steps = (s for b in (holder.blocks if holder else ()) for s in (*b.instructions, b.exit))
        self._origins = {id(step) for step in steps if search.origin in sites_in(step)}

    def run(self) -> dict[str, Witness]:
        function, serial = self.enter(self._search.root)
        registers = {
            name: self.terms.of_type(function.registers[name]) for name in function.parameters
        }
        self.given = self.arguments = sum(each.symbols for each in registers.values())
        start = Path(Frame(function, serial, dict(registers)), has_null=not self._origins)
        if self.starts_program:
            start.guessed = self.program.written_unasked
            for argument_count in list(registers.values())[:1]:
                argument_count.low = 1
        self._defer(start, 0)
        try:
            while self._queue and self._wanted:
                self._strayed, _, path = heapq.heappop(self._queue)
                self._follow(path)
        except OutOfBudget:
            self.is_exhaustive = False
        return self.found

    def _defer(self, path: Path, straying: int) -> None:
        heapq.heappush(self._queue, (self._strayed + straying, -next(self._order), path))

    def _choose(self, paths: list[Path]) -> Path | None:
        for other in reversed(paths[1:]):
            self._defer(other, _STRAYING[other.frame.is_on_route])
        return paths[0] if paths else None

    def _follow(self, start: Path) -> None:
        path: Path | None = start
        last = start
        while path and self._wanted:
            self.spend(1)
            last = path
            frame = path.frame
            if frame.pending:
                path = self._arrive(path)
                continue
            block = frame.function.blocks[frame.block]
            if frame.index == len(block.instructions):
                path.has_null |= id(block.exit) in self._origins
                path = self._leave(path, block.exit)
                continue
            step = block.instructions[frame.index]
            try:
                path = self._execute(path, step)
            except Ambiguous as ambiguous:
                path = self._choose(ambiguous.choices)
        if last.last_choice:
            self.guide.avoid(*last.last_choice)

    def _value(self, path: Path, expression: ir.Expr) -> Value:
        return self.evaluate(expression, path.frame.registers, path.frame.serial)

    def _execute(self, path: Path, step: ir.Instruction) -> Path | None:
        frame = path.frame
        match step:
            case ir.Load():
                address = self._value(path, step.address)
                frame.registers[step.register] = self.load(path, address, step.scalar, step.cells)
                if path.assumed_stores and key_of(address, step.scalar) in path.assumed_stores:
                    path.breaks_invariant |= {frame.callers}
            case ir.Use():
                if not self._use(path, self._value(path, step.pointer), step.site):
                    return None
            case ir.Assign():
                value = self._value(path, step.value)
                frame.registers[step.register] = self.moved(path, value, step.site, "assigned")
            case ir.Store():
                value = self.moved(path, self._value(path, step.value), step.site, "assigned")
                held = Held(value, step.scalar.bits, step.cells)
                self.store(path, address := self._value(path, step.address), held, step.scalar)
                if isinstance(value, int) and _has_assumed_unseen(path):
                    path.assumed_stores |= {key_of(address, step.scalar)}
            case ir.Call():
                return self._call(path, step)
            case ir.Copy():
                to, source = self._value(path, step.address), self._value(path, step.source)
                for leaf in step.leaves or ():
                    at = self.terms.offset(source, leaf.offset)
                    self.load(path, at, leaf.scalar, frozenset([leaf.cell]))
                self.copy_bytes(path, to, source, step.size, step.cells)
            case ir.Clear():
                zeros = Fill("zero", null=self.born(path, step.site))
                size = self._value(path, step.size)
                self.fill(path, self._value(path, step.address), size, zeros, step.cells)
            case ir.Nullable() if step.reason in CELLS:
                self.note_array(path, step)
            case ir.Nullable():
                if step.site == self._search.origin and not self._make_null(path, step):
                    frame.index += 1
                    return path
        frame.index += 1
        path.has_null |= id(step) in self._origins
        return path

    def _make_null(self, path: Path, step: ir.Nullable) -> bool:
        """Takes a declaration at its word, if the value is input."""
        value = path.frame.registers.get(step.register)
        if not isinstance(value, Term) or value.symbols & self.terms.guesses or value.depth:
            return False
        if step.reason in ("parameter", "tested") and path.frame.caller:
            return False
        if not self.assume(path, value, ZERO):
            return False
        null = path.frame.registers[step.register] = self.born(path, step.site)
        for root, known in path.memory.items():
            path.memory[root] = {
                k: h._replace(value=null) if h.value is value else h for k, h in known.items()
            }
        return True

    def _use(self, path: Path, pointer: Value, site: str) -> bool:
        """Whether the program goes on."""
        if isinstance(pointer, Term):
            root = pointer.root
            if root.is_object or self.assume(path, root, ((FIRST_ADDRESS, LAST_ADDRESS),)):
                return True
            tests = [
                s
                for term, serial, s in path.null_tests
                if term is root and _is_active(path.frame, serial)
            ]
            # What else memory holds may tell that a stored pointer is there.
            is_stored = root.symbols & self.given & ~self.arguments
            if tests and is_stored and path.last_on_memory > tests[0].time:
                self.is_exhaustive = False
            elif tests and not self._search.origin:
                self._record(path, Trail(tests[0]._replace(kind="origin"), None), site)
        elif isinstance(pointer, Null):
            self._record(path, pointer.trail or self.born(path, pointer.origin).trail, site)
        return False

    def _record(self, path: Path, trail: Trail, use: str) -> None:
        if use not in self._wanted:
            return
        flow = (*listed(trail), self.step(path, use, "use"))
        if may_break_invariant(path, flow) or needs_unnamed_tag(path, self.given & ~self.arguments):
            self.is_exhaustive = False
            return
        if not can_be_read(path):
            self.is_exhaustive = False
            return
        if not (answer := self.solver.is_possible(path.facts)) or joins_objects(path):
            self.is_exhaustive &= answer is False
            return
        self.found[use] = witness_of(path, flow, flow[0].site in self._library_origins)
        self._wanted.remove(use)
        self.guide.aim_at(self._wanted)
        self.budget = self.steps + self._search.budget

    def _leave(self, path: Path, how: ir.Exit) -> Path | None:
        frame = path.frame
        if how is None:
            return None
        if isinstance(how, ir.Return):
            return self._return(path, how)
        if isinstance(how, ir.Jump):
            return self._go_to(path, how.target)
        value = number(self._value(path, ir.operands(how)[0]))
        ways = [way for way in ways_out(how) if narrowed(path.facts, value, way[1])]
        is_choice = len(ways) > 1
        unknown = self.terms.guesses | (path.unchecked and path.unchecked | self.given)
        if is_choice and isinstance(value, Term) and value.symbols & unknown:
            return self._skip(path)
        ranked = []
        for target, domain in ways:
            if (distance := self.guide.distance(path, target)) < inf:
                ranked.append((distance + _REVISIT * frame.visits.get(target, 0), target, domain))
        ahead = [(target, domain) for _, target, domain in sorted(ranked)]
        frame.pending = Choice(how, value, ahead, is_choice)
        return path

    def _arrive(self, path: Path) -> Path | None:
        """Takes the best way that is feasible, and leaves the others for later."""
        frame = path.frame
        assert frame.pending
        how, value, ways, is_choice = frame.pending
        if not ways:
            return None
        (target, domain), other = ways[0], path.copy() if ways[1:] else None
        frame.pending = None
        if other:
            other.frame.pending = Choice(how, value, ways[1:], is_choice)
        if is_choice and self._may_break_invariant(path, how, value, domain):
            path.breaks_invariant |= {frame.callers}
        if is_choice and not self.assume(path, value, domain):
            return other
        if other:
            self._defer(other, _STRAYING[frame.is_on_route])
        if is_choice and isinstance(value, Term):
            path.last_choice = frame.function.key, target
            subject, wanted = subject_of(value, domain)
            is_given_pointer = subject.symbols & self.arguments and subject.high == MOST
            self.rely_on(path, 0 if is_given_pointer and wanted == NONZERO else value.symbols)
        if frame.is_on_route and how.site and (is_choice or not frame.visits.get(target)):
            step = self.step(path, how.site, "condition", _outcome(how, domain))
            path.conditions = Trail(step, path.conditions)
            if is_choice and isinstance(value, Term) and path.facts.get(subject) == ZERO:
                path.null_tests += ((subject, frame.serial, step),)
        return self._go_to(path, target)

    def _may_break_invariant(
        self, path: Path, how: ir.Branch | ir.Switch, value: Number, domain: Domain
    ) -> bool:
        """A stored tag matches no case, or disagrees with a test of some of its bits.

        Or a stored size has just the value that makes a product zero.
        """
        if not isinstance(value, Term) or not (
            stored := value.symbols & self.given & ~self.arguments
        ):
            return False
        if isinstance(how, ir.Switch):
            return _outcome(how, domain) == _NO_CASE
        subject, wanted = subject_of(value, domain)
        if subject.operator == "mul" and wanted == ZERO:
            return True
        is_masked = (term.operator == "and" and term.symbols & stored for term in path.facts)
        return subject.operator == "symbol" and any(is_masked)

    def _go_to(self, path: Path, target: int) -> Path | None:
        frame = path.frame
        frame.block, frame.index = target, 0
        if frame.is_on_route and self.guide.is_progress(path):
            self._strayed = min(self._strayed, self._queue[0][0] - 1 if self._queue else 0) - 1
        visits = frame.visits[target] = frame.visits.get(target, 0) + 1
        is_weary = visits > _MOST_ROUNDS[frame.is_on_route] * self._search.effort
        if is_weary and target in self.program.control(frame.function.key).loops:
            return self._skip(path)
        return path

    def _skip(self, path: Path) -> Path | None:
        """Goes on where all ways from here meet, with a guess for all that they may change."""
        self.is_exhaustive = False
        frame = path.frame
        region, end = self.program.control(frame.function.key).region_from(frame.block)
        blocks = [frame.function.blocks[each] for each in sorted(region)]
        is_loop = any(frame.block in block.successors for block in blocks)
        if not is_loop:
            blocks = [each for each in blocks if each is not frame.function.blocks[frame.block]]
        steps = [step for block in blocks for step in block.instructions]
        self.spend(len(steps) // 4)
        effects = self.program.effects_of(steps)
        if effects.may_stop or effects.calls_foreign or any(each.exit is None for each in blocks):
            return self._abandon_call(path)
        self.forget(path, effects.writes)
        if end is None:
            return self._return(path, ir.Return(None))
        for register in dict.fromkeys(filter(None, map(assigned_by, steps))):
            scalar = frame.function.registers[register]
            frame.registers[register] = self.terms.of_type(scalar, is_guess=True)
        frame.visits = {block: n for block, n in frame.visits.items() if block not in region}
        return self._go_to(path, end)

    def _return(self, path: Path, how: ir.Return) -> Path | None:
        if (caller := path.frame.caller) is None:
            return None
        value = self._value(path, ir.UNKNOWN if how.value is None else how.value)
        value = self.moved(path, value, how.site, "returned")
        path.frame = caller.copy()
        return self._finish_call(path, value)

    def _finish_call(self, path: Path, result: Value) -> Path:
        frame = path.frame
        call = frame.function.blocks[frame.block].instructions[frame.index]
        assert isinstance(call, ir.Call)
        frame.registers[call.register] = result
        frame.index += 1
        if id(call) in self._origins:
            path.has_null |= isinstance(result, Null) or not _STORE_NULL.isdisjoint(call.targets)
        return path

    def _call(self, path: Path, call: ir.Call) -> Path | None:
        function, *arguments = (self._value(path, each) for each in ir.operands(call))
        route = self._search.route
        targets = sorted(self.targets(call, function) or [""], key=lambda name: name not in route)
        is_ambiguous = len(targets) > 1 and (
            not isinstance(function, Term)
            or function.is_object
            or function.symbols & self.terms.guesses
        )
        self.is_exhaustive &= len(targets) <= _MOST_TARGETS and not is_ambiguous
        if is_ambiguous or (len(targets) > _MOST_TARGETS and targets[0] not in route):
            return self._unexecuted(path, call)
        paths: list[Path] = []
        for name in targets[:_MOST_TARGETS]:
            each = path.copy() if len(targets) > 1 else path
            if len(targets) > 1:
                is_it = self.terms.apply(
                    "eq", number(function), self.terms.address("function", name)
                )
                if not self.assume(each, is_it, NONZERO):
                    continue
                self.rely_on(each, function.symbols if isinstance(function, Term) else 0)
            if name in self.program.functions:
                paths += filter(None, [self._enter(each, call, name, arguments)])
            elif self._may_be_fatal(each, call, name, arguments):
                self.is_exhaustive = False
            else:
                ways = self.library_results(each, call, name, arguments)
                self._library_origins.add(call.site)
                if call.site == self._search.origin and not path.has_null:
                    ways.sort(key=lambda way: not isinstance(way[1], Null))
                paths += (self._finish_call(*way) for way in ways)
        return self._choose(paths)

    def _may_be_fatal(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> bool:
        """A function without source or result may be a `die` under a condition, or an assertion."""
        frame = path.frame
        if call.function == ir.UNKNOWN or call.result or not self.program.is_foreign(name):
            return False
        if path.has_null and any(number(each) == 0 for each in arguments):
            return True
        calling: Frame | None = frame
        while calling and self.program.control(calling.function.key).is_unavoidable(calling.block):
            calling = calling.caller
        return calling is not None

    def _enter(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> Path | None:
        frame, is_on_route = path.frame, name in self._search.route
        recursion = sum(ir.function_of(site) == name for site in frame.callers)
        is_too_deep = len(frame.callers) > _DEEPEST_CALL or recursion > _DEEPEST_RECURSION
        is_too_deep |= not is_on_route and frame.off_route >= _DEEPEST_OFF_ROUTE
        if is_too_deep or (self.program.functions[name].mode == "typed" and not is_on_route):
            return self._unexecuted(path, call)
        function, serial = self.enter(name)
        path.has_null |= id(call) in self._origins
        registers = {
            register: self.moved(path, value, call.site, "passed", register.partition("%")[0])
            for register, value in zip(function.parameters, arguments, strict=False)
        }
        callers, times = (*frame.callers, call.site), (*frame.call_times, self.executed)
        path.frame = Frame(function, serial, registers, frame, callers, times)
        path.frame.off_route = 0 if is_on_route else frame.off_route + 1
        return path

    def _unexecuted(self, path: Path, call: ir.Call) -> Path | None:
        self.is_exhaustive = False
        effects = self.program.effects_of([call])
        if effects.may_stop or effects.calls_foreign:
            return self._abandon_call(path)
        self.forget(path, effects.writes)
        return self._finish_call(path, self.terms.of_type(call.result, is_guess=True))

    def _abandon_call(self, path: Path) -> Path | None:
        """Takes it that a call before the null, and off its route, can return.

        It may have checked anything, so no later branch may rest on what it could see.
        """
        frame = path.frame
        if frame.is_on_route or path.has_null:
            return None
        while not frame.is_on_route:
            assert frame.caller
            frame = frame.caller
        path.frame = frame.copy()
        call = frame.function.blocks[frame.block].instructions[frame.index]
        assert isinstance(call, ir.Call)
        self.forget(path, self.program.effects_of([call]).writes)
        result = self.terms.of_type(call.result, is_guess=True)
        path.unchecked = self.terms.all_symbols
        return self._finish_call(path, result)


def _has_assumed_unseen(path: Path) -> bool:
    """A report shows no condition of a call that is off the route."""
    frame = path.frame
    return not frame.is_on_route and path.last_on_memory >= frame.call_times[-frame.off_route]


def _is_active(frame: Frame | None, serial: int) -> bool:
    """A test in a callee that has returned may be just that callee's caution."""
    while frame and frame.serial != serial:
        frame = frame.caller
    return frame is not None


def _outcome(how: ir.Branch | ir.Switch, domain: Domain) -> str:
    if isinstance(how, ir.Branch):
        return "is false" if domain == ZERO else "is true"
    if not any(low <= domain[0][0] <= high for low, high, _ in how.cases):
        return _NO_CASE
    return "is " + " or ".join(str(a) if a == b else f"{a} to {b}" for a, b in domain[:6])
