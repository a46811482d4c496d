"""What a call to a function without source does to an exact path."""

from collections.abc import Iterable

from backslice.analyses.nulls import inference, ir, library
from backslice.analyses.nulls.arguments import OPTION_READERS
from backslice.analyses.nulls.program import GLOBAL
from backslice.analyses.nulls.symbolic.facts import ZERO
from backslice.analyses.nulls.symbolic.machine import literal_at, size_given
from backslice.analyses.nulls.symbolic.path_state import Fill, Held, Path, Reading
from backslice.analyses.nulls.symbolic.path_texts import PathTexts
from backslice.analyses.nulls.symbolic.terms import (
    LAST_ADDRESS,
    Null,
    Number,
    Term,
    Value,
    bounds,
    number,
)

_COPY_TEXT = ("strcpy", "strncpy")
_SPANS = ("strspn", "strcspn", "strnlen")
_LAST_ERRNO = 133

_Ways = list[tuple[Path, Value]]


class PathLibrary(PathTexts):
    def library_results(
        self, path: Path, call: ir.Call, name: str, arguments: list[Value]
    ) -> _Ways:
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
            return [(path, self.is_in_class(name, number(first)))]
        if name == library.ERRNO:
            return [(path, self._errno(path))]
        if name in library.PURE:
            return self._pure(path, call, name, arguments)
        return self._impure(path, call, name, arguments)

    def _impure(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> _Ways:
        is_guess = not name or (library.calculates(name) and not self.program.is_foreign(name))
        may_fail = self._may_fail(name)
        token = name in library.TOKENIZERS and self.next_token(path, arguments)
        if name in library.PARSERS:
            first = arguments[0] if arguments else 0
            is_guess = not (token if name in library.TOKENIZERS else self.holds_input(path, first))
            may_fail &= not is_guess
        if not is_guess:
            path.least_errno = 0
        failures: _Ways = []
        if may_fail:
            failures.append((failed := path.copy(), self.born(failed, call.site)))
            failed.least_errno = int(name in library.FAILS_WITH_ERRNO)
            failed.readings += (token,) if isinstance(token, Reading) else ()
        limits = None if is_guess else self.range_of_result(name, arguments)
        if limits:
            result: Value = self.terms.symbol(*limits)
        else:
            result = self._result(path, call, name, arguments, may_fail, is_guess)
        is_formatted = name in library.FORMATS_RESULT
        self._write_through(path, call, name, arguments, result, is_guess or is_formatted)
        if isinstance(result, Term) and isinstance(token, Reading):
            self.note_token(path, token, result, call.cells)
        elif is_formatted and call.result == ir.POINTER:
            self.fill(path, result, None, Fill("guess"), ir.NO_CELLS)
        elif name in library.PARSERS and not is_guess:
            self.note_reading(path, name, arguments, result)
        return [(path, result), *failures]

    def _errno(self, path: Path) -> Term:
        address = self.terms.address("global", library.ERRNO)
        if path.least_errno is not None:
            value = self.terms.symbol(path.least_errno, _LAST_ERRNO)
            self.store(path, address, Held(value, ir.INT.bits, ir.NO_CELLS), ir.INT)
            path.least_errno = None
        return address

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
        return self.terms.of_type(call.result, is_guess=is_guess)

    def _allocate(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> Term:
        block = self.terms.allocation(call.site)
        if name == "calloc" and not call.is_zeroing_known and len(arguments) == 2:
            size = self.terms.apply("mul", *map(number, arguments))
            self.fill(path, block, size, Fill("zero", null=self.born(path, call.site)), call.cells)
        elif name.startswith("realloc") and arguments:
            self.copy_bytes(path, block, arguments[0], LAST_ADDRESS, call.cells)
        elif "dup" in name and (text := self._input_among(path, arguments[:1])):
            self.copy_text(path, block, text[0], None, call.cells)
        return block

    def _write_through(
        self,
        path: Path,
        call: ir.Call,
        name: str,
        arguments: list[Value],
        result: Value,
        is_guess: bool,
    ) -> None:
        program = self.program
        for callback in call.callbacks:
            path.unstable |= program.effects[callback].writes
        self.forget(path, call.behind | library.SETS_GLOBALS.get(name, ir.NO_CELLS))
        if name in library.WRITES_NOTHING or call.is_zeroing_known:
            return
        size = None if name == "fread" else size_given(name, arguments)
        extents = dict(zip(call.writable, call.extents, strict=False))
        if name in _COPY_TEXT and (text := self._input_among(path, arguments[1:2])):
            self.copy_text(path, arguments[0], text[0], extents.get(0), call.cells)
            return
        if name in library.COPIES and isinstance(size, int):
            self.copy_bytes(path, arguments[0], arguments[1], size, call.cells)
            return
        fill = Fill("guess" if is_guess or name in library.COMPUTES_WHAT_IT_WRITES else "input")
        if name == "memset" and arguments[1:2] == [0] and isinstance(size, int):
            fill = Fill("zero", null=self.born(path, call.site))
        for index in call.writable:
            if fill.kind == "input" and not program.is_foreign(name):
                fill = fill._replace(needs=self._has_written(name, index, number(result)))
            if isinstance(arguments[index], Term):
                # `memcpy` and `read` may be meant to go on into the next fields.
                reach = size if name in library.SIZE_ARGUMENT else extents.get(index)
                self.fill(path, arguments[index], reach, fill, call.cells)
        at = library.SETS_POINTER.get(name, len(arguments))
        if at < len(arguments) and isinstance(target := arguments[at], Term):
            self.store(path, target, Held(stored := self.new_pointer(), 64, call.cells), ir.POINTER)
            if fill.kind == "guess":
                self.fill(path, stored, None, fill, ir.NO_CELLS)
        is_given_structure = any(isinstance(a, tuple) and a[0] == "whole" for a in call.arguments)
        if name not in library.COMPUTES_WHAT_IT_WRITES and (
            program.is_foreign(name) or is_given_structure
        ):
            self.consulted.add(GLOBAL)
            self.forget(
                path, program.open_globals if program.is_foreign(name) else program.exposed_globals
            )

    def _has_written(self, name: str, argument: int, result: Number) -> Number:
        """The condition under which it has written through the argument."""
        if name.endswith("scanf") and name in library.FORMAT_ARGUMENT:
            return self.terms.apply("slt", argument - library.FORMAT_ARGUMENT[name] - 1, result)
        if name in library.READS_INPUT:
            return self.terms.apply("slt", 0, result)
        return self.terms.apply("eq", result, 0) if name in library.ZERO_OR_FAIL else 1

    def _input_among(self, path: Path, values: Iterable[Value]) -> list[Term]:
        return [each for each in values if isinstance(each, Term) and self.is_input(path, each)]

    def _pure(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> _Ways:
        if (known := self.of_literals(call, name, arguments)) is not None:
            return [(path, self.moved(path, known, "", "origin"))]
        texts = [each for each in arguments if isinstance(each, Term) and each.high >= LAST_ADDRESS]
        free = self._input_among(path, texts)
        tracked = free if call.reads.isdisjoint(path.guessed) else []
        versions = (
            path.texts.get(each.root) if each in tracked else path.text_version
            for each in texts
            if "getenv" not in name and literal_at(each) is None
        )
        key = name, *map(number, arguments), *versions
        if (known := path.results.get(key)) is not None:
            return [(path, self.born(path, call.site) if isinstance(known, Null) else known)]
        is_guess = bool(arguments) and not free
        if "getenv" in name:
            is_guess = library.ENVIRONMENT in path.guessed
        elif name in library.SEARCHES:
            is_guess = arguments[0] not in free or self.was_examined(path, free[0])
        if is_guess or not self._may_fail(name):
            result = self.terms.of_type(call.result, is_guess=is_guess)
            result.low, result.high = self.range_of_result(name, arguments) or bounds(result)
            if name in _SPANS and arguments[0] in free:
                ((_, length),) = self._pure(path, call, "strlen", arguments[:1])
                self.assume(path, self.terms.apply("slt", number(length), result), ZERO)
            ways: _Ways = [(path, result)]
        else:
            found, match = path.copy(), self.new_pointer()
            if name in library.SEARCHES:
                self.note_match(found, name, arguments, match, call.reads)
            ways = [(found, match), (path, self.born(path, call.site))]
        for each, value in ways:
            each.results = each.results | {key: value}
            if not is_guess:
                self.note_reading(each, name, arguments, value)
            if name != "strlen" and not isinstance(value, Null):
                each.results |= dict.fromkeys((text.root for text in free), 1)
            if not any(text.symbols & self.given for text in free):
                continue
            if isinstance(value, Term):  # It rests on a text that a caller has made.
                self.given |= value.symbols
            else:
                each.last_on_memory = self.executed
        return ways
