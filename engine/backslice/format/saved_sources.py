"""The project's source files and separate debug files, as saved in a recording's `sources/`.

`sources/index.json` lists them. Each copy is `sources/<hash of its contents>/<its own name>`.
"""

import hashlib
import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import lru_cache
from pathlib import Path

import msgspec

from backslice.errors import RecordingError
from backslice.format.relocation import find_move, is_readable
from backslice.model import Module

INDEX_VERSION = 1
# Beyond these sizes the editor shows the file on disk, as it does for a system header.
LARGEST_SOURCE = 16 << 20
LARGEST_TOTAL = 256 << 20
PACKAGE = ".dwp"
_LONGEST_REASON = 200

_SYSTEM_MODULE = re.compile(
    r"^(/usr)?/(lib|lib64|libexec)/"
    r"|/(ld-linux[^/]*|linux-vdso|vgpreload_[^/]*"
    r"|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+(abi)?))\.so[.\d]*$"
)
_SYSTEM_SOURCE = re.compile(
    r"^/(usr/(include|lib|lib64|local/include)|lib|dev|proc|sys)/"
    r"|/include/c\+\+/|/lib/(gcc|clang)/|/sysroot/usr/include/"
    r"|/libstdc\+\+-v3/"  # A static C++ library names the tree that it was built in.
)


class SavedSource(msgspec.Struct, frozen=True):
    path: str
    """As the debug information names it, normalised."""
    real_path: str
    """Where it was found, with symbolic links resolved: gdb and editors may name it so."""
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
    split: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    """For a module built with `-gsplit-dwarf`, the copy of each `.dwo` file or of its package."""
    moved: dict[str, str] = msgspec.field(default_factory=dict)
    """The folders in which source files were at the build, each with the one that they were in."""
    lost: str | None = None
    """A source file that was not found."""
    unreadable: dict[str, str] = msgspec.field(default_factory=dict)
    """The modules whose debug information could not be read, each with the reason."""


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
    index = deepcopy(old)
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


def saved_split_files(folder: Path, module: Module) -> dict[str, Path]:
    """The copies of the module's `.dwo` files by the names that it has for them, or its PACKAGE."""
    copies = _load(folder).split.get(_key(module), {})
    return {name: file for name, copy in copies.items() if (file := _stored_file(folder, copy))}


def check_copies(folder: Path) -> None:
    """Refuses a copy that is not what was saved, since lines would be shown and altered by it."""
    index = _load(folder)
    copies = [source.copy for source in index.sources]
    copies += filter(None, index.modules.values())
    copies += (copy for split in index.split.values() for copy in split.values())
    for copy in copies:
        if (file := _stored_file(folder, copy)) and _hash(file) != file.parent.name:
            raise RecordingError(
                f"The recording {folder} is damaged: sources/{copy} was cut short or changed. "
                "Put the original back there, or delete that copy to do without it."
            )


def has_own_code(folder: Path) -> bool:
    """Whether any module that is not the system's has debug information."""
    index = _load(folder)
    return bool(index.sources) or index.lost is not None


def source_warnings(folder: Path) -> list[str]:
    index = _load(folder)
    found = [
        f"The source files are no longer in {old}, so those in {new} are taken for them."
        for old, new in index.moved.items()
    ]
    found += (
        f"The debug information of {path} cannot be read ({reason}), so some of its source files "
        "are not saved with the recording."
        for path, reason in index.unreadable.items()
    )
    if index.lost is not None and not index.sources:
        found.append(
            f"No source file was found, such as {index.lost}, so none can be shown or altered. If "
            "they have moved, record again from a folder among them."
        )
    if edited := [source.path for source in index.sources if source.newer_than_binary]:
        others = f" (as were {len(edited) - 1} more source files)" if len(edited) > 1 else ""
        found.append(
            f"{edited[0]} was changed after the build{others}, so the lines shown may not be those "
            "that ran: rebuild, and record again."
        )
    return found


def _key(module: Module) -> str:
    """Tells apart two builds that were loaded from one path, and survives a move of the folder."""
    return f"{module.path}:{module.copy.name}"


def _stored_file(folder: Path, copy: str) -> Path | None:
    """Recordings get passed around, so one must not be able to name a file outside itself."""
    path = folder / "sources" / copy
    if not is_readable(path):
        return None
    return path if path.resolve().is_relative_to(folder.resolve()) else None


def _save_module(store: Path, index: _Index, module: Module) -> None:
    from backslice.format.debug_info import find_debug_info, source_files

    original = Path(module.path)
    index.modules[_key(module)] = None

    def report(error: Exception) -> None:
        index.unreadable.setdefault(module.path, repr(error)[:_LONGEST_REASON])

    dwarf = find_debug_info(module.copy, original, report)
    if dwarf is None:
        return
    if dwarf != module.copy:
        index.modules[_key(module)] = _store(store, dwarf)
    built = original.stat().st_mtime_ns if os.access(original, os.F_OK) else None
    known = {source.path for source in index.sources}
    room = LARGEST_TOTAL - sum(source.size for source in index.sources)
    for path, file in _locate_all(source_files(dwarf, report), original, index).items():
        if path in known or (status := file.stat()).st_size > min(LARGEST_SOURCE, room):
            continue
        room -= status.st_size
        newer = built is not None and status.st_mtime_ns > built
        copy = _store(store, file)
        index.sources.append(SavedSource(path, str(file.resolve()), copy, status.st_size, newer))
    if split := _split_files(dwarf, original, index.moved, report):
        index.split[_key(module)] = {name: _store(store, file) for name, file in split.items()}


def _split_files(
    dwarf: Path, binary: Path, moved: dict[str, str], report: Callable[[Exception], None]
) -> dict[str, Path]:
    from backslice.format.debug_info import split_units

    if is_readable(package := binary.with_name(binary.name + PACKAGE)):
        return {PACKAGE: package}
    units = split_units(dwarf, report)
    uses = Counter(name for _, name in units)  # A name that two folders use can stand for neither.
    found = {}
    for home, name in units:
        # After `-fdebug-prefix-map`, or a move, the build folder is not where the unit says.
        path = Path(home, name)
        followed = (
            Path(new, path.relative_to(old))
            for old, new in moved.items()
            if path.is_relative_to(old)
        )
        guesses = map(str, (path, *followed, name, path.name))
        if uses[name] == 1 and (
            file := next(filter(None, (_locate(each, binary) for each in guesses)), None)
        ):
            found[name] = file
    return found


def _locate_all(names: Sequence[str], binary: Path, index: _Index) -> dict[str, Path]:
    """The project's files by their normalised paths. Notes in `index` what has moved or is lost."""
    # A name in angle brackets, such as `<artificial>` after LTO, is no file's.
    own = (name for name in names if not is_system_source(name) and not name.endswith(">"))
    files = {os.path.normpath(name): _locate(name, binary) for name in own}
    missing = [Path(path) for path, file in files.items() if file is None]
    if move := find_move(missing, len(files), [binary.parent, *_working_folder()]):
        index.moved[str(move.old)] = str(move.new)
        files = {path: file or move.follow(Path(path)) for path, file in files.items()}
    index.lost = index.lost or next((path for path, file in files.items() if file is None), None)
    return {path: file for path, file in files.items() if file is not None}


def _working_folder() -> list[Path]:
    try:
        return [Path.cwd()]
    except FileNotFoundError:
        return []


def _locate(name: str, binary: Path) -> Path | None:
    """A path is relative after `-ffile-prefix-map`: look for it from the binary upward."""
    candidates = [Path(name)] if name.startswith("/") else [up / name for up in binary.parents]
    return next(filter(is_readable, candidates), None)


def _store(store: Path, file: Path) -> str:
    """Hashes the copy and not the original, which an editor may be saving just now."""
    draft = store / "copy.draft"
    try:
        shutil.copyfile(file, draft)
        copy = Path(_hash(draft), file.name)
        (store / copy.parent).mkdir(exist_ok=True)
        draft.replace(store / copy)
    finally:
        draft.unlink(missing_ok=True)
    return str(copy)


def _hash(file: Path) -> str:
    with file.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()[:16]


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
    index = msgspec.convert(document, _Index)
    names = [name for each in index.sources for name in (each.path, each.real_path, each.copy)]
    names += filter(None, index.modules.values())
    names += (name for copies in index.split.values() for pair in copies.items() for name in pair)
    if b"\0" in os.fsencode("".join(names)):
        raise ValueError("a path holds a NUL")
    return index
