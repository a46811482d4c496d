"""Andersen's points-to analysis over cells. It also finds what each call may reach."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from backslice.analyses.nulls import arguments, ir, library
from backslice.analyses.nulls.ir import Cells, Expr

_FUNCTION = "&"
"""Starts the name of a function, as something that a pointer points to."""
_LITERALS = '""'
_KEEP_ADDRESS = ("and", "or", "xor", "add")
_RETURN_NOTHING_NEW = library.RETURNS_FIRST_ARGUMENT | library.SEARCHES


def register_node(key: str, register: str) -> str:
    return f"{key}:{register}"


def result_node(key: str) -> str:
    return f"{key}>"


def _holds_address(scalar: ir.Scalar) -> bool:
    """It may, as a `uintptr_t` does."""
    return scalar.bits == 64 and scalar.kind != "float"


class PointsTo:
    def __init__(
        self, functions: Mapping[str, ir.Function], definitions: Mapping[str, Sequence[str]]
    ) -> None:
        self._functions, self._definitions = functions, definitions
        self._targets: dict[str, set[str]] = defaultdict(set)
        self._copies: dict[str, set[str]] = defaultdict(set)
        self._watchers: dict[str, list[Callable[[str], None]]] = defaultdict(list)
        self._new: dict[str, set[str]] = defaultdict(set)
        self._shared: dict[Cells, Cells] = {}
        self._with_fields: dict[Cells, Cells] = {}
        self.locals: set[str] = set()
        self.fields: dict[str, set[str]] = defaultdict(set)
        """The fields that the program reaches in each variable or allocation."""

    def solve(self, bodies: Sequence[ir.Function], uncalled: Sequence[ir.Function]) -> None:
        for function in uncalled:
            outer, inner = f"{function.key}:*", f"{function.key}:**"
            for register in function.parameters:
                self._add(register_node(function.key, register), {outer})
            self._add(outer, {inner})
            self._add(inner, {inner})
        for function in bodies:
            self._constrain(function)
        while self._new:
            node, added = self._new.popitem()
            for other in list(self._copies.get(node, ())):
                self._add(other, added)
            for watcher in list(self._watchers.get(node, ())):
                for target in added:
                    watcher(target)
        for function in bodies:
            self._find_fields(function)

    def of(self, key: str, pointer: Expr) -> set[str]:
        found: set[str] = set()
        for node in self._nodes(key, pointer):
            found |= self._targets.get(node, set())
        return found

    def cells(self, key: str, address: Expr) -> Cells:
        """Those that an access may touch. Memory of unknown origin is all one cell."""
        found = frozenset(self.of(key, address) or ["*"])
        return self._shared.setdefault(found, found)

    def with_fields(self, cells: Cells) -> Cells:
        """For an access to bytes, which may be those of any field."""
        if cells not in self._with_fields:
            self._with_fields[cells] = cells.union(*(self.fields.get(each, ()) for each in cells))
        return self._with_fields[cells]

    def behind(self, key: str, structure: Expr) -> set[str]:
        """What its fields point to, and a library can write."""
        fields = (cell for each in self.of(key, structure) for cell in self.fields.get(each, ()))
        found = set().union(*(self._targets.get(cell, ()) for cell in fields))
        return {each for each in found if each[0] != _FUNCTION and each != _LITERALS}

    def functions_in(self, key: str, pointer: Expr) -> list[str]:
        """Those that it points to, or that a structure holds to which it points."""
        found = self.of(key, pointer)
        if isinstance(pointer, tuple) and pointer[0] == "whole":
            held = [cell for each in found for cell in self.fields.get(each, ())]
            found = found.union(*(self._targets.get(cell, ()) for cell in held))
        return sorted(each[1:] for each in found if each[0] == _FUNCTION)

    def callees(self, key: str, call: ir.Call) -> tuple[str, ...]:
        names = (each[1:] for each in self.of(key, call.function) if each[0] == _FUNCTION)
        return tuple(sorted(name for name in names if self._fits(name, call)))

    def stored_addresses(self) -> set[str]:
        """All that a variable, a field or an argument of the project's functions may point to."""
        return set().union(*(found for node, found in self._targets.items() if node[0] != "^"))

    def _fits(self, name: str, call: ir.Call) -> bool:
        is_direct = isinstance(call.function, tuple) and call.function[0] == "function"
        callee = self._functions.get(name)
        needed = len(callee.parameters) - callee.is_variadic if callee else 0
        return is_direct or needed <= len(call.arguments)

    def _nodes(self, key: str, pointer: Expr) -> Iterator[str]:
        if isinstance(pointer, str):
            yield register_node(key, pointer)
        elif isinstance(pointer, tuple):
            operator = pointer[0]
            if operator == "local":
                self.locals.add(pointer[1])
            if operator in ("field", "local", "global"):
                yield self._address_of(pointer[1])
            elif operator == "function":
                for name in self._definitions.get(pointer[1]) or [pointer[1]]:
                    yield self._address_of(_FUNCTION + name)
            elif operator == "string":
                yield self._address_of(_LITERALS)
            elif operator in ("whole", "offset", "sub"):
                yield from self._nodes(key, pointer[1])
            elif operator in _KEEP_ADDRESS:
                yield from self._nodes(key, pointer[1])
                yield from self._nodes(key, pointer[2])

    def _address_of(self, target: str) -> str:
        if (node := f"^{target}") not in self._targets:
            self._targets[node].add(target)
        return node

    def _add(self, node: str, targets: set[str]) -> None:
        if added := targets - self._targets[node]:
            self._targets[node] |= added
            self._new[node] |= added

    def _copy(self, source: str, to: str) -> None:
        if to not in self._copies[source]:
            self._copies[source].add(to)
            self._add(to, self._targets[source])

    def _assign(self, key: str, value: Expr, to: str) -> None:
        for node in self._nodes(key, value):
            self._copy(node, to)

    def _watch(self, key: str, pointer: Expr, watcher: Callable[[str], None]) -> None:
        for node in self._nodes(key, pointer):
            self._watchers[node].append(watcher)
            for target in list(self._targets[node]):
                watcher(target)

    def _constrain(self, function: ir.Function) -> None:
        key = function.key
        for block in function.blocks:
            for step in block.instructions:
                match step:
                    case ir.Assign() if function.registers[step.register].bits == 64:
                        self._assign(key, step.value, register_node(key, step.register))
                    case ir.Load() if _holds_address(step.scalar):
                        to = register_node(key, step.register)
                        self._watch(key, step.address, partial(self._copy, to=to))
                    case ir.Store() if _holds_address(step.scalar):
                        self._watch(key, step.address, partial(self._assign, key, step.value))
                    case ir.Nullable() if cells := arguments.CELLS.get(step.reason):
                        self._add(register_node(key, step.register), set(cells))
                        self._add(cells[0], {arguments.TEXT})
                    case ir.Call():
                        self._watch(key, step.function, partial(self._call, key, step))
            if isinstance(how := block.exit, ir.Return):
                self._assign(key, how.value or 0, result_node(key))

    def _call(self, key: str, call: ir.Call, target: str) -> None:
        name, result = target[1:], register_node(key, call.register)
        if target[0] != _FUNCTION or not self._fits(name, call):
            return
        if callee := self._functions.get(name):
            registers = callee.parameters + callee.parameters[-1:] * (
                len(call.arguments) * callee.is_variadic
            )
            for argument, register in zip(call.arguments, registers, strict=False):
                if _holds_address(callee.registers[register]):
                    self._assign(key, argument, register_node(name, register))
            self._copy(result_node(name), result)
            return
        first = call.arguments[0] if call.arguments else 0
        if name in library.ALLOCATORS or name in library.STACK_ALLOCATORS:
            self._add(result, {f"heap {call.site}"})
            self._assign(key, first if name.startswith("realloc") else 0, result)
        elif call.result == ir.POINTER and name not in _RETURN_NOTHING_NEW:
            self._add(result, {f"{name}()"})
        self._point_into_arguments(key, call, name)
        if name in library.COPIES and len(call.arguments) > 1:
            self._watch(key, call.arguments[1], partial(self._copy, to=call.site))
            self._watch(key, first, partial(self._copy, call.site))
        elif name not in library.WRITES_NOTHING:
            for argument in (call.arguments[index] for index in call.with_code):
                self._watch(key, argument, partial(self._call_back, key, call))

    def _point_into_arguments(self, key: str, call: ir.Call, name: str) -> None:
        result, (first, second, *_) = register_node(key, call.register), (*call.arguments, 0, 0)
        if name in library.RETURNS_INTO:
            self._assign(key, (first, second)[library.RETURNS_INTO[name]], result)
        elif name in library.TOKENIZERS:  # A later call goes on in the same text.
            self._assign(key, first, result_node(name))
            self._copy(result_node(name), result)
        elif name == "strsep":
            self._watch(key, first, partial(self._copy, to=result))
        elif name in library.SETS_END:
            self._watch(key, second, partial(self._assign, key, first))

    def _call_back(self, key: str, call: ir.Call, target: str) -> None:
        """A library may pass its callback any pointer that it was given with it."""
        if target[0] == _FUNCTION and (callee := self._functions.get(target[1:])):
            for register in callee.parameters:
                for argument in call.arguments:
                    self._assign(key, argument, register_node(callee.key, register))
            if call.function == ("function", "pthread_create"):
                self._copy(result_node(callee.key), library.THREAD_RESULT)

    def _find_fields(self, function: ir.Function) -> None:
        for step in function.instructions():
            if isinstance(step, ir.Load | ir.Store):
                address = step.address
                while isinstance(address, tuple) and address[0] == "offset":
                    address = address[1]
                if isinstance(address, tuple) and address[0] == "field":
                    for holder in self.of(function.key, address[2]):
                        self.fields[holder].add(address[1])
