"""Carries what a live program and its children write to the debug console.

Each stream is a terminal of its own. To a pipe, stdio would hold back even whole lines, and a
crash would lose them.
"""

import os
import select
import termios
import threading
import tty

from backslice_dap.program_output import OutputStream
from backslice_dap.protocol.connection import Connection

_ROWS_AND_COLUMNS = (24, 80)
_MOST_WAITING = 1 << 17
"""More bytes than a terminal holds. A flush ends there, even if the program goes on writing."""


class OutputTerminal:
    def __init__(self, connection: Connection, stream: int) -> None:
        self._stream = OutputStream(connection, stream)
        self._read_end, self.write_end = os.openpty()
        tty.setraw(self.write_end)
        termios.tcsetwinsize(self.write_end, _ROWS_AND_COLUMNS)
        os.set_blocking(self._read_end, False)
        self._lock = threading.Lock()
        self._open = True
        threading.Thread(target=self._pump, daemon=True).start()

    def flush(self) -> None:
        """Send all that was written so far, so that it comes before the next event."""
        with self._lock:
            data = b""
            while self._open and len(data) < _MOST_WAITING:
                try:
                    data += os.read(self._read_end, _MOST_WAITING)
                except BlockingIOError:
                    break
                except OSError:  # That is how a terminal says that its last writer has gone.
                    self._open = False
            self._stream.write(data, final=not self._open)

    def _pump(self) -> None:
        while self._open:
            select.select([self._read_end], [], [])
            self.flush()
        os.close(self._read_end)
