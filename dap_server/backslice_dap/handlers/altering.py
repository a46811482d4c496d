"""Changes to data. Each acts on the live program or starts a branch, so each ends in a new stop."""

import base64
from collections.abc import Callable

from backslice.analyses.altering import alterer
from backslice.analyses.altering.alterer import Altered
from backslice.commands import Record, Result
from backslice.commands.alterations import altered_result
from backslice.errors import BacksliceError
from backslice.symbols.descriptions import Frame

from backslice_dap.adapter import Adapter
from backslice_dap.console import Outcome, run_command
from backslice_dap.handlers.memory import parse_address
from backslice_dap.handlers.table import handles
from backslice_dap.handlers.variables import Format
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Arguments, Offset, Request

MAX_WRITE_BYTES = 1 << 20


class SetVariableArguments(Arguments, frozen=True):
    variables_reference: int
    name: str
    value: str
    format: Format = Format()


class SetExpressionArguments(Arguments, frozen=True):
    expression: str
    value: str
    frame_id: int | None = None
    format: Format = Format()


class WriteArguments(Arguments, frozen=True):
    memory_reference: str
    data: str
    offset: Offset = 0
    allow_partial: bool = False


@handles("setVariable")
def set_variable(adapter: Adapter, request: Request) -> None:
    arguments = request.parse(SetVariableArguments)
    container = adapter.containers[arguments.variables_reference]
    value = container.shown.get(arguments.name)
    if value is None:
        raise BacksliceError(f"There is no variable `{arguments.name[:80]}` here to set.")
    if value.expression is None and value.address is None:
        raise BacksliceError(f"`{value.name}` is computed for display, and cannot be set.")
    expression = value.expression or f"*({value.type} *) {value.address:#x}"
    _assign(adapter, request, expression, arguments.value, container.frame, arguments.format)


@handles("setExpression")
def set_expression(adapter: Adapter, request: Request) -> None:
    arguments = request.parse(SetExpressionArguments)
    frame = adapter.frame(arguments.frame_id)
    _assign(adapter, request, arguments.expression, arguments.value, frame, arguments.format)


@handles("writeMemory")
def write_memory(adapter: Adapter, request: Request) -> Json | None:
    arguments = request.parse(WriteArguments)
    address = parse_address(arguments.memory_reference, arguments.offset)
    try:
        data = base64.b64decode(arguments.data, validate=True)
    except ValueError:
        raise BacksliceError("The data to write is not in base64.") from None
    if len(data) > MAX_WRITE_BYTES:
        raise BacksliceError(f"Write at most {MAX_WRITE_BYTES >> 20} MiB of memory at a time.")
    debugger = adapter.debugger
    if data and arguments.allow_partial:
        data = data[: len(debugger.timeline.read_memory(address, len(data)))]
    body = {"offset": 0, "bytesWritten": len(data)}
    if not data:
        return body
    _alter(adapter, request, lambda: alterer.write_memory(debugger, address, data), lambda: body)
    return None


def _assign(
    adapter: Adapter, request: Request, expression: str, value: str, frame: Frame, format: Format
) -> None:
    debugger = adapter.debugger

    def new_value() -> Json:
        found = debugger.symbols.evaluate(expression, frame, hexadecimal=format.hex)
        return {"value": found.text, "type": found.type}

    _alter(adapter, request, lambda: alterer.assign(debugger, expression, value, frame), new_value)


def _alter(
    adapter: Adapter, request: Request, alter: Callable[[], Altered], body: Callable[[], Json]
) -> None:
    def report(outcome: Outcome) -> None:
        if isinstance(outcome, BacksliceError):
            request.fail(outcome)
            return
        adapter.active.message(outcome.text.plain)
        try:
            request.respond(body())
        except BacksliceError as error:  # The expression may no longer mean anything.
            request.respond({"value": f"<{error}>"})

    def run() -> Result[Record]:
        return altered_result(adapter.debugger, alter())

    run_command(adapter, None, run, report)
