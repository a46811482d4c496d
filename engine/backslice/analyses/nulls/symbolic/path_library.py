"""What a call to a function without source does to an exact path."""

from backslice.analyses.nulls import inference, ir, library
from backslice.analyses.nulls.arguments import OPTION_READERS
from backslice.analyses.nulls.program import GLOBAL
from backslice.analyses.nulls.symbolic.facts import ZERO, domain_of
from backslice.analyses.nulls.symbolic.machine import key_of
from backslice.analyses.nulls.symbolic.path_arguments import PathArguments
from backslice.analyses.nulls.symbolic.path_state import Fill, Held, Path, root_of
from backslice.analyses.nulls.symbolic.terms import (
    LAST_ADDRESS,
    Null,
    Term,
    Value,
    number,
)

_SIZE_ARGUMENT = {"memcpy": 2, "memmove": 2, "memset": 2, "read": 2, "snprintf": 1, "fgets": 1}


def _computes(name: str) -> bool:
    return not name or name in library.COMPUTES_WHAT_IT_WRITES or name.startswith(library.BUILTINS)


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
        if name in library.PURE:
            return self._pure(path, call, name, arguments)
        failed = path.copy() if self._may_fail(name) else None
        self._write_through(path, call, name, arguments)
        ways = [(path, self._result(path, call, name, arguments))]
        return [*ways, (failed, self.born(failed, call.site))] if failed else ways

    def _may_fail(self, name: str) -> bool:
        is_modelled = name not in library.FAILS_FOR_FEW_ARGUMENTS
        return is_modelled and inference.may_return_null(self.program, name)

    def _result(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> Value:
        if name in library.ALLOCATORS or name in library.STACK_ALLOCATORS:
            return self._allocate(path, call, name, arguments)
        if name in library.RETURNS_FIRST_ARGUMENT and arguments:
            return arguments[0]
        if self._may_fail(name):
            return self.new_pointer()
        if name in library.RESULT_RANGES:
            return self.terms.symbol(*library.RESULT_RANGES[name])
        return self.terms.of_type(call.result, is_guess=_computes(name))

    def _allocate(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> Term:
        block = self.terms.allocation(call.site)
        if name == "calloc" and not call.is_zeroing_known and len(arguments) == 2:
            size = self.terms.apply("mul", *map(number, arguments))
            self.fill(path, block, size, Fill("zero", null=self.born(path, call.site)), call.cells)
        elif name.startswith("realloc") and arguments:
            self.copy_bytes(path, block, arguments[0], LAST_ADDRESS, call.cells)
        elif "dup" in name and arguments and self._is_input(path, arguments[0]):
            self.fill(path, block, None, Fill("input"), call.cells)
        return block

    def _write_through(self, path: Path, call: ir.Call, name: str, arguments: list[Value]) -> None:
        program = self.program
        for callback in call.callbacks:
            path.unstable |= program.effects[callback].writes
        self.forget(path, library.SETS_GLOBALS.get(name, ir.NO_CELLS))
        if name in library.WRITES_NOTHING or call.is_zeroing_known:
            return
        at = _SIZE_ARGUMENT.get(name, len(arguments))
        size = arguments[at] if at < len(arguments) else None
        if name in library.COPIES and isinstance(size, int):
            self.copy_bytes(path, arguments[0], arguments[1], size, call.cells)
            return
        fill = Fill("guess" if _computes(name) else "input")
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
            result.low, result.high = library.RESULT_RANGES.get(name, (result.low, result.high))
            ways: list[tuple[Path, Value]] = [(path, result)]
        else:
            ways = [(path.copy(), self.new_pointer()), (path, self.born(path, call.site))]
        for each, value in ways:
            each.results = each.results | {key: value}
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
