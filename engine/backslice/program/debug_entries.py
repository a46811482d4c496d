"""Reads the entries of one DWARF unit (versions 2 to 5).

The detectors look at every function of each unit that runs. pyelftools would take far longer over
that than the check itself, so this decodes only the entries that are asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_TAG, DW_FORM_raw2name

from backslice.format.elf import c_string, open_elf, section_data
from backslice.model import Range

_TAGS = {code: name.removeprefix("DW_TAG_") for name, code in ENUM_DW_TAG.items()}
_ATTRIBUTES = {code: name.removeprefix("DW_AT_") for name, code in ENUM_DW_AT.items()}
_FORMS = {code: name.removeprefix("DW_FORM_") for code, name in DW_FORM_raw2name.items()}

_SIZES = {
    **dict.fromkeys(("flag_present", "implicit_const"), 0),
    **dict.fromkeys(("data1", "ref1", "flag", "strx1", "addrx1"), 1),
    **dict.fromkeys(("data2", "ref2", "strx2", "addrx2"), 2),
    **dict.fromkeys(("strx3", "addrx3"), 3),
    **dict.fromkeys(("data4", "ref4", "strx4", "addrx4", "ref_sup4"), 4),
    **dict.fromkeys(("strp", "line_strp", "sec_offset", "ref_addr", "strp_sup"), 4),
    **dict.fromkeys(("GNU_ref_alt", "GNU_strp_alt"), 4),
    **dict.fromkeys(("addr", "data8", "ref8", "ref_sig8", "ref_sup8"), 8),
    "data16": 16,
}
_BLOCK_LENGTHS = {"block1": 1, "block2": 2, "block4": 4, "block": 0, "exprloc": 0}
_LOCAL_REFERENCES = {"ref1", "ref2", "ref4", "ref8", "ref_udata"}
_SECTIONS = ("info", "abbrev", "str", "line_str", "str_offsets", "addr", "ranges", "rnglists")
_LONG_FORMAT = 0xFFFFFFFF


@dataclass(frozen=True, slots=True)
class _Abbreviation:
    tag: str
    has_children: bool
    fields: tuple[tuple[str, str, int], ...]
    """The attribute, its form, and its value if that is implicit."""
    size: int | None
    """None if it differs between entries."""


@dataclass(slots=True)
class Entry:
    unit: "Unit"
    tag: str
    has_children: bool
    attributes: dict[str, tuple[str, Any]]
    """The form and the raw value of each."""
    end: int

    def number(self, name: str) -> int | None:
        """None also if it is not a constant."""
        form, value = self.attributes.get(name, ("", None))
        return value if "data" in form or form == "implicit_const" else None

    def expression(self, name: str) -> bytes:
        form, value = self.attributes.get(name, ("", None))
        return value if form in _BLOCK_LENGTHS else b""

    def text(self, name: str) -> str:
        form, value = self.attributes.get(name, ("", None))
        if form.startswith("strx"):
            form, value = "strp", self.unit.indexed("str_offsets", value, 4)
        if form in ("strp", "line_strp"):
            return c_string(self.unit.sections[form[:-1]], value)
        return value if form == "string" else ""

    def target(self, name: str) -> "Entry | None":
        """The entry that an attribute refers to, unless that lies in another file."""
        form, value = self.attributes.get(name, ("", None))
        if form == "ref_addr":  # as after link-time optimisation
            return unit_around(self.unit.path, value).entry_at(value)
        return self.unit.entry_at(self.unit.start + value) if form in _LOCAL_REFERENCES else None

    def address(self, name: str) -> int | None:
        form, value = self.attributes.get(name, ("", None))
        if form.startswith("addrx"):
            return self.unit.indexed("addr", value, 8)
        return value if form == "addr" else None

    def code(self) -> list[Range]:
        """In the compiler's order, which starts with a function's entry."""
        if "ranges" in self.attributes:
            return [
                each for each in self.unit.ranges(*self.attributes["ranges"]) if each[0] < each[1]
            ]
        low = self.address("low_pc")
        if low is None:
            return []
        return [Range(low, self.address("high_pc") or low + (self.number("high_pc") or 0))]

    def children(self) -> Iterator["Entry"]:
        """Up to the first that has children of its own."""
        entry = self.unit.entry_at(self.end) if self.has_children else None
        while entry:
            yield entry
            entry = None if entry.has_children else self.unit.entry_at(entry.end)


class Unit:
    def __init__(self, path: Path, start: int) -> None:
        self.path, self.start = path, start
        self.sections = _sections(path)
        self._data = data = self.sections["info"]
        self.end = start + 4 + _fixed(data, start, 4)
        self._version = _fixed(data, start + 4, 2)
        is_new = self._version >= 5
        self.top: Entry | None = None
        """None for a kind of unit that cannot be read."""
        if _fixed(data, start, 4) != _LONG_FORMAT and (not is_new or data[start + 6] in (1, 3)):
            table = _fixed(data, start + (8 if is_new else 6), 4)
            self._abbreviations = _abbreviations(self.sections["abbrev"], table)
            self.top = self.entry_at(start + (12 if is_new else 11))

    def entry_at(self, offset: int) -> Entry | None:
        """None for the mark that ends a list of children."""
        code, offset = unsigned(self._data, offset)
        return self._decode(self._abbreviations[code], offset) if code else None

    def walk(self, tags: frozenset[str]) -> Iterator[tuple[int, Entry]]:
        """The entries that have these tags, each with its depth."""
        data, depth = self._data, 0
        offset = self.top.end if self.top and self.top.has_children else self.end
        while offset < self.end:
            code, offset = unsigned(data, offset)
            if not code:
                depth -= 1
                continue
            abbreviation = self._abbreviations[code]
            if abbreviation.size is None or abbreviation.tag in tags:
                entry = self._decode(abbreviation, offset)
                offset = entry.end
                if entry.tag in tags:
                    yield depth, entry
            else:
                offset += abbreviation.size
            depth += abbreviation.has_children

    def indexed(self, section: str, index: int, size: int) -> int:
        return _fixed(self.sections[section], self._base(section) + size * index, size)

    def ranges(self, form: str, offset: int) -> Iterator[Range]:
        base = (self.top and self.top.address("low_pc")) or 0
        if self._version < 5:
            return self._old_ranges(offset, base)
        if form == "rnglistx":
            offset = self._base("rnglists") + self.indexed("rnglists", offset, 4)
        return self._listed_ranges(offset, base)

    def _base(self, section: str) -> int:
        assert self.top
        return int(self.top.attributes.get(f"{section}_base", ("", 0))[1])

    def _old_ranges(self, offset: int, base: int) -> Iterator[Range]:
        data = self.sections["ranges"]
        for at in range(offset, len(data), 16):
            start, end = _fixed(data, at, 8), _fixed(data, at + 8, 8)
            if start == end == 0:
                return
            if start == 2**64 - 1:
                base = end
            else:
                yield Range(base + start, base + end)

    def _listed_ranges(self, offset: int, base: int) -> Iterator[Range]:
        """Each kind of entry has an address (a), its index (i), a length (l) or an offset (o)."""
        data = self.sections["rnglists"]
        while shape := ("", "i", "ii", "il", "oo", "a", "aa", "al")[data[offset]]:
            offset += 1
            values: list[int] = []
            for part in shape:
                value, offset = (
                    (_fixed(data, offset, 8), offset + 8) if part == "a" else unsigned(data, offset)
                )
                if part == "i":
                    value = self.indexed("addr", value, 8)
                values.append(value + (base if part == "o" else values[0] if part == "l" else 0))
            if len(values) == 1:
                base = values[0]
            else:
                yield Range(*values)

    def _decode(self, abbreviation: _Abbreviation, offset: int) -> Entry:
        data = self._data
        attributes: dict[str, tuple[str, Any]] = {}
        value: int | bytes | str
        for name, form, implicit in abbreviation.fields:
            if (size := _SIZES.get(form)) is not None:
                value = int.from_bytes(data[offset : offset + size], "little") if size else implicit
                offset += size
            elif (size := _BLOCK_LENGTHS.get(form)) is not None:
                length, offset = (
                    (_fixed(data, offset, size), offset + size) if size else unsigned(data, offset)
                )
                value, offset = data[offset : offset + length], offset + length
            elif form == "string":
                value, offset = c_string(data, offset), data.index(0, offset) + 1
            else:
                value, offset = (signed if form == "sdata" else unsigned)(data, offset)
            attributes[name] = form, value
        return Entry(self, abbreviation.tag, abbreviation.has_children, attributes, offset)


@lru_cache(maxsize=64)
def unit_at(path: Path, start: int) -> Unit:
    return Unit(path, start)


def unit_around(path: Path, offset: int) -> Unit:
    data, start = _sections(path)["info"], 0
    while (end := start + 4 + _fixed(data, start, 4)) <= offset:
        start = end
    return unit_at(path, start)


@lru_cache(maxsize=8)
def _sections(path: Path) -> dict[str, bytes]:
    with open_elf(path) as elf:
        return {name: section_data(elf, f".debug_{name}") for name in _SECTIONS}


def _abbreviations(data: bytes, offset: int) -> dict[int, _Abbreviation]:
    table: dict[int, _Abbreviation] = {}
    while data[offset]:
        code, offset = unsigned(data, offset)
        tag, offset = unsigned(data, offset)
        has_children, offset = bool(data[offset]), offset + 1
        fields = []
        while data[offset]:
            attribute, offset = unsigned(data, offset)
            number, offset = unsigned(data, offset)
            form = _FORMS.get(number, "udata")
            implicit, offset = signed(data, offset) if form == "implicit_const" else (1, offset)
            fields.append((_ATTRIBUTES.get(attribute, ""), form, implicit))
        offset += 2
        sizes = [_SIZES.get(form, -1) for _, form, _ in fields]
        size = None if -1 in sizes else sum(sizes)
        table[code] = _Abbreviation(_TAGS.get(tag, ""), has_children, tuple(fields), size)
    return table


def _fixed(data: bytes, offset: int, size: int) -> int:
    return int.from_bytes(data[offset : offset + size], "little")


def unsigned(data: bytes, offset: int) -> tuple[int, int]:
    """A LEB128 number, and where it ends."""
    value = shift = 0
    while (byte := data[offset]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift, offset = shift + 7, offset + 1
    return value | byte << shift, offset + 1


def signed(data: bytes, offset: int) -> tuple[int, int]:
    value, end = unsigned(data, offset)
    return value - (data[end - 1] >> 6 << 7 * (end - offset)), end
