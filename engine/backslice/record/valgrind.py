"""Finds the parts of the installed Valgrind that the tool is built from, starting no process."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from backslice.errors import SetupError

PLATFORM = "amd64-linux"
PRELOAD = f"vgpreload_core-{PLATFORM}.so"
OLDEST_VERSION = (3, 18)

_LIBRARY_FOLDERS = ("lib/x86_64-linux-gnu", "lib64", "lib")


@dataclass(frozen=True)
class Valgrind:
    version: str
    launcher: Path
    headers: Path
    libraries: tuple[Path, ...]
    """The static libraries of the core, in link order."""
    runtime: Path
    """The folder with the core's preload library and default suppressions."""


def find_valgrind() -> Valgrind:
    """The installation that the `valgrind` on PATH belongs to."""
    machine = os.uname()
    if (machine.sysname, machine.machine) != ("Linux", "x86_64"):
        raise SetupError(
            f"Backslice runs on Linux x86-64 only, and this is {machine.sysname} {machine.machine}."
        )
    found = shutil.which("valgrind")
    if found is None:
        raise SetupError(
            "Valgrind is not on PATH: install it (`sudo apt-get install valgrind` on Debian and "
            "Ubuntu, `sudo dnf install valgrind valgrind-devel` on Fedora)."
        )
    command = Path(found).resolve()
    prefix = command.parent.parent
    library_folders = [prefix / name for name in _LIBRARY_FOLDERS]
    own_folders = [folder / "valgrind" for folder in (prefix / "libexec", *library_folders)]

    headers = _folder_with("pub_tool_tooliface.h", [prefix / "include/valgrind"], command)
    archives = _folder_with(f"libcoregrind-{PLATFORM}.a", own_folders, command)
    libraries = (archives / f"lib{name}-{PLATFORM}.a" for name in ("coregrind", "vex", "gcc-sup"))
    settings = _package_settings(library_folders)
    # Debian's `valgrind` is a script that changes the environment before it runs the launcher.
    unwrapped = command.with_name("valgrind.bin")
    return Valgrind(
        version=_checked_version(settings.get("Version") or _header_version(headers)),
        launcher=unwrapped if unwrapped.exists() else command,
        headers=headers,
        libraries=tuple(library for library in libraries if library.exists()),
        runtime=_folder_with(PRELOAD, own_folders, command),
    )


def _folder_with(name: str, folders: Iterable[Path], command: Path) -> Path:
    for folder in folders:
        if (folder / name).exists():
            return folder
    raise SetupError(
        f"The Valgrind at {command} comes without {name}, which Backslice builds its tool from: "
        "install Valgrind's development files (in `valgrind` on Debian and Ubuntu; "
        "`valgrind-devel` and `valgrind-tools-devel` on Fedora)."
    )


def _package_settings(library_folders: Iterable[Path]) -> dict[str, str]:
    for folder in library_folders:
        file = folder / "pkgconfig/valgrind.pc"
        if file.exists():
            text = file.read_text(errors="replace")
            return dict(re.findall(r"^(\w+)[=:] *(\S+)", text, re.MULTILINE))
    return {}


def _header_version(headers: Path) -> str:
    header = headers / "valgrind.h"
    text = header.read_text(errors="replace") if header.exists() else ""
    return ".".join(re.findall(r"#define __VALGRIND_M(?:AJ|IN)OR__\s+(\d+)", text))


def _checked_version(version: str) -> str:
    if tuple(int(number) for number in re.findall(r"\d+", version)[:2]) < OLDEST_VERSION:
        raise SetupError(
            f"Valgrind {version or 'of unknown version'} is too old: install "
            f"{'.'.join(map(str, OLDEST_VERSION))} or newer, and put it first on PATH."
        )
    return version
