"""The command line of an exact path: `argv` and `environ` end somewhere, and `getopt` reads on."""

from backslice.analyses.nulls import arguments, ir
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.symbolic.facts import NONZERO, domain_of, union
from backslice.analyses.nulls.symbolic.linear import as_sum, combined
from backslice.analyses.nulls.symbolic.machine import Key, key_of
from backslice.analyses.nulls.symbolic.path_state import (
    Ambiguous,
    Held,
    Path,
    PathMemory,
    Step,
    Trail,
    root_of,
)
from backslice.analyses.nulls.symbolic.terms import (
    FIRST_ADDRESS,
    LAST_ADDRESS,
    Null,
    Number,
    Term,
    Value,
    number,
)

_MOST_VARIABLES = 1 << 20


class PathArguments(PathMemory):
    def __init__(self, program: Program, budget: int, effort: int, starts_program: bool) -> None:
        super().__init__(program, budget, effort, starts_program)
        self.origin = ""
        """The null that is sought, and so tried first."""
        self._arrays: dict[Term, tuple[str, Number]] = {}
        """The site of the null that ends each, and its index."""
        self._variables: Term | None = None

    def new_pointer(self) -> Term:
        return self.terms.symbol(FIRST_ADDRESS, LAST_ADDRESS)

    def note_array(self, path: Path, step: ir.Nullable) -> None:
        frame = path.frame
        array = frame.registers.get(step.register)
        if not isinstance(array, Term) or array.depth or not array.symbols & self.given:
            return
        array.low, array.high = FIRST_ADDRESS, LAST_ADDRESS
        if step.reason == "environment":
            self._variables = self._variables or self.terms.symbol(0, _MOST_VARIABLES)
            self._arrays[array] = step.site, self._variables
        elif not frame.caller:
            self._arrays[array] = step.site, number(frame.registers[frame.function.parameters[0]])

    def _first_value(self, path: Path, key: Key, scalar: ir.Scalar, cells: ir.Cells) -> Value:
        root = root_of(key)
        if not root or root not in self._arrays or root in path.fills or cells & path.guessed:
            return super()._first_value(path, key, scalar, cells)
        site, count = self._arrays[root]
        index = self._index(key, root)
        if index is None or scalar.kind != "pointer":
            return self.terms.of_type(scalar, is_guess=True)
        choices = []
        for operator in ("eq", "ult") if site == self.origin else ("ult", "eq"):
            if self.assume(
                choice := path.copy(), self.terms.apply(operator, index, count), NONZERO
            ):
                value = self._end(choice, site, index) if operator == "eq" else self.new_pointer()
                choice.memory[root] = {**path.memory.get(root, {}), key: Held(value, 64, cells)}
                choices.append(choice)
        if self.assume(beyond := path.copy(), self.terms.apply("slt", count, index), NONZERO):
            held = Held(self.terms.of_type(scalar, is_guess=True), 64, cells)
            beyond.memory[root] = {**path.memory.get(root, {}), key: held}
            choices.append(beyond)
        raise Ambiguous(choices)

    def _index(self, key: Key, root: Term) -> Number | None:
        index: Number = 0
        for term, factor in combined(as_sum(self._address(key)), {root: 1}, -1).items():
            if factor % 8 or (term and term.symbols & self.terms.guesses):
                return None
            index = self.terms.apply("add", index, self.terms.apply("mul", term or 1, factor // 8))
        return index

    def _end(self, path: Path, site: str, index: Number) -> Null:
        (low, high), *more = domain_of(path.facts, index)
        detail = str(low) if low == high and not more else ""
        return Null(site, Trail(Step(0, site, "ended", detail, ()), None))

    def read_option(self, path: Path, call: ir.Call, count: Value) -> list[tuple[Path, Value]]:
        """Each option is one word, and they all come before the other words."""
        self.is_exhaustive = False
        if not call.options:
            self.forget(path, call.behind)
            self.forget(path, frozenset(["optind", "optarg"]))
            return [(path, self.terms.of_type(call.result, is_guess=True))]
        index = self._option_index(path)
        if isinstance(index, Term) and index.symbols & self.terms.guesses:
            index = None
        needs: dict[int, set[bool]] = {}
        for code, has in call.options:
            needs.setdefault(code, set()).add(has == arguments.NEEDS_VALUE)
        del needs[arguments.NO_MORE_OPTIONS]
        ways: list[tuple[Path, Value]] = []
        following = None if index is None else self.terms.plus(index, 1)
        has_more = 1 if index is None else self.terms.apply("slt", index, number(count))
        for need in ({False}, {True}, {False, True}):
            codes = union(*(((code, code),) for code in needs if needs[code] == need))
            if codes and self.assume(way := path.copy(), has_more, NONZERO):
                self.forget(way, call.behind)
                value = self.new_pointer() if True in need else self.born(way, call.site)
                self._set_option(way, following, value if len(need) == 1 else None)
                self.assume(way, result := self.terms.of_type(call.result), codes)
                ways.append((way, result))
        self._set_option(path, index, self.born(path, call.site))
        ways.insert(len(ways) if call.site == self.origin else 0, (path, arguments.NO_MORE_OPTIONS))
        return ways

    def _option_index(self, path: Path) -> Number | None:
        address, cells = self.terms.address("global", "optind"), frozenset(["optind"])
        is_known = key_of(address, ir.INT) in path.memory.get(address, {})
        if not is_known and self.starts_program and cells.isdisjoint(path.guessed):
            return 1
        return number(self.load(path, address, ir.INT, cells))

    def _set_option(self, path: Path, index: Value | None, value: Value | None) -> None:
        """None is a guess."""
        for name, scalar, each in (("optind", ir.INT, index), ("optarg", ir.POINTER, value)):
            each = self.terms.of_type(scalar, is_guess=True) if each is None else each
            held = Held(each, scalar.bits, frozenset([name]))
            self.store(path, self.terms.address("global", name), held, scalar)
