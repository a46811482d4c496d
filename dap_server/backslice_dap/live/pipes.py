"""Carries what a live program and its children write to the debug console."""

import fcntl
import os
import select
import threading

from backslice_dap.program_output import OutputStream
from backslice_dap.protocol.connection import Connection


class OutputPipe:
    def __init__(self, connection: Connection, stream: int) -> None:
        self._stream = OutputStream(connection, stream)
        self._read_end, self.write_end = os.pipe()
        os.set_blocking(self._read_end, False)
        self._lock = threading.Lock()
        self._open = True
        threading.Thread(target=self._pump, daemon=True).start()

    def flush(self) -> None:
        """Send all that was written so far, so that it comes before the next event."""
        with self._lock:
            if not self._open:
                return
            try:
                data = os.read(self._read_end, fcntl.fcntl(self._read_end, fcntl.F_GETPIPE_SZ))
            except BlockingIOError:
                return
            self._open = bool(data)
            self._stream.write(data, final=not data)

    def _pump(self) -> None:
        while self._open:
            select.select([self._read_end], [], [])
            self.flush()
        os.close(self._read_end)
