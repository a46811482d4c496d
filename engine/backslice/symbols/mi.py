"""One gdb over its machine interface, with the stub that it is attached to."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from typing import Any

from pygdbmi.gdbmiparser import parse_response

from backslice.errors import Cancelled
from backslice.symbols.launch import GdbChild, early_commands
from backslice.symbols.remote import INTERRUPT, Connection, Listener
from backslice.symbols.stub import Stub
from backslice.symbols.sysroot import Sysroot

STALL_SECONDS = 10.0
"""gdb is hung if it uses no processor time for this long while it owes an answer."""
SPIN_SECONDS = 120.0
"""Or if it uses this much on one command, which is enough to index the largest programs."""
_GRACE_SECONDS = 1.0
"""How long gdb gets to heed an interrupt. Some of its loops never look."""
_POLL_SECONDS = 0.05
SET_UP = "python import backslice.serve"


class Refused(Exception):
    """gdb answered with an error."""


class Lost(Exception):
    """gdb died or hangs."""


def quote(text: str) -> str:
    """`text` as one argument of a command, whatever it holds."""
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"
        for byte in os.fsencode(text)
    )
    return f'"{"".join(escaped)}"'


class Gdb:
    """Serves the stub on the caller's thread, and only while a command is under way."""

    def __init__(self, sysroot: Sysroot) -> None:
        """Does not wait for it to start."""
        self._stub: Stub | None = None
        self._child = GdbChild(
            early_commands(sysroot),
            ["--interpreter=mi3", "-ex", SET_UP],
            signal.SIGKILL,
            {"LC_ALL": "C.UTF-8", "LANGUAGE": ""},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd=sysroot.folder,
            start_new_session=True,  # Ctrl-C in the terminal is for us to pass on
        )
        self.path = self._child.path
        self.pid = self._child.process.pid
        self._listener = Listener(sysroot.folder)
        self._connection: Connection | None = None
        self._output = bytearray()
        self._token = 0

    def close(self) -> None:
        self._child.close()
        self._listener.close()
        if self._connection:
            self._connection.close()

    def attach(self, stub: Stub) -> None:
        self._stub = stub
        self.run(f"-target-select remote {self._listener.address}", lambda: False)

    def run(self, command: str, interrupted: Callable[[], bool]) -> dict[str, Any]:
        """The command's results. After any exception but `Refused`, gdb is of no further use."""
        self._token += 1
        assert self._child.process.stdin
        try:
            data = memoryview(f"{self._token}{command}\n".encode())
            while data:
                data = data[self._child.process.stdin.write(data) :]
        except OSError as error:
            raise Lost("died") from error
        watchdog = _Watchdog(self.pid)
        signalled: float | None = None
        while (line := self._take_result()) is None:
            self._pump()
            watchdog.check()
            if signalled is None and interrupted():
                signalled = time.monotonic()
                self._child.process.send_signal(signal.SIGINT)
            elif signalled is not None and time.monotonic() > signalled + _GRACE_SECONDS:
                raise Cancelled
        # The parser is slow over a long answer, which is base64 and so has nothing to unescape.
        if line.startswith(head := f'{self._token}^done,answer="'):
            return {"answer": line[len(head) :].rstrip('"\r')}
        response = parse_response(line)
        results: dict[str, Any] = response["payload"] or {}
        if response["message"] == "error":
            raise Refused(results.get("msg", "gdb gave no reason."))
        return results

    def _take_result(self) -> str | None:
        prefix = b"%d^" % self._token
        while (end := self._output.find(b"\n")) >= 0:
            line = bytes(self._output[:end])
            del self._output[: end + 1]
            if line.startswith(prefix):
                return line.decode(errors="surrogateescape")
        return None

    def _pump(self) -> None:
        assert self._child.process.stdout
        output = self._child.process.stdout.fileno()
        poll = select.poll()
        poll.register(output, select.POLLIN)
        poll.register(self._connection or self._listener, select.POLLIN)
        for descriptor, _ in poll.poll(1000 * _POLL_SECONDS):
            if descriptor == output:
                if not (data := os.read(output, 1 << 20)):
                    raise Lost("died")
                self._output += data
            elif self._connection is None:
                self._connection = self._listener.accept()
            elif (packets := self._connection.receive()) is None:
                raise Lost("died")
            else:
                assert self._stub
                for packet in packets:
                    if packet != INTERRUPT:
                        self._connection.send(self._stub.answer(packet))


class _Watchdog:
    """Judges gdb by its processor time, so that a busy machine does not look like a hang."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._checked = time.monotonic()
        self._first: float | None = None
        self._used = 0.0
        self._idle = 0.0

    def check(self) -> None:
        interval = STALL_SECONDS / 10
        if time.monotonic() < self._checked + interval:
            return
        self._checked = time.monotonic()
        import psutil  # Most requests are answered before the first check.

        process = psutil.Process(self._pid)
        used = sum(process.cpu_times()[:2])
        is_busy = process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if self._first is None:
            self._first = used
        self._idle = self._idle + interval if used == self._used and not is_busy else 0
        self._used = used
        if self._idle >= STALL_SECONDS or used - self._first >= SPIN_SECONDS:
            raise Lost("stopped answering")
