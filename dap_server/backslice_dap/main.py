"""`backslice-dap`: serves one editor on stdin and stdout, and leaves no process behind."""

import argparse
import os
import signal
import sys
import threading
import time
from functools import partial
from typing import IO, NoReturn

from backslice.descendants import end_descendants
from backslice.tuning import collect_garbage_rarely

from backslice_dap.adapter import Adapter
from backslice_dap.handlers import route
from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.dispatcher import Dispatcher, as_user_error
from backslice_dap.protocol.framing import BrokenStream

# VS Code waits 2 s for `disconnect`. Work that has not ended after this long is abandoned.
_GRACE_SECONDS = 1.2


class Server:
    def __init__(self, requests: IO[bytes], responses: IO[bytes]) -> None:
        self._requests = requests
        self._adapter = Adapter(Connection(responses))
        self._exiting = threading.Lock()
        self._status = 0

    def run(self) -> NoReturn:
        """The main thread is the worker, because a child may be tied to the thread that made it."""
        worker = self._adapter.worker
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: threading.Thread(target=worker.close).start())
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._exit_when_overdue, daemon=True).start()
        try:
            worker.serve()
            self._adapter.terminate()
        except Exception as error:
            print(f"backslice-dap: {as_user_error(error)}", file=sys.stderr)
            self._status = 2
        self._exit()

    def _read(self) -> None:
        adapter = self._adapter
        dispatcher = Dispatcher(adapter.connection, adapter.worker, partial(route, adapter))
        try:
            dispatcher.read_all(self._requests)
        except (BrokenStream, OSError) as error:
            adapter.connection.output(f"{error}\n", "important")
            print(f"backslice-dap: {error}", file=sys.stderr)
            self._status = 2
        finally:
            adapter.worker.close()

    def _exit_when_overdue(self) -> None:
        self._adapter.worker.closed.wait()
        time.sleep(_GRACE_SECONDS)
        self._exit()

    def _exit(self) -> NoReturn:
        with self._exiting:
            try:
                self._adapter.worker.abandon()
                end_descendants()
                if self._adapter.disconnect:
                    self._adapter.disconnect.respond()
                sys.stderr.flush()
            finally:
                os._exit(self._status)  # The other threads may be blocked for good.


def _take_stdio() -> tuple[IO[bytes], IO[bytes]]:
    """Move the protocol to descriptors that no child inherits and no stray `print` reaches."""
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return requests, responses


def main() -> NoReturn:
    argparse.ArgumentParser(
        prog="backslice-dap",
        description="Backslice's debug adapter. An editor starts it, and speaks the Debug "
        "Adapter Protocol on its stdin and stdout.",
    ).parse_args()
    collect_garbage_rarely()
    Server(*_take_stdio()).run()
