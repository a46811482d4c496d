"""Gives a live program its place to run: a terminal of the editor's, or the debug console."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from backslice.errors import BacksliceError
from backslice.record.recorder import Launch

from backslice_dap.configuration import ProgramTarget, changed_environment
from backslice_dap.live.remote import RemoteLauncher
from backslice_dap.live.terminals import OutputTerminal
from backslice_dap.protocol.connection import Connection

_TERMINAL_KINDS = {"integratedTerminal": "integrated", "externalTerminal": "external"}


class LiveProgram:
    def __init__(self, connection: Connection, target: ProgramTarget, cwd: Path) -> None:
        self._connection = connection
        self._target = target
        self._cwd = cwd
        self._outputs: list[OutputTerminal] = []
        self.launcher = RemoteLauncher()

    @contextmanager
    def prepared(self, check_cancelled: Callable[[], None]) -> Iterator[Launch]:
        """What to record, with `launcher.spawn`. Its descriptors last as long as the context."""
        in_terminal = self._target.console in _TERMINAL_KINDS
        if in_terminal:
            environment = self._start_in_terminal(check_cancelled)
        else:
            self.launcher.start_here()
            environment = self.launcher.accept(check_cancelled)
        with ExitStack() as descriptors:
            stdin = stdout = stderr = None
            if self._target.stdin:
                stdin = _open_input(self._target.stdin)
                descriptors.callback(os.close, stdin)
            if not in_terminal:
                self._outputs = [OutputTerminal(self._connection, stream) for stream in (1, 2)]
                stdout, stderr = (each.write_end for each in self._outputs)
                descriptors.callback(os.close, stdout)
                descriptors.callback(os.close, stderr)
                environment["TERM"] = "dumb"  # The console has no cursor to move.
            environment = changed_environment(environment, self._target.env)
            yield Launch(self._target.argv, self._cwd, environment, stdin, stdout, stderr)

    def flush(self) -> None:
        for output in self._outputs:
            output.flush()

    def close(self) -> None:
        self.launcher.close()
        self.flush()

    def _start_in_terminal(self, check_cancelled: Callable[[], None]) -> dict[str, str]:
        answer = self._connection.ask(
            "runInTerminal",
            {
                "kind": _TERMINAL_KINDS[self._target.console],
                "title": f"Backslice: {Path(self._target.argv[0]).name}",
                "cwd": str(self._cwd),
                "args": self.launcher.argv,
            },
        )

        def check() -> None:
            check_cancelled()
            if answer.done() and (refusal := answer.exception()):
                raise BacksliceError(
                    f"The editor could not open a terminal ({refusal}): "
                    'set "console" to "internalConsole".'
                )

        return self.launcher.accept(check)


def _open_input(path: Path) -> int:
    try:
        # Opening a named pipe would otherwise wait for its writer, where nothing can cancel it.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError as error:
        raise BacksliceError(f'Cannot open {path} ({error.strerror}): correct "stdin".') from None
    os.set_blocking(descriptor, True)
    return descriptor
