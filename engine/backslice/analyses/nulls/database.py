"""Finds the files to analyse and their flags. A database's commands are read, and never run."""

import hashlib
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from backslice.decoding import decode
from backslice.errors import BacksliceError, RecordingError, SetupError
from backslice.format.manifest import load_manifest

HEADERS = Path(__file__).with_name("include")
DATABASE = "compile_commands.json"
MOST_DATABASE_BYTES = 256 << 20

_CPP = (".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".hpp", ".hh", ".hxx", ".cppm", ".ii")
_WITH_VALUE = re.compile(
    r"(-[IDUx]|-i(?:system|quote|dirafter|nclude|macros)|--sysroot=?)(.*)", re.S
)
_ALONE = re.compile(
    r"-std=(?:c|gnu)(?:89|90|9[9x]|1[1x78]|2[x3])|-ansi|-nostdinc|-pthread"
    r"|-f(?:(?:un)?signed-char|short-enums|short-wchar|ms-extensions|freestanding|gnu89-inline)"
)
"""With `_WITH_VALUE`, the flags that change what the source means. All others are dropped."""


@dataclass(frozen=True)
class Source:
    path: Path
    directory: Path
    flags: tuple[str, ...] = ()

    @property
    def is_cpp(self) -> bool:
        languages = [each for each in self.flags if each.startswith("-x")]
        return "c++" in languages[-1] if languages else self.path.suffix in _CPP


class _Entry(msgspec.Struct):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str = ""
    output: str = ""


def digest_of(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


def find_sources(
    paths: Sequence[Path], build: Path | None, flags: Sequence[str], workspace: Path
) -> list[Source]:
    """Those among `paths`, or without any the whole project. C++ files are listed too."""
    for path in paths:
        if not path.exists():
            raise BacksliceError(f"There is no {path}. Name a C file or a folder.")
    named = [path.resolve() for path in paths if path.suffix.lower() != ".json"]
    build = build or next((path for path in paths if path.suffix.lower() == ".json"), None)
    folders = [path for path in named if path.is_dir()]
    database = _named_database(build) if build else _nearest_database(folders, workspace)
    listed = _read_database(database) if database else {}
    if not named and database and not listed:
        raise BacksliceError(f"{database} lists no C file. Build the project again to fill it.")
    found = {} if named else dict(listed)
    for path in named or [Path.cwd().resolve()] * (not database):
        if path.is_dir():
            inside = {file: each for file, each in listed.items() if file.is_relative_to(path)}
            found |= inside or {file: Source(file, Path.cwd()) for file in _files_in(path)}
        else:
            found[path] = listed.get(path) or Source(path, Path.cwd())
    if not found:
        where = ", ".join(map(str, paths)) or "this folder"
        raise BacksliceError(
            f"There is no C file in {where}. Name the files, or the folder of {DATABASE} with `-p`."
        )
    return [replace(each, flags=(*each.flags, *flags)) for _, each in sorted(found.items())]


def compiler_headers() -> str:
    """The folder of `stddef.h`, which libclang comes without."""
    try:
        query = ["gcc", "-print-file-name=include"]
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        raise SetupError("The analysis needs gcc's headers: install gcc.") from None


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [each for each in folders if not _is_generated(Path(parent, each))]
        for path in (Path(parent, name) for name in files if name[0] != "."):
            if path.suffix == ".c" or (path.suffix in _CPP and path.suffix[1] != "h"):
                yield path.resolve()


def _is_generated(folder: Path) -> bool:
    """Hidden folders, CMake's probes, and recordings, which hold copies of the sources."""
    if folder.name[0] == "." or folder.name == "CMakeFiles":
        return True
    try:
        load_manifest(folder)
    except RecordingError:
        return False
    return True


def _named_database(build: Path) -> Path:
    path = build / DATABASE if build.is_dir() else build
    if not path.is_file():
        raise BacksliceError(
            f"There is no {path}. Meson writes it, CMake does with "
            "`-DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, and so does `bear -- make`."
        )
    return path


def _nearest_database(folders: Sequence[Path], workspace: Path) -> Path | None:
    places = (*folders, Path.cwd(), workspace)
    paths = (place / sub / DATABASE for place in places for sub in ("", "build", "builddir"))
    return next((path for path in paths if path.is_file()), None)


def _read_database(path: Path) -> dict[Path, Source]:
    """A file that is compiled more than once has the flags of its first entry."""
    if path.stat().st_size > MOST_DATABASE_BYTES:
        raise BacksliceError(f"{path} is over {MOST_DATABASE_BYTES >> 20} MB. Name a smaller one.")
    found: dict[Path, Source] = {}
    try:
        entries = msgspec.json.decode(decode(path.read_bytes())[0], type=list[_Entry])
        precompiled = {e.output: e.file for e in entries if e.output.endswith((".gch", ".pch"))}
        for entry in entries:
            directory = (path.parent / entry.directory).resolve()
            file = (directory / entry.file).resolve()
            if file not in found:
                words = entry.arguments or shlex.split(entry.command)
                flags = list(_flags(_expanded(words[1:], directory)))
                # Meson includes a header by its name alone, which finds only the compiled form.
                folder = Path(entry.output).parent
                for index, flag in enumerate(flags if precompiled else ()):
                    forms = (precompiled.get(f"{folder}/{flag}.{each}") for each in ("gch", "pch"))
                    flags[index] = next(filter(None, forms), flag)
                source = Source(file, directory, tuple(flags))
                if file.suffix == ".c" or "-xc" in source.flags or source.is_cpp:
                    found[file] = source
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise BacksliceError(
            f"{path} is not a compilation database ({error}). Have the build write it again."
        ) from None
    return found


def _expanded(words: Sequence[str], directory: Path) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and (file := directory / word[1:]).is_file():
            yield from shlex.split(decode(file.read_bytes())[0])
        elif word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif word != "-Xclang":
            yield word


def _flags(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        if _ALONE.fullmatch(word):
            yield word
        elif word != "-include-pch" and (match := _WITH_VALUE.fullmatch(word)):
            flag, value = match[1].removesuffix("="), match[2] or next(words, "")
            if flag == "-include":  # The driver would take gcc's precompiled header instead.
                yield from ("-Xclang", flag, "-Xclang", value)
            elif value:
                yield from (flag + value,) if len(flag) == 2 else (flag, value)
