"""Checks that a program can be recorded, before Valgrind fails on it with a message of its own."""

import mmap
import os
import re
import stat
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from backslice.errors import ProgramError, RecordingError
from backslice.format import elf

_CLASS_32, _BIG_ENDIAN = 1, 2
_EXECUTABLE, _SHARED = 2, 3
_X86_64 = 62
_OTHER_MACHINES = {8: "MIPS", 21: "PowerPC", 22: "s390", 40: "Arm", 183: "AArch64", 243: "RISC-V"}
_LONGEST_PATH = 4096
_SANITIZERS = {"__asan_init": "address", "__tsan_init": "thread", "__msan_init": "memory"}
_SCRIPT_HEADER = 256
_MOST_INTERPRETERS = 5
_TOOL_ROOM = range(0x58000000, 0x60000000)


@dataclass(frozen=True)
class Executable:
    """What the kernel would run. For a script, that is its interpreter."""

    path: str
    """As it was named."""
    file: Path
    """Absolute, with links resolved."""
    argv: list[str]


def check_program(name: str, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Path:
    """The absolute path of the x86-64 ELF program that a shell would run for `name`."""
    return resolve_program(name, [name], cwd, env).file


def resolve_program(
    name: str, argv: Sequence[str], cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> Executable:
    folder = (cwd or Path()).absolute()
    if not os.access(folder, os.X_OK) or not folder.is_dir():
        raise ProgramError(f"Cannot run in {folder}: name a folder that exists and you can enter.")
    if not name or "\0" in name:
        raise ProgramError(f"{name!r} is not the name of a program: give the program to record.")
    asked = name
    try:
        for _ in range(_MOST_INTERPRETERS + 1):
            path = folder / name if "/" in name else _search_path(name, folder, env)
            _check_mode(name, path)
            with path.open("rb") as file:
                if not (interpreter := _interpreter_of(name, file)):
                    _check_contents(name, file)
                    _check_sanitizers(name, file)
                    return Executable(name, path.resolve(), list(argv))
            argv = [*interpreter, name if "/" in name else str(path), *argv[1:]]
            name = interpreter[0] if "/" in interpreter[0] else f"./{interpreter[0]}"
    except (FileNotFoundError, NotADirectoryError):
        if name != asked:
            raise ProgramError(
                f"The interpreter {name!r} of the script `{asked}` does not exist: install it, "
                "or correct the script's first line."
            ) from None
        raise ProgramError(f"`{name}` does not exist: check the path, or build it first.") from None
    except OSError as error:
        raise ProgramError(
            f"Cannot read `{name}` ({error.strerror}): check its path and its permissions."
        ) from error
    raise ProgramError(
        f"The script `{asked}` has too many scripts as interpreters: name a program."
    )


def _search_path(name: str, cwd: Path, env: Mapping[str, str] | None) -> Path:
    candidates = [cwd / folder / name for folder in os.get_exec_path(env)]
    files = [path for path in candidates if os.access(path, os.F_OK) and path.is_file()]
    if files:
        return next((path for path in files if os.access(path, os.X_OK)), files[0])
    if (cwd / name).exists():
        raise ProgramError(f"`{name}` is not on PATH: write `./{name}` for the one in this folder.")
    raise ProgramError(f"`{name}` is not on PATH: check the name, or give the program's path.")


def _check_mode(name: str, path: Path) -> None:
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
        raise ProgramError(f"`{name}` is {kind}: name the program's executable file.")
    if not os.access(path, os.X_OK):
        raise ProgramError(
            f"`{name}` is not executable: if it is the compiled program, run `chmod +x` on it."
        )
    if mode & (stat.S_ISUID | stat.S_ISGID):
        raise ProgramError(
            f"`{name}` is set-user-ID or set-group-ID, which Valgrind cannot run: "
            "record a copy without those bits."
        )
    with suppress(OSError):
        if "security.capability" in os.listxattr(path):
            raise ProgramError(
                f"`{name}` has file capabilities, which Valgrind cannot run: record a plain copy."
            )


def _interpreter_of(name: str, file: BinaryIO) -> list[str]:
    """With its one argument, if any, split as the kernel does. Empty unless it is a script."""
    start = os.pread(file.fileno(), _SCRIPT_HEADER, 0)
    if not start.startswith(b"#!"):
        return []
    line = re.split(b"[\n\0]", start[2:])[0].strip(b" \t")
    if not line:
        raise ProgramError(f"The script `{name}` names no interpreter: put one after its `#!`.")
    return [os.fsdecode(word) for word in re.split(b"[ \t]+", line, maxsplit=1)]


def _check_contents(name: str, file: BinaryIO) -> None:
    if file.read(4) != b"\x7fELF":
        raise ProgramError(f"`{name}` is not an ELF program: name a compiled Linux x86-64 program.")
    if (header := elf.read_header(file)) is None:
        raise _damaged(name)
    word, order, kind, machine, entry, *_ = header
    if word == _CLASS_32:
        raise ProgramError(f"`{name}` is a 32-bit program: rebuild it for x86-64 (without -m32).")
    if order == _BIG_ENDIAN or machine != _X86_64:
        target = _OTHER_MACHINES.get(machine, "another architecture")
        raise ProgramError(f"`{name}` is built for {target}: rebuild it for x86-64.")
    if kind not in (_EXECUTABLE, _SHARED) or entry == 0:
        raise ProgramError(
            f"`{name}` is a library, object file or core dump: name a program that can be run."
        )
    size = file.seek(0, os.SEEK_END)
    if not (segments := elf.read_segments(file)):
        raise _damaged(name)
    for segment, _, offset, address, length, room, _ in segments:
        if segment in (elf.PT_LOAD, elf.PT_INTERP) and length and offset + length > size:
            raise _damaged(name)
        if (
            segment == elf.PT_LOAD
            and address < _TOOL_ROOM.stop
            and address + room > _TOOL_ROOM.start
        ):
            raise ProgramError(
                f"`{name}` needs the addresses from {_TOOL_ROOM.start:#x}, where Valgrind lives: "
                "make its static data smaller than 1 GB."
            )
        if segment == elf.PT_INTERP:
            file.seek(offset)
            _check_loader(name, file.read(min(length, _LONGEST_PATH)).partition(b"\0")[0])


def _check_sanitizers(name: str, file: BinaryIO) -> None:
    """They want most of the address space for themselves, and Valgrind is in it."""
    with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
        if contents.find(b"san_init\0") < 0:
            return
    try:
        with elf.open_elf(Path(file.name)) as opened:
            names = [
                each.name for table in (".dynsym", ".symtab") for each in elf.symbols(opened, table)
            ]
    except (RecordingError, struct.error):
        return
    found = next((_SANITIZERS[each] for each in names if each in _SANITIZERS), None)
    if found:
        raise ProgramError(
            f"`{name}` is built with -fsanitize={found}, which cannot run under Valgrind: rebuild "
            "it without, and use `backslice check` to find memory errors."
        )


def _check_loader(name: str, loader: bytes) -> None:
    if not os.access(loader, os.R_OK):
        raise ProgramError(
            f"`{name}` needs the dynamic loader {os.fsdecode(loader)}, which is missing: "
            "install it, or rebuild the program on this machine."
        )


def _damaged(name: str) -> ProgramError:
    return ProgramError(f"`{name}` is a truncated or damaged ELF file: build it again.")
