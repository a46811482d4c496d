"""What it means for a run to pass."""

import hashlib
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from backslice.analyses.altering.comparison import status
from backslice.errors import BacksliceError
from backslice.replay.sandbox import Outcome
from backslice.scratch import ScratchFolder

CHECK_SECONDS = 60
_POLL_SECONDS = 0.05
_NOT_RUNNABLE = (126, 127)


@dataclass(frozen=True)
class Expectation:
    """A run passes if it exits, and meets each part that is given."""

    stdout: bytes | None = None
    exit_code: int | None = None
    check: str | None = None
    """A shell command that exits with 0 for a run that passes."""
    other_stdouts: tuple[bytes, ...] = ()
    """Forms of `stdout` that count as well."""

    @property
    def is_vague(self) -> bool:
        """It only asks for success, which a program may also report when it has done nothing."""
        return self == Expectation(exit_code=0)

    def or_default_for(self, original: Outcome) -> "Expectation":
        if self != Expectation():
            return self
        if original.signal or original.exit_code:
            return Expectation(exit_code=0)
        raise BacksliceError(
            f"The run {status(original)}, so there is no failure to go by. Say what should have "
            "happened with --expect-stdout FILE, --expect-exit N or --check COMMAND."
        )


class Judge:
    def __init__(self, expectation: Expectation, check_interrupt: Callable[[], None]) -> None:
        self._expected = expectation
        self._check_interrupt = check_interrupt
        self._verdicts: dict[bytes, bool] = {}

    def passes(self, outcome: Outcome) -> bool:
        expected = self._expected
        if outcome.exit_code is None or expected.exit_code not in (None, outcome.exit_code):
            return False
        if (
            expected.stdout not in (None, outcome.stdout)
            and outcome.stdout not in expected.other_stdouts
        ):
            return False
        if expected.check is None:
            return True
        # Most switches change nothing that shows, and the command need not see that again.
        facts = (outcome.exit_code, outcome.stdout, outcome.stderr, sorted(outcome.written.items()))
        key = hashlib.sha256(repr(facts).encode()).digest()
        if key not in self._verdicts:
            self._verdicts[key] = self.ask(expected.check, outcome, {})
        return self._verdicts[key]

    def ask(self, command: str, outcome: Outcome, more: dict[str, str]) -> bool:
        """Whether the command exits with 0. `more` is added to its environment."""
        with ScratchFolder() as scratch:
            variables = _lay_out(outcome, scratch.path) | more
            with Path(variables["BACKSLICE_STDOUT"]).open("rb") as stdout:
                child = subprocess.Popen(
                    ["/bin/sh", "-c", command],
                    stdin=stdout,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | variables,
                    start_new_session=True,
                )
            try:
                code = self._wait(child)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()
        if code in _NOT_RUNNABLE:
            raise BacksliceError(f"The shell could not run `{command}`. Check its name and mode.")
        return code == 0

    def _wait(self, child: subprocess.Popen[bytes]) -> int:
        deadline = time.monotonic() + CHECK_SECONDS
        while time.monotonic() < deadline:
            self._check_interrupt()
            with suppress(subprocess.TimeoutExpired):
                return child.wait(_POLL_SECONDS)
        raise BacksliceError(
            f"The check command took over {CHECK_SECONDS} s. It should only look at the outcome."
        )


def _lay_out(outcome: Outcome, folder: Path) -> dict[str, str]:
    (folder / "stdout").write_bytes(outcome.stdout)
    (folder / "stderr").write_bytes(outcome.stderr)
    (folder / "files").mkdir()
    for path, data in outcome.written.items():
        # The program chose these names, and none may lead out of the folder.
        copy = folder / "files" / os.path.normpath(f"/{path}").lstrip("/")
        if data is not None:
            with suppress(OSError):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(data)
    return {
        "BACKSLICE_EXIT": str(outcome.exit_code),
        **{
            f"BACKSLICE_{name.upper()}": str(folder / name)
            for name in ("stdout", "stderr", "files")
        },
    }
