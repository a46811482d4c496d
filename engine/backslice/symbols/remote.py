"""The wire of gdb's remote protocol, on a socket that only this user can reach."""

import os
import re
import socket
from contextlib import suppress
from pathlib import Path

INTERRUPT = b"\x03"
_MESSAGE = re.compile(rb"\x03|\$([^#]*)#..", re.DOTALL)
_SPECIAL = re.compile(rb"[#$}*]")


class Listener:
    """Waits for gdb in `folder`, which must be private."""

    def __init__(self, folder: Path) -> None:
        # A socket's path holds about 100 bytes, which the temporary folder alone may exceed.
        self._folder = os.open(folder, os.O_PATH | os.O_DIRECTORY)
        self._socket = socket.socket(socket.AF_UNIX)
        self.address = f"/proc/{os.getpid()}/fd/{self._folder}/stub-{self._socket.fileno()}"
        self._socket.bind(self.address)
        self._socket.listen(1)

    def fileno(self) -> int:
        return self._socket.fileno()

    def accept(self) -> "Connection":
        return Connection(self._socket.accept()[0])

    def close(self) -> None:
        Path(self.address).unlink(missing_ok=True)
        self._socket.close()
        os.close(self._folder)


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        self._socket = peer
        self._pending = b""
        self._acknowledge = True

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def receive(self) -> list[bytes] | None:
        """Wait for input, and return the whole packets so far. None once gdb has hung up."""
        try:
            data = self._socket.recv(1 << 16)
        except OSError:
            return None
        if not data:
            return None
        self._pending += data
        matches = list(_MESSAGE.finditer(self._pending))
        if matches:
            self._pending = self._pending[matches[-1].end() :]
        packets = [INTERRUPT if match[1] is None else match[1] for match in matches]
        for packet in packets:
            if self._acknowledge and packet != INTERRUPT:
                self._write(b"+")
                self._acknowledge = packet != b"QStartNoAckMode"
        return packets

    def send(self, packet: bytes) -> None:
        self._write(b"$%s#%02x" % (packet, sum(packet) & 0xFF))

    def _write(self, data: bytes) -> None:
        # If gdb has gone, the next `receive` says so.
        with suppress(OSError):
            self._socket.sendall(data)


def escape(data: bytes) -> bytes:
    return _SPECIAL.sub(lambda match: bytes((ord("}"), match[0][0] ^ 0x20)), data)
