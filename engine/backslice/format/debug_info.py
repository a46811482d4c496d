"""Finds a module's DWARF, and lists the source files that it names.

Only the headers of the line tables are read, and by hand: pyelftools takes tens of milliseconds
for each unit of a C++ program, and this runs whenever a recording starts.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from elftools.elf.elffile import ELFFile

from backslice.format.elf import build_id, c_string, has_dwarf, open_elf, read_dwarf, section_data

_SYSTEM_DEBUG_FOLDER = Path("/usr/lib/debug")

_CONTENT_PATH, _CONTENT_FOLDER = 1, 2
_FORM_STRING, _FORM_BLOCK, _FORM_STRP, _FORM_UDATA, _FORM_LINE_STRP = 0x08, 0x09, 0x0E, 0x0F, 0x1F
_FORM_SIZES = {0x0B: 1, 0x05: 2, 0x06: 4, 0x07: 8, 0x1E: 16}

Report = Callable[[Exception], None]
"""Is told why debug information cannot be read. pyelftools answers malformed input with exceptions
of any type. Such a program still runs, so it is recorded, with a warning."""


def _ignore(_error: Exception) -> None:
    pass


def find_debug_info(file: Path, original: Path, report: Report = _ignore) -> Path | None:
    """The file with the DWARF of `file`, a copy of `original`: itself or a separate debug file."""
    try:
        with open_elf(file) as elf:
            if has_dwarf(elf):
                return file
            return _debug_file_by_id(elf) or _debug_file_by_link(elf, original.resolve().parent)
    except Exception as error:
        report(error)
        return None


def source_files(file: Path, report: Report = _ignore) -> list[str]:
    """The paths in the line tables of `file`, each once, as the compiler wrote them."""
    paths: dict[bytes, None] = {}
    try:
        with open_elf(file) as elf:
            for path in _LineTables(elf).paths():
                paths[path] = None
    except Exception as error:
        report(error)
    return [os.fsdecode(path) for path in paths]


def split_units(file: Path, report: Report) -> list[tuple[str, str]]:
    """The build folder and the `.dwo` file of each unit that was built with `-gsplit-dwarf`."""
    try:
        with open_elf(file) as elf:
            if not elf.has_section(".debug_addr") or b".dwo\0" not in section_data(
                elf, ".debug_str"
            ):
                return []
            dwarf = read_dwarf(elf)
            return [
                (os.fsdecode(fields["DW_AT_comp_dir"].value), os.fsdecode(name.value))
                for fields in (unit.get_top_DIE().attributes for unit in dwarf.iter_CUs())
                if (name := fields.get("DW_AT_dwo_name") or fields.get("DW_AT_GNU_dwo_name"))
            ]
    except Exception as error:
        report(error)
        return []


def _debug_file_by_id(elf: ELFFile) -> Path | None:
    name = build_id(elf)
    path = _SYSTEM_DEBUG_FOLDER / ".build-id" / name[:2] / f"{name[2:]}.debug"
    return path if name and path.is_file() else None


def _debug_file_by_link(elf: ELFFile, home: Path) -> Path | None:
    link = section_data(elf, ".gnu_debuglink")
    name = PurePosixPath(c_string(link)).name
    checksum = int.from_bytes(link[-4:], "little")
    for folder in (home, home / ".debug", _SYSTEM_DEBUG_FOLDER / home.relative_to("/")):
        # The checksum keeps out the debug file of another build, whose lines would be wrong.
        if (folder / name).is_file() and _checksum(folder / name) == checksum:
            return folder / name
    return None


def _checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


class _Reader:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def number(self, size: int) -> int:
        self.position += size
        if self.position > len(self.data):
            raise ValueError("a line table ends early")
        return int.from_bytes(self.data[self.position - size : self.position], "little")

    def leb128(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.position]
            self.position += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
            shift += 7

    def string(self) -> bytes:
        start = self.position
        self.position = self.data.index(0, start) + 1
        return self.data[start : self.position - 1]

    def skip(self, size: int) -> None:
        self.position += size


class _LineTables:
    def __init__(self, elf: ELFFile) -> None:
        self._elf = elf
        self._reader = _Reader(section_data(elf, ".debug_line"))
        self._word = 4
        self._strings: dict[int, bytes] = {}
        self._build_folders: dict[int, bytes] | None = None

    def paths(self) -> Iterator[bytes]:
        reader = self._reader
        while (start := reader.position) < len(reader.data):
            length, self._word = reader.number(4), 4
            if length == 0xFFFFFFFF:
                length, self._word = reader.number(8), 8
            end = reader.position + length
            version = reader.number(2)
            reader.skip({2: 4, 3: 4, 4: 5, 5: 7}[version] + self._word)
            reader.skip(reader.number(1) - 1)  # The operand counts of the opcodes.
            yield from self._paths_since_dwarf5() if version == 5 else self._older_paths(start)
            reader.position = end

    def _paths_since_dwarf5(self) -> Iterator[bytes]:
        home, *others = (name for name, _ in self._entries())
        folders = [home, *(_join(home, name) for name in others)]
        for name, folder in self._entries():
            yield _join(folders[folder], name)

    def _older_paths(self, table: int) -> Iterator[bytes]:
        reader = self._reader
        home = self._build_folder(table)
        folders = [home, *(_join(home, name) for name in iter(reader.string, b""))]
        for name in iter(reader.string, b""):
            folder, _time, _size = reader.leb128(), reader.leb128(), reader.leb128()
            yield _join(folders[folder], name)

    def _entries(self) -> Iterator[tuple[bytes, int]]:
        """Each folder's or file's name, and the number of the folder that it is in."""
        reader = self._reader
        layout = [(reader.leb128(), reader.leb128()) for _ in range(reader.number(1))]
        for _ in range(reader.leb128()):
            fields = {content: self._field(form) for content, form in layout}
            name, folder = fields[_CONTENT_PATH], fields.get(_CONTENT_FOLDER, 0)
            if isinstance(name, bytes) and isinstance(folder, int):
                yield name, folder

    def _field(self, form: int) -> bytes | int:
        reader = self._reader
        if form in (_FORM_LINE_STRP, _FORM_STRP):
            if form not in self._strings:
                name = ".debug_str" if form == _FORM_STRP else ".debug_line_str"
                self._strings[form] = section_data(self._elf, name)
            return _Reader(self._strings[form], reader.number(self._word)).string()
        if form == _FORM_STRING:
            return reader.string()
        if form == _FORM_UDATA:
            return reader.leb128()
        return reader.number(reader.leb128() if form == _FORM_BLOCK else _FORM_SIZES[form])

    def _build_folder(self, table: int) -> bytes:
        """Before DWARF 5, only a table's unit says where the compiler ran."""
        if self._build_folders is None:
            self._build_folders = {}
            dwarf = read_dwarf(self._elf)
            for unit in dwarf.iter_CUs():
                fields = unit.get_top_DIE().attributes
                if "DW_AT_stmt_list" in fields and "DW_AT_comp_dir" in fields:
                    offset = fields["DW_AT_stmt_list"].value
                    self._build_folders[offset] = fields["DW_AT_comp_dir"].value
        return self._build_folders.get(table, b"")


def _join(folder: bytes, name: bytes) -> bytes:
    return name if name.startswith(b"/") or not folder else folder + b"/" + name
