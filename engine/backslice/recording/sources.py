"""The project's source files and separate debug files, as saved in a recording's `sources/`.

`sources/index.json` lists them. Each copy is `sources/<hash of its contents>/<its own name>`.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import msgspec

from backslice.errors import RecordingError
from backslice.model import Module

INDEX_VERSION = 1
# Beyond these sizes the editor shows the file on disk, as it does for a system header.
LARGEST_SOURCE = 16 << 20
LARGEST_TOTAL = 256 << 20

_SYSTEM_MODULE = re.compile(
    r"^(/usr)?/(lib|lib64|libexec)/"
    r"|/(ld-linux[^/]*|vgpreload_[^/]*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+(abi)?))\.so[.\d]*$"
)
_SYSTEM_SOURCE = re.compile(
    r"^/(usr/(include|lib|lib64|local/include)|lib|dev|proc|sys)/"
    r"|/include/c\+\+/|/lib/(gcc|clang)/|/sysroot/usr/include/"
)


class SavedSource(msgspec.Struct, frozen=True):
    path: str
    """As the debug information names it, normalised."""
    real_path: str
    """With symbolic links resolved, which is how gdb and editors may name it."""
    copy: str
    """Relative to `sources/`."""
    size: int
    newer_than_binary: bool
    """It was edited after the build, so its lines may not be those that ran."""


class _Version(msgspec.Struct):
    version: int


class _Index(_Version):
    modules: dict[str, str | None] = msgspec.field(default_factory=dict)
    """The modules seen so far, each with its separate debug file's copy if it has one."""
    sources: list[SavedSource] = msgspec.field(default_factory=list)


def is_system_module(module: Module) -> bool:
    """Whether the module is a library of the system or the compiler, rather than the user's."""
    return not module.is_program and _SYSTEM_MODULE.search(module.path) is not None


def is_system_source(path: str) -> bool:
    return _SYSTEM_SOURCE.search(os.path.normpath(path)) is not None


def save_sources(folder: Path, modules: Sequence[Module]) -> None:
    """Saves what belongs to the modules that are new since the last call. One caller at a time."""
    old = _load(folder)
    new = [m for m in modules if not is_system_module(m) and _key(m) not in old.modules]
    if not new:
        return
    index = _Index(INDEX_VERSION, dict(old.modules), list(old.sources))
    store = folder / "sources"
    try:
        store.mkdir(exist_ok=True)
        for module in new:
            _save_module(store, index, module)
        draft = store / "index.draft"
        # msgspec's own encoder refuses the surrogates that stand for bytes of a non-UTF-8 path.
        draft.write_text(json.dumps(msgspec.to_builtins(index)))
        draft.replace(store / "index.json")
    except OSError as error:
        raise RecordingError(
            f"Cannot save the source files in {folder} ({error.strerror}): "
            "make room, or record elsewhere with -o."
        ) from error


def saved_sources(folder: Path) -> list[SavedSource]:
    return list(_load(folder).sources)


def saved_source(folder: Path, original_path: str | Path) -> Path | None:
    """The recording's copy of the source file that was at `original_path`."""
    wanted = os.path.normpath(original_path)
    for source in _load(folder).sources:
        if wanted in (source.path, source.real_path):
            return _stored_file(folder, source.copy)
    return None


def saved_debug_file(folder: Path, module: Module) -> Path | None:
    """The recording's copy of the module's separate debug file, if it had one."""
    copy = _load(folder).modules.get(_key(module))
    return None if copy is None else _stored_file(folder, copy)


def _key(module: Module) -> str:
    """Tells apart two builds that were loaded from one path, and survives a move of the folder."""
    return f"{module.path}:{module.copy.name}"


def _stored_file(folder: Path, copy: str) -> Path | None:
    """Recordings get passed around, so one must not be able to name a file outside itself."""
    path = folder / "sources" / copy
    if "\0" in copy or not os.access(path, os.R_OK) or not path.is_file():
        return None
    return path if path.resolve().is_relative_to(folder.resolve()) else None


def _save_module(store: Path, index: _Index, module: Module) -> None:
    from backslice.recording.debug_info import find_debug_info, source_files

    original = Path(module.path)
    index.modules[_key(module)] = None
    dwarf = find_debug_info(module.copy, original)
    if dwarf is None:
        return
    if dwarf != module.copy:
        index.modules[_key(module)] = _store(store, dwarf)
    built = original.stat().st_mtime_ns if os.access(original, os.F_OK) else None
    known = {source.path for source in index.sources}
    room = LARGEST_TOTAL - sum(source.size for source in index.sources)
    for name in source_files(dwarf):
        path = os.path.normpath(name)
        if path in known or is_system_source(path):
            continue
        known.add(path)
        file = _locate(name, original)
        if file is None or (status := file.stat()).st_size > min(LARGEST_SOURCE, room):
            continue
        room -= status.st_size
        newer = built is not None and status.st_mtime_ns > built
        copy = _store(store, file)
        index.sources.append(SavedSource(path, str(file.resolve()), copy, status.st_size, newer))


def _locate(name: str, binary: Path) -> Path | None:
    """A path is relative after `-ffile-prefix-map`: look for it from the binary upward."""
    candidates = [Path(name)] if name.startswith("/") else [up / name for up in binary.parents]
    return next((file for file in candidates if os.access(file, os.R_OK) and file.is_file()), None)


def _store(store: Path, file: Path) -> str:
    with file.open("rb") as contents:
        copy = Path(hashlib.file_digest(contents, "sha256").hexdigest()[:16], file.name)
    (store / copy.parent).mkdir(exist_ok=True)
    shutil.copyfile(file, store / copy)
    return str(copy)


def _load(folder: Path) -> _Index:
    file = folder / "sources" / "index.json"
    try:
        status = file.stat()
        return _parse(file, (status.st_ino, status.st_mtime_ns, status.st_size))
    except FileNotFoundError:
        return _Index(INDEX_VERSION)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise RecordingError(
            f"The recording {folder} is damaged (sources/index.json: {error}): record it again."
        ) from error


@lru_cache(maxsize=8)
def _parse(file: Path, _stamp: tuple[int, ...]) -> _Index:
    document = json.loads(file.read_bytes())
    if msgspec.convert(document, _Version).version > INDEX_VERSION:
        raise RecordingError(f"{file} was written by a newer Backslice: upgrade Backslice.")
    return msgspec.convert(document, _Index)
