"""Scopes and their variables, in pages."""

from dataclasses import replace
from typing import Literal

from backslice.symbols.descriptions import Frame, Value

from backslice_dap.adapter import Adapter
from backslice_dap.handlers.table import handles
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Arguments, Count, Request
from backslice_dap.variable_containers import ScopeContainer, ValueContainer

# For a client that does not page. A last entry opens the next lot.
UNPAGED_CHILDREN = 500
MAX_PAGE = 10_000


class Format(Arguments, frozen=True):
    hex: bool = False


class ScopesArguments(Arguments, frozen=True):
    frame_id: int


class VariablesArguments(Arguments, frozen=True):
    variables_reference: int
    filter: Literal["indexed", "named"] | None = None
    start: Count = 0
    count: Count = 0
    format: Format = Format()


@handles("scopes")
def scopes(adapter: Adapter, request: Request) -> Json:
    level, frame = adapter.frames[request.parse(ScopesArguments).frame_id]
    symbols, stopped = adapter.debugger.symbols, adapter.debugger.stopped

    def local_variables(hexadecimal: bool) -> list[Value]:
        arguments = symbols.arguments(frame, hexadecimal=hexadecimal)
        return arguments + symbols.locals(frame, hexadecimal=hexadecimal)

    returned = stopped.returned if (frame.thread, level) == (stopped.thread, 0) else None
    local = ScopeContainer(frame, local_variables, returned)
    file = ScopeContainer(
        frame, lambda hexadecimal: symbols.globals(frame, hexadecimal=hexadecimal)
    )
    registers = ScopeContainer(frame, lambda _: symbols.registers(frame))
    return {
        "scopes": [
            _scope(adapter, "Locals", local) | {"presentationHint": "locals", "expensive": False},
            _scope(adapter, "Globals", file),
            _scope(adapter, "Registers", registers) | {"presentationHint": "registers"},
        ]
    }


@handles("variables")
def variables(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(VariablesArguments)
    container = adapter.containers[arguments.variables_reference]
    is_indexed = isinstance(container, ValueContainer) and _element_count(container) is not None
    if arguments.filter == ("named" if is_indexed else "indexed"):
        return {"variables": []}
    if isinstance(container, ScopeContainer):
        end = arguments.start + arguments.count if arguments.count else None
        values = container.fetch(arguments.format.hex)[arguments.start : end]
        extra = _returned(container) if not arguments.start and end is None else []
    else:
        values, extra = _children(adapter, container, arguments)
    container.shown.update((value.name, value) for value in values)
    described = [
        {
            "name": value.name,
            "value": value.shown,
            **describe_value(adapter, container.frame, value),
        }
        | ({"evaluateName": value.expression} if value.expression else {})
        for value in values
    ]
    return {"variables": described + extra}


def describe_value(adapter: Adapter, frame: Frame, value: Value) -> Json:
    """The fields that a variable and the result of an evaluation have in common."""
    description: Json = {"type": value.type, "variablesReference": 0}
    if value.expandable:
        description["variablesReference"] = adapter.containers.add(ValueContainer(frame, value))
        if value.indexed is not None:
            description["indexedVariables"] = min(value.indexed, 2**31 - 1)
    address = value.number if value.is_pointer else value.address
    if address:
        description["memoryReference"] = hex(address)
    return description


def _scope(adapter: Adapter, name: str, container: ScopeContainer) -> Json:
    reference = adapter.containers.add(container)
    return {"name": name, "variablesReference": reference, "expensive": True}


def _element_count(container: ValueContainer) -> int | None:
    return None if container.skipped else container.value.indexed


def _returned(scope: ScopeContainer) -> list[Json]:
    return [] if scope.returned is None else [_virtual("(returned)", scope.returned, 0)]


def _children(
    adapter: Adapter, container: ValueContainer, arguments: VariablesArguments
) -> tuple[list[Value], list[Json]]:
    """A page of children, and the entry that leads on if the client asked for more than it got."""
    symbols, parent = adapter.debugger.symbols, container.value
    if arguments.format.hex and parent.expression:
        parent = symbols.evaluate(parent.expression, container.frame, hexadecimal=True)
    start = container.skipped + arguments.start
    limit = min(arguments.count, MAX_PAGE) or UNPAGED_CHILDREN
    wanted = limit if limit == arguments.count else limit + 1
    values: list[Value] = []
    while len(values) < wanted:
        asked = min(wanted - len(values), UNPAGED_CHILDREN + 1)
        batch = symbols.children(parent, start + len(values), asked)
        values += batch
        if len(batch) < asked:
            break
    if len(values) <= limit:
        return values, []
    rest = adapter.containers.add(replace(container, skipped=start + limit))
    return values[:limit], [_virtual("more", f"from element {start + limit} on", rest)]


def _virtual(name: str, text: str, reference: int) -> Json:
    hint = {"kind": "virtual"}
    return {"name": name, "value": text, "variablesReference": reference, "presentationHint": hint}
