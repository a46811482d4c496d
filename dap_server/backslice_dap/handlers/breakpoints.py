"""Source, function, instruction, data and exception breakpoints."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from backslice.errors import BacksliceError
from backslice.model import Range
from backslice.replay.timeline.probes import Access
from backslice.session import AtAddress, AtFunction, AtLine, Watched

from backslice_dap.adapter import Adapter
from backslice_dap.editor_breakpoints import Wanted
from backslice_dap.handlers.memory import parse_address
from backslice_dap.handlers.table import handles
from backslice_dap.protocol.dispatcher import Lane
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Arguments, Count, Offset, Request
from backslice_dap.source_catalog import read_source

_ACCESSES = {"write": Access.WRITE, "read": Access.READ, "readWrite": Access.READ | Access.WRITE}
_NEOVIM_COPY = re.compile(r"dap-src://\d+/\d+/(.+)", re.DOTALL)
"""For a source with a reference, nvim-dap sends only the name that it gave to the buffer."""


class Conditional(Arguments, frozen=True, kw_only=True):
    condition: str | None = None
    hit_condition: str | None = None
    log_message: str | None = None

    def wanted(self, where: AtLine | AtFunction | AtAddress | Watched | str, **more: Any) -> Wanted:
        condition, hits = ((text or "").strip() for text in (self.condition, self.hit_condition))
        return Wanted(where, condition or None, hits or None, self.log_message or None, **more)


class Source(Arguments, frozen=True):
    path: str | None = None
    source_reference: int | None = None


class SourceBreakpoint(Conditional, frozen=True):
    line: Count
    column: Count | None = None


class SourceBreakpoints(Arguments, frozen=True):
    source: Source
    breakpoints: tuple[SourceBreakpoint, ...] = ()
    lines: tuple[Count, ...] = ()
    """The older form of `breakpoints`."""


class FunctionBreakpoint(Conditional, frozen=True):
    name: str


class FunctionBreakpoints(Arguments, frozen=True):
    breakpoints: tuple[FunctionBreakpoint, ...] = ()


class InstructionBreakpoint(Conditional, frozen=True):
    instruction_reference: str
    offset: Offset = 0


class InstructionBreakpoints(Arguments, frozen=True):
    breakpoints: tuple[InstructionBreakpoint, ...] = ()


class DataBreakpoint(Conditional, frozen=True):
    data_id: str
    access_type: Literal["read", "write", "readWrite"] = "write"


class DataBreakpoints(Arguments, frozen=True):
    breakpoints: tuple[DataBreakpoint, ...] = ()


class DataQuery(Arguments, frozen=True):
    name: str
    variables_reference: int | None = None
    frame_id: int | None = None
    as_address: bool = False
    bytes: Count | None = None


class ExceptionBreakpoints(Arguments, frozen=True):
    filters: tuple[str, ...] = ()


@handles("setBreakpoints", lane=Lane.ANY_TIME)
def set_source_breakpoints(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(SourceBreakpoints)
    source = arguments.source
    in_neovim = _NEOVIM_COPY.fullmatch(source.path or "")
    if source.source_reference:
        file = adapter.sources.file_of(source.source_reference)
        group = f"recorded {file}"
    elif in_neovim:
        file = in_neovim[1]
        group = f"recorded {file}"
    elif source.path:
        file = str(adapter.spellings.learn(source.path))
        group = f"file {file}"
    else:
        raise BacksliceError("A source needs a `path` or a `sourceReference`.")
    echo = {"source": _echo(source)}
    wanted = []
    for each in arguments.breakpoints or [SourceBreakpoint(line) for line in arguments.lines]:
        line = adapter.editor.line_in(each.line)
        position: Json = echo | {"line": each.line}
        column = None
        if each.column is not None and each.column >= adapter.editor.first_column:
            position["column"] = each.column
            column = _byte_column(adapter, file, line, each.column)
        wanted.append(each.wanted(AtLine(file, line, column), position=position))
    return {"breakpoints": adapter.breakpoints.replace(group, wanted)}


@handles("setFunctionBreakpoints", lane=Lane.ANY_TIME)
def set_function_breakpoints(adapter: Adapter, request: Request) -> Json:
    asked = request.parse(FunctionBreakpoints).breakpoints
    wanted = [each.wanted(AtFunction(each.name.strip())) for each in asked]
    return {"breakpoints": adapter.breakpoints.replace("functions", wanted)}


@handles("setInstructionBreakpoints", lane=Lane.ANY_TIME)
def set_instruction_breakpoints(adapter: Adapter, request: Request) -> Json:
    wanted = []
    for each in request.parse(InstructionBreakpoints).breakpoints:
        try:
            address = parse_address(each.instruction_reference, each.offset)
        except BacksliceError as error:
            wanted.append(Wanted(str(error)))
        else:
            wanted.append(each.wanted(AtAddress(address)))
    return {"breakpoints": adapter.breakpoints.replace("instructions", wanted)}


@handles("dataBreakpointInfo")
def data_breakpoint_info(adapter: Adapter, request: Request) -> Json:
    query = request.parse(DataQuery)
    watchable = adapter.active.watchable
    try:
        watched = _find_memory(adapter, query)
    except BacksliceError as error:
        return {"dataId": None, "description": str(error)}
    start, end = watched.span
    data_id = f"{watched.expression} at {start:#x}+{end - start}, clock {adapter.debugger.clock}"
    watchable[data_id] = watched
    return {
        "dataId": data_id,
        "description": watched.expression,
        "accessTypes": list(_ACCESSES),
        "canPersist": False,
    }


@handles("setDataBreakpoints", lane=Lane.ANY_TIME)
def set_data_breakpoints(adapter: Adapter, request: Request) -> Json:
    watchable = adapter.session.watchable if adapter.session else {}
    unknown = "It does not belong to this run: set it again."
    wanted = [
        each.wanted(watchable.get(each.data_id, unknown), access=_ACCESSES[each.access_type])
        for each in request.parse(DataBreakpoints).breakpoints
    ]
    return {"breakpoints": adapter.breakpoints.replace("data", wanted)}


@handles("setExceptionBreakpoints", lane=Lane.ANY_TIME)
def set_exception_breakpoints(adapter: Adapter, request: Request) -> Json:
    """A fatal signal always stops, so it is not a filter."""
    names = request.parse(ExceptionBreakpoints).filters
    stops = adapter.session and adapter.configuration and not adapter.configuration.no_debug
    return {"breakpoints": adapter.filters.replace(names, adapter.debugger if stops else None)}


def _echo(source: Source) -> Json:
    fields = {"path": source.path, "sourceReference": source.source_reference}
    return {key: value for key, value in fields.items() if value}


def _byte_column(adapter: Adapter, file: str, line: int, column: int) -> int | None:
    """The compiler counts bytes, from 1."""
    with suppress(BacksliceError, IndexError):
        if os.path.isfile(file):  # noqa: PTH113 (pathlib raises for a name that is too long)
            text = read_source(Path(file)).split("\n")[line - 1]
            return len(adapter.editor.before_column(text, column).encode(errors="replace")) + 1
    return column - adapter.editor.first_column + 1


def _find_memory(adapter: Adapter, query: DataQuery) -> Watched:
    breakpoints = adapter.debugger.breakpoints
    if query.as_address:
        start = parse_address(query.name)
        return _bytes_at(start, query.bytes or 1)
    if query.variables_reference:
        container = adapter.containers[query.variables_reference]
        value = container.shown.get(query.name)
        if value is None or value.expression:
            expression = value.expression if value and value.expression else query.name
            watched = breakpoints.locate(expression, container.frame)
        elif value.address is None:
            raise BacksliceError(f"`{query.name}` is not in memory, so it cannot be watched.")
        else:
            span = Range(value.address, value.address + value.size)
            watched = Watched(query.name, span, value.type)
    else:
        watched = breakpoints.locate(query.name, adapter.frame(query.frame_id))
    return _bytes_at(watched.span.start, query.bytes) if query.bytes else watched


def _bytes_at(start: int, size: int) -> Watched:
    return Watched(f"{size} bytes at {start:#x}", Range(start, start + size))
