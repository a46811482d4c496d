"""The adapter's end of the conversation with the launcher."""

import contextlib
import os
import secrets
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from backslice.errors import BacksliceError
from backslice.record.environment import inherited_environment
from backslice.record.spawn import Child, Command

from backslice_dap.live import launcher

# A shell may take long to start, and may first ask the user something.
_CALL_BACK_SECONDS = 60
_CLEAN_UP_SECONDS = 0.5


class RemoteLauncher:
    """Listens for one launcher. Once that has started the program, this is the `Child` too."""

    def __init__(self) -> None:
        name = secrets.token_hex(8)
        self.argv = [sys.executable, "-P", "-m", launcher.__name__, name]
        self.pid = 0
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(launcher.address(name))
        self._socket.listen()
        self._channel: Connection | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._ended = threading.Event()
        self._status = -int(signal.SIGKILL)

    def start_here(self) -> None:
        """Start the launcher out of reach of the editor's own terminal and its signals."""
        self._process = subprocess.Popen(
            self.argv, env=inherited_environment(), start_new_session=True
        )

    def accept(self, check: Callable[[], None]) -> dict[str, str]:
        """Wait for the launcher, and return its environment. `check` raises to give up."""
        deadline = time.monotonic() + _CALL_BACK_SECONDS
        while time.monotonic() < deadline and not (self._process and self._process.poll()):
            check()
            if not select.select([self._socket], [], [], 0.05)[0]:
                continue
            peer = self._socket.accept()[0]
            if not launcher.is_same_user(peer):
                peer.close()
                continue
            self._socket.close()
            self._socket = peer
            self._channel = Connection(os.dup(peer.fileno()))
            environment: dict[str, str] = self._channel.recv()
            return environment
        raise BacksliceError(
            "The program's launcher did not start. If it was to run in a terminal, look there "
            'for the reason, or set "console" to "internalConsole".'
        )

    def spawn(self, command: Command) -> Child:
        assert self._channel, "`accept` comes first"
        try:
            self._channel.send(command)
            socket.send_fds(self._socket, [b"."], launcher.descriptors_of(command))
            answer = self._channel.recv()
        except (EOFError, OSError):
            answer = "its terminal was closed"
        if isinstance(answer, str):
            raise BacksliceError(f"Cannot start the program: {answer}")
        self.pid = answer
        self._receiver.start()
        return self

    def wait(self) -> int:
        self._ended.wait()
        return self._status

    def kill(self) -> None:
        if self._channel:
            with contextlib.suppress(OSError):
                self._channel.send(launcher.KILL)

    def close(self) -> None:
        """Hang up, which ends the program and all its descendants."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        if self._receiver.is_alive():
            self._receiver.join(_CLEAN_UP_SECONDS)
        self._socket.close()
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLEAN_UP_SECONDS)

    def _receive(self) -> None:
        assert self._channel
        try:
            while True:
                self._status = self._channel.recv()
                self._ended.set()
        except (EOFError, OSError):
            self._ended.set()
