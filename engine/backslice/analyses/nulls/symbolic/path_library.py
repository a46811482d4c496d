"""What a call to a function without source does to an exact path."""

from backslice.analyses.nulls import inference, ir, library
from backslice.analyses.nulls.arguments import OPTION_READERS
from backslice.analyses.nulls.program import GLOBAL
from backslice.analyses.nulls.symbolic.facts import ZERO, domain_of
from backslice.analyses.nulls.symbolic.machine import key_of, literal_at
from backslice.analyses.nulls.symbolic.path_arguments import PathArguments
from backslice.analyses.nulls.symbolic.path_state import Fill, Held, Path, Reading, root_of, text_at
from backslice.analyses.nulls.symbolic.terms import (
    LAST_ADDRESS,
    Null,
    Number,
    Term,
    Value,
    number,
)
from backslice.analyses.nulls.symbolic.texts import COMPARISONS, NUMBERS, READERS

_TOKENS = "the text that `strtok` goes on in is input"
_COPY_TEXT = ("strcpy", "strncpy")


def _size_of(name: str, arguments: list[Value]) -> Value | None:
    at = library.SIZE_ARGUMENT.get(name, len(arguments))
    return arguments[at] if at < len(arguments) else None


def _range_of(name: str, arguments: list[Value]) -> tuple[int, int]:
    low, high = library.RESULT_RANGES[name]
    size = _size_of(name, arguments)
    return low, size if isinstance(size, int) and 0 <= size < high else high


class PathLibrary(PathArguments):
    def library_results(
        self, path: Path, call: ir.Call, name: str, arguments: list[Value]
    ) -> list[tuple[Path, Value]]:
        """The ways in which the call can return."""
        first = arguments[0] if arguments else 0
        if name in library.LONG_JUMPS:
            self.is_exhaustive = False
            return []
        if name in library.EXITS_UNLESS_ZERO and not self.assume(path, number(first), ZERO):
            return []
        if name in library.SET_JUMPS:
            self.is_exhaustive = False
            return [(path, 0)]
        if name in OPTION_READERS:
            return self.read_option(path, call, first)
        if name in library.CHARACTER_CLASSES:
            return [(path, self._is_in_class(name, number(first)))]
        if name in library.PURE:
            return self._pure(path, call, name, arguments)
        is_guess = not name or (library.calculates(name) and not self.program.is_foreign(name))
        may_fail = self._may_fail(name)
        if name in library.PARSERS:
            is_guess = not self._parses_input(path, name, first)
            may_fail &= not is_guess
        failed = path.copy() if may_fail else None
        self._write_through(path, call, name, arguments, is_guess)
        result = self._result(path, call, name, arguments, may_fail, is_guess)
        if name in library.PARSERS and not is_guess:
            self._note_reading(path, name, arguments, result)
        return (
            [(path, result), (failed, self.born(failed, call.site))] if failed else [(path, result)]
        )

    def _is_in_class(self, name: str, character: Number) -> Number:
        terms = self.terms
        found: Number = 0
        for first, last in (each.encode() for each in library.CHARACTER_CLASSES[name]):
            is_inside = terms.apply("ult", terms.plus(character, -first), last - first + 1)
            found = terms.apply("or", found, is_inside)
        return found

    def _parses_input(self, path: Path, name: str, text: Value) -> bool:
        if name.startswith("strtok") and isinstance(text, Null):
            return bool(path.results.get(_TOKENS, not self.starts_program))
        held = path.memory.get(root_of(key_of(text, ir.LONG)), {}).values()
        symbols = (each.value.symbols for each in held if isinstance(each.value, Term))
        is_input = self._is_input(path, text) or any(s & ~self.terms.guesses for s in symbols)
        if name.startswith("strtok"):
            path.results = path.results | {_TOKENS: int(is_input)}
        return is_input

    def _note_reading(self, path: Path, name: str, arguments: list[Value], answer: Value) -> None:
        known = [literal_at(each) if isinstance(each, Term) else number(each) for each in arguments]
        at = int(name in COMPARISONS and known[0] is not None)
        operands = [] if name in NUMBERS else known[:at] + known[at + 1 :]
        constants = tuple(each for each in operands if isinstance(each, bytes | int))
        is_decimal = name not in NUMBERS or known[2:] in ([], [0], [10])
        if name in READERS and len(constants) == len(operands) and is_decimal:
            key = key_of(arguments[at], ir.LONG)
            sign = -1 if at else 1
            path.readings += (
                Reading(text_at(path, key), key[1] // 8, name, constants, answer, sign),
            )

    def _copy_text(self, path: Path, to: Value, source: Value, cells: ir.Cells) -> None:
        """A copy of a text that is input holds the same input."""
        text, start = text_at(path, key := key_of(source, ir.LONG)), key_of(to, ir.LONG)
        self.fill(path, to, None, Fill("input"), cells)
        if key == (root_of(key), 0) and start == (root_of(start), 0):
            path.texts = path.texts | {start[0]: text[0]}

    def _may_fail(self, name: str) -> bool:
        is_modelled = name not in library.FAILS_FOR_FEW_ARGUMENTS
        return is_modelled and inference.may_return_null(self.program, name)

    def _result(
        self,
        path: Path,
        call: ir.Call,
        name: str,
        arguments: list[Value],
        may_fail: bool,
        is_guess: bool,
    ) -> Value:
        if name in library.ALLOCATORS or name in library.STACK_ALLOCATORS:
            return self._allocate(path, call, name, arguments)
        if name in library.RETURNS_FIRST_ARGUMENT and arguments:
            return arguments[0]
        if may_fail:
            return self.new_pointer()
        if name in library.RESULT_RANGES:
            return self.terms.symbol(*_range_of(name, arguments))
        return self.terms.of_type(call.result, is_guess=is_guess)

    def _allocate(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> Term:
        block = self.terms.allocation(call.site)
        if name == "calloc" and not call.is_zeroing_known and len(arguments) == 2:
            size = self.terms.apply("mul", *map(number, arguments))
            self.fill(path, block, size, Fill("zero", null=self.born(path, call.site)), call.cells)
        elif name.startswith("realloc") and arguments:
            self.copy_bytes(path, block, arguments[0], LAST_ADDRESS, call.cells)
        elif "dup" in name and arguments and self._is_input(path, arguments[0]):
            self._copy_text(path, block, arguments[0], call.cells)
        return block

    def _write_through(
        self, path: Path, call: ir.Call, name: str, arguments: list[Value], is_guess: bool
    ) -> None:
        program = self.program
        for callback in call.callbacks:
            path.unstable |= program.effects[callback].writes
        self.forget(path, call.behind | library.SETS_GLOBALS.get(name, ir.NO_CELLS))
        if name in library.WRITES_NOTHING or call.is_zeroing_known:
            return
        size = None if name == "fread" else _size_of(name, arguments)
        if name in _COPY_TEXT and arguments[1:] and self._is_input(path, arguments[1]):
            self._copy_text(path, arguments[0], arguments[1], call.cells)
            return
        if name in library.COPIES and isinstance(size, int):
            self.copy_bytes(path, arguments[0], arguments[1], size, call.cells)
            return
        fill = Fill("guess" if is_guess or name in library.COMPUTES_WHAT_IT_WRITES else "input")
        if name == "memset" and arguments[1:2] == [0] and isinstance(size, int):
            fill = Fill("zero", null=self.born(path, call.site))
        for index in call.writable:
            if isinstance(arguments[index], Term):
                self.fill(path, arguments[index], size, fill, call.cells)
        at = library.SETS_POINTER.get(name, len(arguments))
        if at < len(arguments) and isinstance(target := arguments[at], Term):
            self.store(path, target, Held(self.new_pointer(), 64, call.cells), ir.POINTER)
        is_given_structure = any(isinstance(a, tuple) and a[0] == "whole" for a in call.arguments)
        if name not in library.COMPUTES_WHAT_IT_WRITES and (
            program.is_foreign(name) or is_given_structure
        ):
            self.consulted.add(GLOBAL)
            self.forget(
                path, program.open_globals if program.is_foreign(name) else program.exposed_globals
            )

    def _pure(
        self, path: Path, call: ir.Call, name: str, arguments: list[Value]
    ) -> list[tuple[Path, Value]]:
        if (known := self.of_literals(call, name, arguments)) is not None:
            return [(path, self.moved(path, known, "", "origin"))]
        texts = [each for each in arguments if isinstance(each, Term) and each.high >= LAST_ADDRESS]
        key = (
            name,
            *map(number, arguments),
            path.text_version * bool(texts and "getenv" not in name),
        )
        if (known := path.results.get(key)) is not None:
            return [(path, self.born(path, call.site) if isinstance(known, Null) else known)]
        free = [each for each in texts if self._is_input(path, each)]
        is_guess = bool(arguments) and not free
        if "getenv" in name:
            is_guess = library.ENVIRONMENT in path.guessed
        elif name in library.SEARCHES:
            is_guess = arguments[0] not in free or self._was_examined(path, free[0])
        if is_guess or not self._may_fail(name):
            result = self.terms.of_type(call.result, is_guess=is_guess)
            if name in library.RESULT_RANGES:
                result.low, result.high = _range_of(name, arguments)
            ways: list[tuple[Path, Value]] = [(path, result)]
        else:
            ways = [(path.copy(), self.new_pointer()), (path, self.born(path, call.site))]
        for each, value in ways:
            each.results = each.results | {key: value}
            if not is_guess:
                self._note_reading(each, name, arguments, value)
            if name != "strlen" and not isinstance(value, Null):
                each.results |= dict.fromkeys((text.root for text in free), 1)
            if not any(text.symbols & self.given for text in free):
                continue
            if isinstance(value, Term):  # It rests on a text that a caller has made.
                self.given |= value.symbols
            else:
                each.last_on_memory = self.executed
        return ways

    def _is_input(self, path: Path, pointer: Value) -> bool:
        root = root_of(key_of(pointer, ir.LONG))
        if root is None or root.symbols & self.terms.guesses:
            return False
        fills = path.fills.get(root)
        return fills[-1].kind == "input" if fills else not root.is_object

    def _was_examined(self, path: Path, text: Term) -> bool:
        """Earlier tests may imply what a search of it finds."""
        return text.root in path.results or any(
            len(domain) == 1 and domain[0][0] == domain[0][1] != 0
            for (_, at), held in path.memory.get(text.root, {}).items()
            if held.bits == 8 and at >= key_of(text, ir.LONG)[1]
            for domain in [domain_of(path.facts, number(held.value))]
        )
