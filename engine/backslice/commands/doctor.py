"""The `doctor` command, which tries each thing that Backslice needs from this machine."""

import os
import shutil
import subprocess
from collections.abc import Callable
from typing import Literal

from backslice.commands import (
    CommandLine,
    Context,
    Group,
    Nothing,
    Record,
    Result,
    Status,
    standalone,
)
from backslice.errors import BacksliceError, SetupError

_GDB_TIMEOUT_SECONDS = 60


class Requirement(Record):
    name: str
    status: Literal["ok", "failed", "skipped"]
    """It is skipped if something that it needs has failed."""
    detail: str


class Health(Record):
    ok: bool
    checks: list[Requirement]


@standalone("doctor", Group.GENERAL, CommandLine("Checking", takes_recording=False))
def doctor(context: Context, arguments: Nothing) -> Result[Health]:
    """Check that this machine can record and debug.

    Exits with 2 if something is missing.
    """
    found: dict[str, Requirement] = {}
    for name, check, needs in _CHECKS:
        context.progress(len(found), len(_CHECKS))
        missing = [need for need in needs if found[need].status != "ok"]
        found[name] = (
            Requirement(name, "skipped", f"needs {missing[0]}") if missing else _try(name, check)
        )
    health = Health(all(each.status == "ok" for each in found.values()), list(found.values()))
    rows = [f"{each.status:8}{each.name:10}{each.detail}" for each in health.checks]
    return Result(health, rows, status=Status.SUCCESS if health.ok else Status.ERROR)


def _try(name: str, check: Callable[[], str]) -> Requirement:
    try:
        return Requirement(name, "ok", check())
    except (BacksliceError, OSError, subprocess.TimeoutExpired) as error:
        return Requirement(name, "failed", str(error))


def _valgrind() -> str:
    from backslice.record.valgrind import find_valgrind

    valgrind = find_valgrind()
    return f"{valgrind.version}, {valgrind.launcher}"


def _compiler() -> str:
    from backslice.record.toolchain import find_compiler

    return find_compiler()


def _tool() -> str:
    from backslice.record.toolchain import build_tool

    return str(build_tool().executable)


def _replay() -> str:
    from backslice.record.recorder import Launch, Recorder
    from backslice.replay.timeline.verify import verify
    from backslice.scratch import ScratchFolder

    program = shutil.which("true", path=os.defpath) or "true"
    with (
        ScratchFolder() as scratch,
        Recorder(Launch([program]), scratch.path / "recording") as recorder,
    ):
        recording = recorder.wait()
        if recorder.problem is not None or recording.exit_code != 0:
            raise SetupError(
                recorder.problem or f"{program} fails when recorded: try `valgrind {program}`."
            )
        verify(recording)
        done = f"recorded {program}, and replayed its {recording.end:,} instructions exactly"
        return ". ".join([done, *recording.warnings])


def _gdb() -> str:
    gdb = shutil.which("gdb")
    if gdb is None:
        raise SetupError(
            "gdb is not on PATH: install it (`sudo apt-get install gdb` on Debian and Ubuntu)."
        )
    done = subprocess.run(
        [gdb, "-nx", "-batch", "-ex", "python print('version', gdb.VERSION)"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_GDB_TIMEOUT_SECONDS,
    )
    if done.returncode != 0 or not done.stdout.startswith("version "):
        raise SetupError(f"{gdb} cannot run Python: install the full `gdb`, not `gdb-minimal`.")
    return f"{done.stdout.removeprefix('version ').strip()}, {gdb}"


_CHECKS: tuple[tuple[str, Callable[[], str], tuple[str, ...]], ...] = (
    ("valgrind", _valgrind, ()),
    ("compiler", _compiler, ()),
    ("gdb", _gdb, ()),
    ("tool", _tool, ("valgrind", "compiler")),
    ("replay", _replay, ("tool",)),
)
