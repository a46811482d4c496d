"""What a suite is given, and what it reports."""

import secrets
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from backslice.format.recording import Recording

from benchmarks.meters import Cost, cost_of
from tests.support import script

Argv = Sequence[str | Path]


@dataclass(frozen=True)
class Figure:
    name: str
    value: Cost | float
    """A cost meets a target only if both its wall time and its CPU time do."""
    unit: str = "x"
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self) -> bool:
        value = self.value
        numbers = (value.wall, value.cpu) if isinstance(value, Cost) else (value,)
        too_high = self.at_most is not None and max(numbers) > self.at_most
        return too_high or (self.at_least is not None and min(numbers) < self.at_least)

    def __str__(self) -> str:
        if isinstance(self.value, Cost):
            shown = f"{self.value.wall:.3g} {self.unit} wall, {self.value.cpu:.3g} {self.unit} CPU"
        else:
            shown = f"{self.value:.4g} {self.unit}"
        targets = [
            f"{word} {limit:.3g}: {'MISSED' if self.missed else 'met'}"
            for word, limit in (("at most", self.at_most), ("at least", self.at_least))
            if limit is not None
        ]
        return f"{self.name:62} {shown:32} {' '.join(targets)}".rstrip()


@dataclass(frozen=True)
class Bench:
    scratch: Path
    scale: float
    repeat: int

    def fresh_path(self) -> Path:
        return self.scratch / f"recording-{secrets.token_hex(4)}"

    def fastest(self, work: Callable[[], object]) -> Cost:
        """Other load on the machine only ever adds time, so the least is the best estimate."""
        costs = [cost_of(work) for _ in range(self.repeat)]
        return Cost(min(cost.wall for cost in costs), min(cost.cpu for cost in costs))

    def run(self, argv: Argv, status: int = 0) -> bytes:
        """Runs a command in the scratch folder, and returns its stdout."""
        output = self.scratch / "stdout"
        with output.open("wb") as stdout:
            done = subprocess.run(
                argv,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.PIPE,
            )
        if done.returncode != status:
            message = done.stderr.decode(errors="replace")
            raise RuntimeError(f"{argv} exited with {done.returncode}:\n{message}")
        return output.read_bytes()

    def backslice(self, *arguments: str | Path, status: int = 0) -> bytes:
        return self.run([script("backslice"), *arguments], status)

    def gdb(self, commands: Sequence[str], argv: Argv, expect: str) -> None:
        """Runs the program under live gdb, which must print `expect` to show that it got there."""
        options = [word for command in commands for word in ("-ex", command)]
        output = self.run(["gdb", "-nx", "-batch", *options, "--args", *argv]).decode()
        if expect not in output:
            raise RuntimeError(f"gdb never printed {expect!r}:\n{output}")

    def record(self, argv: Argv, folder: Path, status: int = 0) -> bytes:
        """Records into `folder`, in place of what was there, and returns the program's stdout."""
        shutil.rmtree(folder, ignore_errors=True)
        return self.backslice("record", "-o", folder, "--", *argv, status=status)

    def bare_valgrind(self, argv: Argv) -> Cost:
        """The yardstick for motion and analyses: the same run under `valgrind --tool=none`."""
        return self.fastest(lambda: self.run(["valgrind", "-q", "--tool=none", *argv]))


def instructions_in(folder: Path) -> int:
    with Recording.open(folder) as recording:
        return recording.end - recording.start
