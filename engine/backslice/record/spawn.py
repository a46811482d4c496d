"""Starts the tool's process. A launcher in a terminal uses this too, so it imports little."""

import os
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Command:
    argv: list[str]
    env: dict[str, str]
    cwd: Path | None
    descriptors: list[int]
    """For the tool, in the order of `Descriptors` in native/mode.h. They may be renumbered."""
    stdio: tuple[int | None, int | None, int | None]

    def full_argv(self) -> list[str]:
        numbers = ",".join(map(str, self.descriptors))
        options = [f"--log-fd={self.descriptors[0]}", f"--descriptors={numbers}"]
        return [self.argv[0], *options, *self.argv[1:]]


class Child(Protocol):
    @property
    def pid(self) -> int: ...

    def wait(self) -> int:
        """The exit status, or the negated number of the signal that killed it."""

    def kill(self) -> None: ...


Spawn = Callable[[Command], Child]


def spawn_here(command: Command) -> Child:
    """Starts the tool as a shell would, with our process group and inheritable descriptors."""
    started: Future[subprocess.Popen[bytes]] = Future()

    # The kernel kills the tool when the *thread* that started it ends, so that one must stay.
    def be_parent() -> None:
        stdin, stdout, stderr = command.stdio
        try:
            child = subprocess.Popen(
                command.full_argv(),
                env=command.env,
                cwd=command.cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[*command.descriptors, *_inheritable_descriptors()],
            )
        except (OSError, ValueError) as error:
            started.set_exception(error)
        else:
            started.set_result(child)
            child.wait()

    threading.Thread(target=be_parent, name="program's parent", daemon=True).start()
    return started.result()


def _inheritable_descriptors() -> list[int]:
    found = []
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if int(entry.name) > 2 and os.get_inheritable(int(entry.name)):
                found.append(int(entry.name))
    return found
