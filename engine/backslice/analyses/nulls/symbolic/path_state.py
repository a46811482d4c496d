"""The state of one exact path, with memory that is initialised as it is first read.

What the path reads before writing it is *input*, and may be anything. What the program computes
in a way that is not modelled is a *guess*, and no branch of the path may rest on one.
"""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.ir import NO_CELLS
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.symbolic.facts import NONZERO, ZERO, Domain, Facts, narrowed
from backslice.analyses.nulls.symbolic.machine import Key, Machine, Registers, key_of
from backslice.analyses.nulls.symbolic.terms import MOST, Null, Number, Term, Value, number

StepKind = Literal["origin", "ended", "assigned", "passed", "returned", "condition", "use"]

_MOST_ALIASES = 12


class Step(NamedTuple):
    """Something to show of a path."""

    time: int
    site: str
    kind: StepKind
    detail: str
    callers: tuple[str, ...]
    """The sites of the calls that led there, outermost first."""
    call_times: tuple[int, ...] = ()


class Trail(NamedTuple):
    last: Step
    earlier: "Trail | None"


class Held(NamedTuple):
    value: Value
    bits: int
    cells: ir.Cells


class Fill(NamedTuple):
    """What a stretch of an object holds where nothing else is known."""

    kind: Literal["zero", "input", "guess"]
    base: Term | None = None
    start: int = -MOST
    end: int = MOST
    null: Null | None = None
    needs: Number = 1
    """It holds only under this condition, as if `scanf` has converted enough."""


class Reading(NamedTuple):
    """What a path has asked of a text that is input."""

    text: object
    offset: int
    function: str
    """Empty for the byte itself."""
    operands: tuple[bytes | int, ...]
    """The call's other arguments. For a token, the delimiters of each call so far."""
    answer: Number
    sign: int = 1
    """Negative if the text is the second of a comparison."""


class Choice(NamedTuple):
    """A branch that is still to be taken."""

    how: ir.Branch | ir.Switch
    value: Number
    ways: list[tuple[int, Domain]]
    """Those that are left to try, best first."""
    is_open: bool
    """The facts so far do not decide it."""


@dataclass(slots=True)
class Frame:
    function: ir.Function
    serial: int
    registers: Registers
    caller: "Frame | None" = None
    """As it was at the call. It is shared between states, and copied on return."""
    callers: tuple[str, ...] = ()
    call_times: tuple[int, ...] = ()
    off_route: int = 0
    """How many calls lie between it and a function on the route."""
    block: int = 0
    index: int = 0
    visits: dict[int, int] = field(default_factory=dict)
    pending: Choice | None = None

    @property
    def is_on_route(self) -> bool:
        return not self.off_route

    def copy(self) -> "Frame":
        return replace(self, registers=dict(self.registers), visits=dict(self.visits))


@dataclass(slots=True)
class Path:
    frame: Frame
    facts: Facts = field(default_factory=dict)
    memory: dict[Term | None, dict[Key, Held]] = field(default_factory=dict)
    """By object. The inner dictionaries are shared between states, and so never changed."""
    fills: dict[Term | None, tuple[Fill, ...]] = field(default_factory=dict)
    aliases: dict[Key, Key] = field(default_factory=dict)
    results: dict[object, Value] = field(default_factory=dict)
    """Of the library's pure functions."""
    text_version: int = 0
    texts: dict[Term | None, object] = field(default_factory=dict)
    """Tells the contents of an object apart from those before its last change."""
    readings: tuple[Reading, ...] = ()
    tokens: dict[Number, Reading | bool] = field(default_factory=dict)
    """For each state of `strtok`: how far it has read, or else whether its text is input."""
    least_errno: int | None = None
    """None unless a call may have set it since it was last read."""
    guessed: ir.Cells = NO_CELLS
    """The cells that code which was not executed may have written."""
    unstable: ir.Cells = NO_CELLS
    """The cells that another thread or a signal handler may write."""
    written: ir.Cells = NO_CELLS
    written_by_index: ir.Cells = NO_CELLS
    """Both only through pointers that are input, and so may alias others."""
    last_on_arguments: int = -1
    last_on_memory: int = -1
    """When it last assumed something about what the first function's caller decides."""
    unchecked: int = 0
    """The symbols that a call which was not executed to its end may have ruled on."""
    last_choice: tuple[str, int] | None = None
    mentioned: int = 0
    related: int = 0
    """The symbols that are in any fact, and those in a fact that needs the solver."""
    has_null: bool = False
    breaks_invariant: frozenset[tuple[str, ...]] = frozenset()
    """The calls, by their callers, that took memory to hold what the program may never store."""
    assumed_stores: frozenset[Key] = frozenset()
    """Where a call off the route left a constant, after it assumed what memory holds."""
    conditions: Trail | None = None
    null_tests: tuple[tuple[Term, int, Step], ...] = ()
    """The pointers that it found to be null, each with the frame's serial number."""

    def copy(self) -> "Path":
        return replace(
            self,
            frame=self.frame.copy(),
            facts=dict(self.facts),
            memory=dict(self.memory),
            fills=dict(self.fills),
        )


class Ambiguous(Exception):
    """An address may be the same as others. The instruction is run again in each of `choices`."""

    def __init__(self, choices: list[Path]) -> None:
        self.choices = choices


def root_of(key: Key) -> Term | None:
    return key[0] and key[0].root


def fill_at(path: Path, key: Key) -> Fill | None:
    """The latest that may reach there."""
    base, bit = key
    fills = reversed(path.fills.get(root_of(key), ()))
    return next((f for f in fills if f.base is not base or f.start <= bit < f.end), None)


def text_at(path: Path, key: Key) -> tuple[object, Term | None]:
    root = root_of(key)
    return path.texts.get(root, root), None if key[0] is root else key[0]


class PathMemory(Machine):
    def __init__(self, program: Program, budget: int, effort: int, starts_program: bool) -> None:
        super().__init__(program, budget, effort)
        self.starts_program = starts_program
        self.given = 0
        """The symbols that a caller decides: the arguments, and what memory held at the start."""
        self.arguments = 0
        self.is_exhaustive = True
        """No feasible path has been given up so far."""
        self.lies_in: dict[Term, Term | None] = {}
        """For what a search has found, the text in which it was sought."""

    def step(self, path: Path, site: str, kind: StepKind, detail: str = "") -> Step:
        return Step(self.executed, site, kind, detail, path.frame.callers, path.frame.call_times)

    def rely_on(self, path: Path, symbols: int) -> None:
        if symbols & self.arguments:
            path.last_on_arguments = self.executed
        if symbols & self.given & ~self.arguments:
            path.last_on_memory = self.executed

    def born(self, path: Path, origin: str) -> Null:
        return Null(origin, Trail(self.step(path, origin, "origin"), None))

    def moved(self, path: Path, value: Value, site: str, kind: StepKind, detail: str = "") -> Value:
        """A null remembers each place that it passes."""
        if not isinstance(value, Null):
            return value
        trail = value.trail or self.born(path, value.origin).trail
        if site:
            trail = Trail(self.step(path, site, kind, detail), trail)
        return value._replace(trail=trail)

    def assume(self, path: Path, value: Number, domain: Domain) -> bool:
        """Whether the path can go on. The solver is asked only if earlier facts may matter."""
        if (fact := narrowed(path.facts, value, domain)) is None:
            return False
        subject, domain = fact
        if subject is None:
            return True
        path.facts[subject] = domain
        symbols, is_symbol = subject.symbols, subject.operator == "symbol"
        may_conflict = symbols & path.related if is_symbol else not symbols & ~path.mentioned
        path.mentioned |= symbols
        path.related |= 0 if is_symbol else symbols
        if not may_conflict:
            return True
        answer = self.solver.is_possible(path.facts, symbols)
        self.is_exhaustive &= answer is not None
        return bool(answer)

    def locate(self, path: Path, address: Value, scalar: ir.Scalar, cells: ir.Cells) -> Key:
        """Decides, by forking, which known element an index means."""
        key = key_of(address, scalar)
        base, root = key[0], root_of(key)
        known = path.memory.get(root, {})
        if key in path.aliases or key in known or base is None or root is None:
            return path.aliases.get(key, key)
        others = {k: h.value for k, h in known.items() if k[0] is not base and h.cells & cells}
        is_unfilled = root not in path.fills
        if base is not root and is_unfilled and self._has_initial_value(path, root, cells):
            initial = self.contents(root)
            listed = initial.values.items() if initial else ()
            others = {(root, at): v for at, (v, bits) in listed if bits == scalar.bits} | others
        if not others:
            return key
        candidates = list(others)
        if len(others) > _MOST_ALIASES:
            self.is_exhaustive = False
            candidates = list({value: k for k, value in others.items()}.values())[:_MOST_ALIASES]
        candidates.sort(key=lambda k: not isinstance(others[k], Null))
        choices, apart = [], path.copy() if len(candidates) == len(others) else None
        for other in candidates:
            self.spend(3)
            is_same = self.terms.apply("eq", self._address(key), self._address(other))
            if self.assume(choice := path.copy(), is_same, NONZERO):
                choice.aliases = path.aliases | {key: other}
                choices.append(choice)
            if apart and not self.assume(apart, is_same, ZERO):
                apart = None
        if apart:
            apart.aliases = path.aliases | {key: key}
            choices.insert(len(choices) if isinstance(others[candidates[0]], Null) else 0, apart)
        for choice in choices:
            self.rely_on(choice, base.symbols & ~root.symbols)
        if base.symbols & self.terms.guesses & ~root.symbols:
            self.is_exhaustive, choices = False, []
        raise Ambiguous(choices)

    def _address(self, key: Key) -> Number:
        return self.terms.plus(key[0], key[1] // 8)

    def _has_initial_value(self, path: Path, root: Term, cells: ir.Cells) -> bool:
        if self.is_fixed(root, cells):
            return True
        is_global = root.operands[:1] == ("global",) and root.operands[1] in self.program.globals
        return is_global and self.starts_program and cells.isdisjoint(path.guessed)

    def load(self, path: Path, address: Value, scalar: ir.Scalar, cells: ir.Cells) -> Value:
        if not cells.isdisjoint(path.unstable):
            return self.terms.of_type(scalar, is_guess=True)
        key = self.locate(path, address, scalar, cells)
        known = path.memory.get(root := root_of(key), {})
        if (held := known.get(key)) and held.bits == scalar.bits:
            return self.as_type(held.value, scalar)
        if overlapping := [
            h.value for k, h in known.items() if _overlap(k, h.bits, key, scalar.bits)
        ]:
            is_zero = held and held.bits > scalar.bits and list(map(number, overlapping)) == [0]
            return 0 if is_zero else self.terms.of_type(scalar, is_guess=True)
        value = self._first_value(path, key, scalar, cells)
        if scalar.bits == 8 and isinstance(value, Term):
            path.readings += (Reading(text_at(path, key), key[1] // 8, "", (), value),)
        path.memory[root] = {**known, key: Held(value, scalar.bits, cells)}
        return value

    def _first_value(self, path: Path, key: Key, scalar: ir.Scalar, cells: ir.Cells) -> Value:
        (base, bit), root = key, root_of(key)
        guess = self.terms.of_type(scalar, is_guess=True)
        if root is None or root.symbols & self.terms.guesses:
            return guess
        fill = fill_at(path, key)
        if self.is_fixed(root, cells) or (not fill and self._has_initial_value(path, root, cells)):
            value = self.initial_value(root, bit if base is root else -MOST, scalar)
            if base is not root and not self._keep_within(path, key, 0, self._zeroed_bits(root)):
                return guess
            if isinstance(value, Null):
                return Null(value.origin, Trail(Step(0, value.origin, "origin", "", ()), None))
            return guess if value is None else value
        if fill:
            if fill.kind == "input":
                is_written = self._try_to_assume(path, fill.needs, NONZERO)
                return self.terms.of_type(scalar) if is_written else guess
            is_inside = fill.base is base or (
                fill.base is root and self._keep_within(path, key, fill.start, fill.end)
            )
            if fill.kind == "guess" or not is_inside or not cells.isdisjoint(path.guessed):
                return guess
            return fill.null if fill.null and scalar.kind == "pointer" else 0
        may_alias = path.written_by_index if base is root else path.written
        is_new = root.is_object and root.serial
        if (
            is_new
            or cells & path.guessed
            or (
                not root.is_object
                and cells & may_alias
                and not self._is_only_writer(path, root, cells)
            )
        ):
            return guess
        value = self.terms.of_type(scalar)
        if root.is_object or root.symbols & self.given:
            self.given |= value.symbols
        return value

    def _zeroed_bits(self, root: Term) -> int:
        return contents.zeroed_bits if (contents := self.contents(root)) else 0

    def _keep_within(self, path: Path, key: Key, start: int, end: int) -> bool:
        """Assumes that an index lies in a stretch of its object, which is given in bits."""
        distance = self.terms.apply("sub", self._address(key), root_of(key) or 0)
        return start < end and self._try_to_assume(path, distance, ((start // 8, end // 8 - 1),))

    def _try_to_assume(self, path: Path, value: Number, domain: Domain) -> bool:
        """Leaves the path as it is, if that cannot be."""
        trial = path.copy() if isinstance(value, Term) else path
        if not self.assume(trial, value, domain):
            return False
        path.facts, path.mentioned, path.related = trial.facts, trial.mentioned, trial.related
        return True

    def _is_only_writer(self, path: Path, root: Term, cells: ir.Cells) -> bool:
        others = (
            held
            for each, held in path.memory.items()
            if each and each is not root and not each.is_object
        )
        return not any(h.cells & cells for held in others for h in held.values())

    def store(self, path: Path, address: Value, held: Held, scalar: ir.Scalar) -> None:
        key = self.locate(path, address, scalar, held.cells)
        known = path.memory.get(root := root_of(key), {})
        if key in known and known[key].bits == held.bits:
            kept = known
        else:
            kept = {k: h for k, h in known.items() if not _overlap(k, h.bits, key, held.bits)}
            for lost in known.keys() - kept.keys():
                self._add_fill(path, Fill("guess", lost[0], lost[1], lost[1] + known[lost].bits))
        if root is None or root.symbols & self.terms.guesses:
            self.forget(path, held.cells)
            return
        path.memory[root] = {**kept, key: held}
        if held.bits == 8:
            self._note_change(path, root)
        if not root.is_object:
            path.written |= held.cells
            path.written_by_index |= held.cells if key[0] is not root else NO_CELLS

    def fill(
        self, path: Path, address: Value, size: Value | None, like: Fill, cells: ir.Cells
    ) -> None:
        """Without a known size, it reaches to the end of the object."""
        base, start = key = key_of(address, ir.LONG)
        end = start + 8 * size if isinstance(size, int) else MOST
        if (root := root_of(key)) is None or root.symbols & self.terms.guesses:
            self.forget(path, cells)
            return
        if base and root.is_object and root.operands[0] in ("string", "function"):
            return
        known = path.memory.get(root, {})
        path.memory[root] = {
            k: h
            for k, h in known.items()
            if k[0] is base and not _overlap(k, h.bits, key, end - start)
        }
        self._add_fill(path, like._replace(base=base, start=start, end=end))
        self._note_change(path, root)

    def _note_change(self, path: Path, root: Term) -> None:
        path.text_version += 1
        path.texts = path.texts | {root: (root, path.text_version)}
        if outer := self.lies_in.get(root):
            self._note_change(path, outer)

    def _add_fill(self, path: Path, fill: Fill) -> None:
        root = fill.base and fill.base.root
        path.fills[root] = (*path.fills.get(root, ()), fill)

    def copy_bytes(self, path: Path, to: Value, source: Value, size: int, cells: ir.Cells) -> None:
        base, start = key = key_of(source, ir.LONG)
        to_base, to_start = to_key = key_of(to, ir.LONG)
        moved = {
            (to_base, to_start + at - start): held
            for (other, at), held in path.memory.get(root_of(key), {}).items()
            if other is base and start <= at <= start + 8 * size - held.bits
        }
        self.fill(path, to, size, Fill("guess"), cells)
        if (root := root_of(to_key)) in path.memory:
            path.memory[root] = path.memory[root] | moved
        if root and not root.is_object:
            path.written |= cells

    def forget(self, path: Path, cells: ir.Cells) -> None:
        """Code that was not executed may have written these."""
        if cells:
            path.guessed |= cells
            path.text_version += 1
            for root, known in path.memory.items():
                path.memory[root] = {k: h for k, h in known.items() if cells.isdisjoint(h.cells)}
                if any(fill.kind == "input" for fill in path.fills.get(root, ())):
                    self._add_fill(path, Fill("guess", root))


def _overlap(first: Key, bits: int, second: Key, other_bits: int) -> bool:
    return (
        first[0] is second[0] and first[1] < second[1] + other_bits and second[1] < first[1] + bits
    )
