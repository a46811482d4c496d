"""Runs `record` in a process of its own, so that the program shares nothing with the server.

The program's stdout and stderr are pipes. Backslice's own messages have a third.
"""

import os
import pickle
import selectors
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from backslice.cli.output import report_error
from backslice.cli.record import RecordArguments, record
from backslice.cli.record_outcome import EXIT_NOT_RECORDED
from backslice.cli.terminal_context import TerminalContext
from backslice.descendants import adopt_orphans, end_descendants
from backslice.errors import BacksliceError
from backslice.mcp.jobs import Job

_OUTPUT_BYTES = (400, 1100)
"""What is kept of the start of the program's output, and of its end."""
_MESSAGE_BYTES = (4000, 4000)
_POLL_SECONDS = 0.1


class Capture:
    """The two ends of a stream of any length."""

    def __init__(self, first: int, last: int) -> None:
        self._first, self._last = first, last
        self._start = self._end = b""
        self._size = 0

    def add(self, data: bytes) -> None:
        room = self._first - len(self._start)
        self._start += data[:room]
        self._end = (self._end + data[room:])[-self._last :]
        self._size += len(data)

    @property
    def text(self) -> str:
        omitted = self._size - len(self._start) - len(self._end)
        gap = f"[... {omitted:,} bytes omitted ...]".encode() if omitted else b""
        return (self._start + gap + self._end).decode(errors="surrogateescape")


@dataclass(frozen=True)
class Recorded:
    status: int
    stdout: str
    stderr: str
    messages: list[str]


def run_recorder(
    arguments: RecordArguments, cwd: Path, env: Mapping[str, str], stdin: int, job: Job
) -> Recorded:
    with ExitStack() as cleanup:
        orders, orders_in = os.pipe()
        messages_out, messages = os.pipe()
        cleanup.callback(os.close, messages_out)
        lifeline = cleanup.enter_context(os.fdopen(orders_in, "wb"))
        try:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(orders), str(messages)],
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(orders, messages),
                start_new_session=True,
            )
        finally:
            os.close(orders)
            os.close(messages)
        cleanup.enter_context(child)
        cleanup.callback(lifeline.close)
        pickle.dump(arguments, lifeline)
        lifeline.flush()
        assert child.stdout and child.stderr
        stdout, stderr = Capture(*_OUTPUT_BYTES), Capture(*_OUTPUT_BYTES)
        said = Capture(*_MESSAGE_BYTES)
        pipes = {child.stdout.fileno(): stdout, child.stderr.fileno(): stderr, messages_out: said}
        _drain(child, pipes, job)
    lines = said.text.removeprefix("backslice: ").split("\nbackslice: ")
    return Recorded(
        child.returncode, stdout.text, stderr.text, [each.strip() for each in lines if each]
    )


def _drain(child: "subprocess.Popen[bytes]", pipes: Mapping[int, Capture], job: Job) -> None:
    with selectors.DefaultSelector() as selector:
        for pipe, capture in pipes.items():
            selector.register(pipe, selectors.EVENT_READ, capture)
        while True:
            job.check_cancelled()
            has_ended = child.poll() is not None
            for key, _ in selector.select(0 if has_ended else _POLL_SECONDS):
                if data := os.read(key.fd, 1 << 20):
                    key.data.add(data)
                else:
                    selector.unregister(key.fd)
            if has_ended:
                return


def _serve(orders: int, messages: int) -> int:
    """In the new process. When the server hangs up or dies, the program is ended."""
    os.set_inheritable(orders, False)
    os.set_inheritable(messages, False)
    sys.stderr = os.fdopen(messages, "w", errors="surrogateescape")
    with os.fdopen(orders, "rb", closefd=False) as lifeline:
        arguments = pickle.load(lifeline)

    def end_with_server() -> None:
        os.read(orders, 1)
        end_descendants()
        os._exit(EXIT_NOT_RECORDED)

    adopt_orphans()
    threading.Thread(target=end_with_server, daemon=True).start()
    try:
        with TerminalContext("Recording") as context:
            return record(context, arguments).status
    except (BacksliceError, OSError) as error:
        report_error(str(error))
        return EXIT_NOT_RECORDED
    finally:
        end_descendants()


if __name__ == "__main__":
    sys.exit(_serve(*map(int, sys.argv[1:])))
