"""The enums and structs of the tool's headers, so that the wire formats are defined only there."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

_NATIVE = Path(__file__).resolve().parent.parent / "native"
_ENUM = re.compile(r"\benum\b[^{;]*\{(.*?)\}", re.DOTALL)
_STRUCT = re.compile(r"typedef struct \{((?:\s*ULong \w+(?:\[\d+\])?;)+)\s*\} (\w+);")


class Layout:
    """A struct of 64-bit words."""

    def __init__(self, declaration: str) -> None:
        self._first: dict[str, int] = {}
        words = 0
        for name, length in re.findall(r"ULong (\w+)(?:\[(\d+)\])?;", declaration):
            self._first[name] = words
            words += int(length or 1)
        self._words = words
        self._struct = struct.Struct(f"<{words}Q")
        self.size = self._struct.size

    def offset(self, field: str) -> int:
        return 8 * self._first[field]

    def pack(self, **fields: int | Sequence[int]) -> bytes:
        """Fields that are left out are 0."""
        words = [0] * self._words
        for name, value in fields.items():
            values = [value] if isinstance(value, int) else value
            words[self._first[name] : self._first[name] + len(values)] = values
        return self._struct.pack(*words)

    def words(self, data: bytes, offset: int = 0) -> tuple[int, ...]:
        """Every word, in the order of the declaration."""
        return self._struct.unpack_from(data, offset)

    def unpack(self, data: bytes, offset: int = 0) -> dict[str, int]:
        """Each field by name; of an array, the first element."""
        words = self.words(data, offset)
        return {name: words[index] for name, index in self._first.items()}

    def array(self, data: bytes, field: str, length: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{length}Q", data, self.offset(field))


class Headers:
    """What some C headers declare. Enumerators must have numbers as their values."""

    def __init__(self, *names: str) -> None:
        text = "".join((_NATIVE / name).read_text() for name in names)
        text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
        self._constants = {
            name: int(value, 0)
            for body in _ENUM.findall(text)
            for name, value in re.findall(r"(\w+) = (\d+|0x[\da-f]+)\b", body)
        }
        self._structs = {name: Layout(body) for body, name in _STRUCT.findall(text)}

    def __getattr__(self, name: str) -> int:
        try:
            value = self._constants[name]
        except KeyError:
            raise AttributeError(name) from None
        setattr(self, name, value)
        return value

    def __getitem__(self, name: str) -> Layout:
        return self._structs[name]


C = Headers("format.h", "protocol.h")
"""`C.EVENT_MAP` is an enumerator, and `C["Mapping"]` a struct."""
