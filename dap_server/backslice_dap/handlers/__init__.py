"""The requests, one topic a module. Importing a module enters its handlers in the table."""

from functools import partial

from backslice_dap.adapter import Adapter
from backslice_dap.handlers import (  # noqa: F401
    altering,
    breakpoints,
    commands,
    evaluate,
    lifecycle,
    memory,
    modules,
    motion,
    stack,
    variables,
)
from backslice_dap.handlers.table import HANDLERS
from backslice_dap.protocol.dispatcher import Lane, Route
from backslice_dap.protocol.request import Request


def route(adapter: Adapter, request: Request) -> Route | None:
    if evaluate.is_typed_cancel(request) and adapter.is_busy:
        return Route(partial(evaluate.cancel_from_console, adapter), Lane.READER)
    if request.command in HANDLERS:
        handler, lane = HANDLERS[request.command]
        return Route(partial(handler, adapter), lane)
    if command := commands.named_by(request):
        return Route(partial(commands.run, adapter, command), Lane.STOPPED)
    return None
