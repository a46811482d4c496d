"""The socket to one process of the tool (native/protocol.h)."""

import os
import select
import socket
from collections.abc import Sequence

from backslice.format.layout import C
from backslice.record.toolchain import TOOL_NAME, Tool


class ToolGone(Exception):
    """The process at the other end has ended."""


ENGINE_VARIABLE = "BACKSLICE_ENGINE"
"""Set to `vex`, it keeps all code out of the code cache, so that the engines can be compared."""


def tool_argv(tool: Tool, mode: str, recording_format: int) -> list[str]:
    return [
        str(tool.replayer if mode == "replay" and recording_format >= 2 else tool.executable),
        f"--tool={TOOL_NAME}",
        f"--mode={mode}",
        f"--format={recording_format}",
        f"--engine={os.environ.get(ENGINE_VARIABLE, 'native')}",
        "--command-line-only=yes",  # no ~/.valgrindrc
        "--quiet",
        "--vgdb=no",
        "--sanity-level=0",
    ]


class Channel:
    def __init__(self) -> None:
        self.near_end, self.far_end = socket.socketpair()

    def send(self, request: int, payload: bytes = b"", descriptors: Sequence[int] = ()) -> None:
        message = C["Header"].pack(kind=request, size=len(payload)) + payload
        try:
            sent = socket.send_fds(self.near_end, [message], descriptors) if descriptors else 0
            if sent < len(message):
                self.near_end.sendall(message[sent:], socket.MSG_NOSIGNAL)
        except OSError as error:
            raise ToolGone from error

    def receive(self) -> bytes:
        _, size = C["Header"].words(self._read(C["Header"].size))
        return self._read(size)

    def ready(self, timeout: float) -> bool:
        poller = select.poll()
        poller.register(self.near_end, select.POLLIN)
        return bool(poller.poll(timeout * 1000))

    def close(self) -> None:
        self.near_end.close()
        self.far_end.close()

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                part = self.near_end.recv(size - len(data), socket.MSG_WAITALL)
            except OSError as error:
                raise ToolGone from error
            if not part:
                raise ToolGone
            data += part
        return data
