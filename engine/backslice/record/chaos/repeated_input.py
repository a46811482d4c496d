"""Gives each of several runs the same standard input."""

import os
import select
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_BLOCK = select.PIPE_BUF
"""A pipe that is ready takes this much without blocking."""


class RepeatedInput:
    """A file is rewound. A pipe is saved as it is read, since it may never end. The rest, such as
    a terminal, is left as it is."""

    def __init__(self, descriptor: int = 0) -> None:
        self._source = descriptor
        mode = 0
        with suppress(OSError):  # It may be closed.
            mode = os.fstat(descriptor).st_mode
        self._start = os.lseek(descriptor, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._saved = tempfile.TemporaryFile(buffering=0) if stat.S_ISFIFO(mode) else None  # noqa: SIM115
        self._failure: OSError | None = None

    def close(self) -> None:
        if self._saved:
            self._saved.close()

    @contextmanager
    def for_run(self) -> Iterator[int | None]:
        """The descriptor to give the program, or None for our own."""
        if self._start is not None:
            os.lseek(self._source, self._start, os.SEEK_SET)
        if self._saved is None:
            yield None
            return
        reader, writer = os.pipe()
        run_ended, end_run = os.pipe()
        feeder = threading.Thread(target=self._feed, args=(writer, run_ended), daemon=True)
        feeder.start()
        try:
            yield reader
        finally:
            os.close(end_run)
            feeder.join()
            os.close(reader)
            os.close(run_ended)
        if self._failure:
            raise self._failure

    def _feed(self, writer: int, run_ended: int) -> None:
        def ready(descriptor: int, event: int) -> bool:
            poller = select.poll()
            poller.register(descriptor, event)
            poller.register(run_ended, select.POLLIN)
            return run_ended not in dict(poller.poll())

        assert self._saved
        offset = 0
        try:
            while True:
                block = os.pread(self._saved.fileno(), _BLOCK, offset)
                if not block and ready(self._source, select.POLLIN):
                    block = os.read(self._source, _BLOCK)
                    self._saved.write(block)
                if not (block and ready(writer, select.POLLOUT)):
                    return
                offset += os.write(writer, block)
        except OSError as error:
            self._failure = error
        finally:
            os.close(writer)
