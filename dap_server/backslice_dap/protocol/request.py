"""A request from the client, and the one response that it gets."""

import threading
from typing import Annotated, Any, TypeVar

import msgspec
from backslice.errors import BacksliceError, Cancelled

from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.framing import Json

_REFUSED, _CANCELLED, _NOT_STOPPED = 1, 2, 3
"""The ids of error messages."""

_NOTHING: tuple[object, ...] = (None, [], {})
"""These count as left out. Lua clients cannot tell an empty list from an empty object."""


class Arguments(msgspec.Struct, rename="camel", frozen=True):
    """The base of every request's arguments. Keys that it does not declare are ignored."""


Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Offset = Annotated[int, msgspec.Meta(gt=-(2**53), lt=2**53)]

A = TypeVar("A", bound=Arguments)


class NotStopped(BacksliceError):
    def __init__(self) -> None:
        super().__init__("The program is running: pause it first.")


class Request:
    def __init__(self, connection: Connection, number: int, command: str, arguments: Any) -> None:
        self.number = number
        self.command = command
        self._arguments = arguments
        self._connection = connection
        self._lock = threading.Lock()
        self._answered = False
        self.deferred = False
        """Set by a handler that leaves the response to someone else."""

    @property
    def answered(self) -> bool:
        with self._lock:  # The client may react to the response before its sender runs again.
            return self._answered

    @property
    def arguments(self) -> Json:
        if self._arguments in _NOTHING:
            return {}
        if not isinstance(self._arguments, dict):
            raise BacksliceError(f"The arguments of `{self.command}` must be an object.")
        return self._arguments

    def parse(self, shape: type[A]) -> A:
        return parse(self.arguments, shape, self.command)

    def respond(self, body: Json | None = None) -> None:
        """Send the response. Only the first of all `respond` and `fail` calls has any effect."""
        self._send({"success": True, **({} if body is None else {"body": body})})

    def fail(self, error: BacksliceError, *, show_user: bool = False) -> None:
        text = str(error)
        if isinstance(error, Cancelled):
            kind, short = _CANCELLED, "cancelled"
        elif isinstance(error, NotStopped):
            kind, short = _NOT_STOPPED, "notStopped"
        else:
            kind, short = _REFUSED, text
        # Clients expand `{name}` in a format, so text with braces travels as a variable.
        detail: Json = {"format": text}
        if "{" in text:
            detail = {"format": "{_text}", "variables": {"_text": text}}
        body = {"error": {"id": kind, "showUser": show_user, **detail}}
        self._send({"success": False, "message": short, "body": body})

    def _send(self, fields: Json) -> None:
        with self._lock:
            if not self._answered:
                header = {"type": "response", "request_seq": self.number, "command": self.command}
                self._connection.send(header | fields)
                self._answered = True


def parse(arguments: Json, shape: type[A], command: str) -> A:
    given = {key: value for key, value in arguments.items() if value not in _NOTHING}
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise BacksliceError(f"Bad arguments for `{command}`: {error}.") from None
