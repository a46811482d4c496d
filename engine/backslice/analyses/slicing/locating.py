"""Where a variable that has no address is kept."""

import re
from dataclasses import dataclass

from backslice.analyses.slicing.answers import Storage
from backslice.symbols.descriptions import Frame, FrameKind, Value
from backslice.symbols.symbols import Symbols

_RANGE = re.compile(r"Range (0x[0-9a-f]+)-(0x[0-9a-f]+):")
_REGISTER = re.compile(r"\$(r[a-z0-9]+|[xy]mm\d+|st\d)\b")
_IN_FRAME = re.compile(r"DW_OP_fbreg (-?\d+)\s+\d+: DW_OP_deref(?:_size (\d+))?")


@dataclass(frozen=True)
class Home:
    storage: tuple[Storage, ...]
    """Empty if the compiler worked the value out."""
    at_entry: bool = False
    """The value is gone, but it is what `storage` held when the function was called."""
    derived: bool = False
    """The value is not in `storage` as it is, but follows from it."""


def home_of(symbols: Symbols, name: str, value: Value, frame: Frame) -> Home:
    text = symbols.location(name, frame)
    _, *ranges = _RANGE.split(text)
    if ranges:
        pc = frame.pc - _is_caller(symbols, frame)
        found = zip(ranges[::3], ranges[1::3], ranges[2::3], strict=True)
        text = next((said for low, high, said in found if int(low, 0) <= pc < int(high, 0)), "")
    names = [each for each in dict.fromkeys(_REGISTER.findall(text)) if each != "rsp"]
    plain = len(names) == 1 and "DW_OP_breg" not in text and "piece" not in text
    size = value.size if plain or value.size < 8 else 8
    storage = [Storage.register(each, size) for each in names]
    for offset, length in _IN_FRAME.findall(text) if frame.cfa else ():
        storage.append(Storage.memory((frame.cfa or 0) + int(offset), int(length or 8)))
    return Home(tuple(storage), "entry_value" in text, "DW_OP_breg" in text)


def _is_caller(symbols: Symbols, frame: Frame) -> bool:
    inner = symbols.stack(frame.thread, 0, frame.level) if frame.level else []
    return any(each.kind is not FrameKind.INLINED for each in inner)
