"""`script --debug`: runs a script in a process of its own, and has the editor attach to it."""

import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

from backslice.commands import Result
from backslice.commands.scripts import ScriptFile, ScriptOutput
from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.terminal import printable

from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.framing import Json

_GRACE_SECONDS = 2


class DebuggedScript:
    """In the adapter's own process, a breakpoint in the script would stop the adapter too."""

    def __init__(
        self, connection: Connection, recording: Recording, file: ScriptFile, can_attach: bool
    ) -> None:
        from backslice.script.running import compile_file

        compile_file(file.path)  # so that a mistake is the command's own error
        self._connection, self._can_attach = connection, can_attach
        self._name = Path(file.path).name
        options = ["--debug", "--process", str(recording.process), "--"]
        words = [str(recording.folder.absolute()), str(file.path.absolute()), *file.arguments]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "backslice", "script", *options, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        threading.Thread(target=self._relay, daemon=True).start()

    def started(self) -> Result[ScriptOutput]:
        return Result(ScriptOutput(""), f"Starting {self._name} under debugpy.")

    def close(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _relay(self) -> None:
        from backslice.script.debugging import HOST, WAITING

        assert self._process.stdout is not None
        unattached = self._can_attach
        with self._process.stdout as lines:
            for line in lines:
                self._connection.output(printable(line))
                if unattached and (waiting := WAITING.search(line)):
                    unattached = False
                    self._attach(HOST, int(waiting[1]))
        self._process.wait()

    def _attach(self, host: str, port: int) -> None:
        configuration = {
            "type": "debugpy",
            "request": "attach",
            "name": self._name,
            "connect": {"host": host, "port": port},
            # VS Code gives a child its parent's type, but connects to this port if there is one.
            "debugServer": port,
        }
        arguments = {"request": "attach", "configuration": configuration}
        self._connection.ask("startDebugging", arguments).add_done_callback(self._answered)

    def _answered(self, answer: Future[Json]) -> None:
        if isinstance(error := answer.exception(), BacksliceError):
            text = (
                f"The editor did not start a Python debugger: {error}. Attach one to that port.\n"
            )
            self._connection.output(printable(text))
