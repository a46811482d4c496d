"""Which function handles which request."""

from collections.abc import Callable

from backslice_dap.adapter import Adapter
from backslice_dap.protocol.dispatcher import Lane
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Request

Handler = Callable[[Adapter, Request], Json | None]

HANDLERS: dict[str, tuple[Handler, Lane]] = {}


def handles(*commands: str, lane: Lane = Lane.STOPPED) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(commands, (handler, lane)))
        return handler

    return register
