"""The sending side of the protocol. Every method is safe on any thread."""

import contextlib
import itertools
import threading
from concurrent.futures import Future
from typing import IO

from backslice.errors import BacksliceError

from backslice_dap.protocol.framing import Json, encode


class Connection:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._lock = threading.RLock()
        self._numbers = itertools.count(1)
        self._awaited: dict[int, Future[Json]] = {}

    def event(self, name: str, body: Json | None = None) -> None:
        self.send({"type": "event", "event": name, **({} if body is None else {"body": body})})

    def output(self, text: str, category: str = "console") -> None:
        self.event("output", {"category": category, "output": text})

    def ask(self, command: str, arguments: Json) -> Future[Json]:
        """Send a request to the client. The future holds the body of its response."""
        answer: Future[Json] = Future()
        with self._lock:
            number = self.send({"type": "request", "command": command, "arguments": arguments})
            self._awaited[number] = answer
        return answer

    def deliver(self, response: Json) -> None:
        """Hand a response from the client to whoever asked."""
        number = response.get("request_seq")
        with self._lock:
            answer = self._awaited.pop(number, None) if isinstance(number, int) else None
        if answer is None:
            return
        if response.get("success"):
            answer.set_result(response.get("body") or {})
        else:
            answer.set_exception(BacksliceError(str(response.get("message", "no reason given"))))

    def send(self, message: Json) -> int:
        with self._lock:
            number = next(self._numbers)
            data = encode({"seq": number, **message})
            # If the client is gone, the reader sees the end of its input and shuts us down.
            with contextlib.suppress(OSError):
                self._stream.write(data)
                self._stream.flush()
            return number
