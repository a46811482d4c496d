"""The arguments of `launch`, checked and with every path made absolute."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from backslice.errors import BacksliceError, ProgramError
from backslice.format.recording import Recording
from backslice.record.admission import check_program
from backslice.rules import load_rules
from backslice.workspace import find_workspace

from backslice_dap.protocol.request import Arguments

Console = Literal["internalConsole", "integratedTerminal", "externalTerminal"]


class LaunchArguments(Arguments, frozen=True):
    program: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""
    env: dict[str, str | None] | None = None
    stdin: str = ""
    console: Console = "internalConsole"
    stop_on_entry: bool = False
    no_debug: bool = False
    recording: str = ""
    start_at: Literal["start", "end"] | None = None
    process: int | None = None
    source_map: dict[str, str] | None = None
    workspace: str = ""
    rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class ProgramTarget:
    argv: tuple[str, ...]
    env: Mapping[str, str | None]
    """Changes to the environment. None removes a variable."""
    stdin: Path | None
    console: Console


@dataclass(frozen=True)
class RecordingTarget:
    folder: Path
    process: int | None


@dataclass(frozen=True)
class Configuration:
    target: ProgramTarget | RecordingTarget
    cwd: Path
    workspace: Path
    source_map: Mapping[str, str]
    stop_on_entry: bool
    stop_at_failed_check: bool
    no_debug: bool
    rule_files: tuple[Path, ...]


def configure(arguments: LaunchArguments, base: Path) -> Configuration:
    """Quick, so that what is wrong can be told in the response. `base` anchors relative paths."""
    if bool(arguments.program) == bool(arguments.recording):
        raise BacksliceError(
            'Give either "program" (an executable to run) or "recording" (a folder that '
            "`backslice record` made) in the launch configuration."
        )
    _check_strings(arguments)
    cwd = _folder(base / arguments.cwd, "cwd")
    workspace = _folder(base / arguments.workspace, "workspace") if arguments.workspace else cwd
    from_start = arguments.stop_on_entry
    if arguments.recording and arguments.start_at:
        from_start = arguments.start_at == "start"
    rule_files = tuple(cwd / name for name in arguments.rules)
    if rule_files:
        load_rules(rule_files)
    return Configuration(
        target=_program(arguments, cwd) if arguments.program else _recording(arguments, cwd),
        cwd=cwd,
        workspace=find_workspace(workspace),
        source_map={old: str(cwd / new) for old, new in (arguments.source_map or {}).items()},
        stop_on_entry=from_start,
        stop_at_failed_check=arguments.start_at is None and not arguments.no_debug,
        no_debug=arguments.no_debug and bool(arguments.program),
        rule_files=rule_files,
    )


def _program(arguments: LaunchArguments, cwd: Path) -> ProgramTarget:
    env = arguments.env or {}
    beside = cwd / arguments.program
    name = str(beside) if "/" in arguments.program or beside.is_file() else arguments.program
    check_program(name, cwd, changed_environment(os.environ, env))
    stdin = cwd / arguments.stdin if arguments.stdin else None
    if stdin and (stdin.is_dir() or not os.access(stdin, os.R_OK)):
        raise ProgramError(f'Cannot read {stdin}: set "stdin" to a file, or leave it out.')
    return ProgramTarget((name, *arguments.args), env, stdin, arguments.console)


def _recording(arguments: LaunchArguments, cwd: Path) -> RecordingTarget:
    target = RecordingTarget(cwd / arguments.recording, arguments.process)
    with Recording.open(target.folder, target.process):
        return target


def changed_environment(
    environment: Mapping[str, str], changes: Mapping[str, str | None]
) -> dict[str, str]:
    return {name: value for name, value in {**environment, **changes}.items() if value is not None}


def _folder(path: Path, key: str) -> Path:
    if not os.path.isdir(path):  # noqa: PTH112 (pathlib raises for a name that is too long)
        raise BacksliceError(f'There is no folder {path}: correct "{key}".')
    return path


def _check_strings(arguments: LaunchArguments) -> None:
    env = arguments.env or {}
    paths = (arguments.program, arguments.recording, arguments.stdin, *arguments.rules)
    for text in (*paths, *arguments.args, *env, *filter(None, env.values())):
        if "\0" in text:
            raise BacksliceError(f"Remove the NUL character from {text[:80]!r}.")
    for name in env:
        if not name or "=" in name:
            raise BacksliceError(f'{name!r} cannot be the name of a variable: correct "env".')
