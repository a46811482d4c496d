"""Reads requests and sees to it that each gets exactly one response.

Two threads share the work. The reader never blocks on anything but its input, so `pause`, `cancel`
and `disconnect` always get through. All other requests go to the worker, in order.
"""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import IO

from backslice.errors import BacksliceError

from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.framing import Json, MalformedMessage, read_message
from backslice_dap.protocol.request import Request
from backslice_dap.protocol.worker import Job, Worker


class Lane(Enum):
    """Where a request is handled."""

    STOPPED = auto()
    """On the worker. While the cursor moves, it is refused as `notStopped`."""
    ANY_TIME = auto()
    """On the worker, which breaks off a `continue` for it and then goes on."""
    READER = auto()
    """At once. The handler must be quick, and must not touch the debugger."""
    OVERRIDING = auto()
    """On the worker, after the motions and queries that came before it have been cancelled."""


@dataclass(frozen=True)
class Route:
    handle: Callable[[Request], Json | None]
    """Returns the response's body, unless it has responded already."""
    lane: Lane


def as_user_error(error: Exception) -> BacksliceError:
    """What to tell the user. The traceback of a bug goes to stderr, for its report."""
    if isinstance(error, BacksliceError):
        return error
    traceback.print_exception(error)
    return BacksliceError(
        f"Internal error in Backslice ({type(error).__name__}: {error}). "
        "Please report it, with the adapter's standard error output."
    )


class Dispatcher:
    def __init__(
        self, connection: Connection, worker: Worker, route: Callable[[Request], Route | None]
    ) -> None:
        self._connection = connection
        self._worker = worker
        self._route = route

    def read_all(self, stream: IO[bytes]) -> None:
        """Dispatch until the stream ends. Raises BrokenStream if it cannot be read further."""
        while True:
            try:
                message = read_message(stream)
                if message is None:
                    return
                self._dispatch(message)
            except MalformedMessage as error:
                self._connection.output(f"{error} It was ignored.\n", "important")

    def _dispatch(self, message: Json) -> None:
        if message.get("type") == "response":
            self._connection.deliver(message)
            return
        number, command = message.get("seq"), message.get("command")
        if not isinstance(number, int) or isinstance(number, bool):
            raise MalformedMessage("A message has no whole number as its `seq`.")
        name = command if isinstance(command, str) else ""
        request = Request(self._connection, number, name, message.get("arguments"))
        if message.get("type") != "request" or not name:
            request.fail(BacksliceError('A request needs `"type": "request"` and a `command`.'))
        elif route := self._route(request):
            self._schedule(route, request)
        else:
            request.fail(BacksliceError(f"Backslice does not support the request `{name[:80]}`."))

    def _schedule(self, route: Route, request: Request) -> None:
        run = partial(self._handle, route, request)
        if route.lane is Lane.READER:
            run()
            return
        submit = self._worker.override if route.lane is Lane.OVERRIDING else self._worker.submit
        submit(Job(run, request.fail, request, route.lane is Lane.STOPPED))

    def _handle(self, route: Route, request: Request) -> None:
        try:
            body = route.handle(request)
            if not request.deferred:
                request.respond(body)
        except Exception as error:
            if request.answered:
                self._connection.output(f"{as_user_error(error)}\n", "important")
            else:
                request.fail(as_user_error(error))
