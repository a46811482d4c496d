"""A value of the program at one moment."""

import operator
import re
import struct
from collections.abc import Callable, Iterator
from itertools import count
from typing import TYPE_CHECKING, Any, Self

from backslice.model import Range
from backslice.script.errors import ScriptError, UnavailableValue, UnknownVariable
from backslice.script.reader import unknown_name, unknown_variable
from backslice.symbols.descriptions import Bytecode
from backslice.symbols.descriptions import Value as Record
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import MAX_CHILDREN

if TYPE_CHECKING:
    from backslice.script.snapshot import Snapshot

WORD = Bytecode(b"", "long", "signed", 8)
ADDRESS = Bytecode(b"", "void *", "pointer", 8)

MAX_STRING = 1 << 20
MAX_PARTS = 100_000
_MAX_DEPTH = 32
_NEVER = 1 << 62
_INDEX_PATIENCE = 4
"""An index often differs from one snapshot to the next, and is then not worth a scan."""

_SIMPLE = re.compile(r"\w+(?:\.\w+|\[-?\d+\])*")
_STD_STRING = re.compile(r"(const )?std::(__cxx11::)?(string|basic_string<char,.*>)( const)?( &+)?")


def _as_float(bits: int, size: int) -> float:
    return float(struct.unpack("<f" if size == 4 else "<d", bits.to_bytes(size, "little"))[0])


def _is_map(type_name: str) -> bool:
    return type_name.partition("<")[0].endswith("map")


def _arithmetic(
    function: Callable[[Any, Any], Any],
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def forward(self: "Value", other: Any) -> Any:
        return function(self._scalar(), other._scalar() if isinstance(other, Value) else other)

    def reflected(self: "Value", other: Any) -> Any:
        return function(other, self._scalar())

    return forward, reflected


class Value:
    """In comparisons and arithmetic, and as a key, it stands for its number."""

    __slots__ = (
        "_address",
        "_code",
        "_expression",
        "_frame",
        "_number",
        "_patience",
        "_record",
        "_snapshot",
    )

    def __init__(
        self, snapshot: "Snapshot", expression: str | None, frame: int = 0, patience: int = 0
    ) -> None:
        """Not for scripts: values come from snapshots. An unknown name raises at once."""
        self._snapshot, self._expression, self._frame = snapshot, expression, frame
        self._patience = patience
        self._number: int | None = None
        self._address: int | None = None
        self._record: Record | None = None
        self._code: Bytecode | None = None
        if expression is None:
            return
        address = None if frame or patience == _NEVER else snapshot._variables_address()
        if address is None:
            self._evaluated()
            return
        try:
            self._code = snapshot._batch.reader.compile(expression, address)
        except EvaluationError as error:
            raise self._explained(error) from None

    @classmethod
    def _known(
        cls, snapshot: "Snapshot", kind: Bytecode, word: int, address: int | None = None
    ) -> Self:
        made = cls(snapshot, None, patience=_NEVER)
        made._code, made._number, made._address = kind, kind.number(word), address
        made._expression = (
            f"({kind.type}) {word:#x}" if address is None else f"*({kind.type} *) {address:#x}"
        )
        return made

    @classmethod
    def _recorded(cls, snapshot: "Snapshot", record: Record, frame: int = 0) -> Self:
        made = cls(snapshot, None, frame, _NEVER)
        made._record, made._expression = record, record.expression
        return made

    @property
    def type(self) -> str:
        return self._code.type if self._code else self._evaluated().type

    @property
    def is_available(self) -> bool:
        """False if it is optimised out, or its memory cannot be read."""
        try:
            return self._native() is not None or self._evaluated().available
        except UnavailableValue:
            return False

    def __getitem__(self, x: "str | int | Value") -> "Value":
        """A field, also through a pointer, or an element."""
        if isinstance(x, str):
            if self._expression is None or not x.isidentifier():
                return self._part(x)
            try:
                return Value(self._snapshot, f"{self._operand()}.{x}", self._frame, self._patience)
            except UnknownVariable:
                if self._code is None and _is_map(self.type):
                    return self._part(x)
                raise
        index = operator.index(x)
        if self._code is None and not self._evaluated().is_pointer:
            return self._element(index)
        patience = max(self._patience, _INDEX_PATIENCE)
        return Value(self._snapshot, f"{self._operand()}[{index}]", self._frame, patience)

    def deref(self) -> "Value":
        return self._derived("*{}")

    def addrof(self) -> "Value":
        if self._address is not None and self._code:
            pointer = Bytecode(b"", f"{self.type}*", "pointer", 8)
            return Value._known(self._snapshot, pointer, self._address)
        return self._derived("&{}")

    def string(self) -> str:
        """The text of a `char *`, a `char` array or a `std::string`."""
        snapshot = self._snapshot
        if (text := self._native_text()) is not None:
            return text.decode(errors="backslashreplace")
        if _STD_STRING.fullmatch(self.type):
            size = min(int(self["_M_string_length"]), MAX_STRING)
            data = snapshot.read_memory(self["_M_dataplus"]["_M_p"], size)
            return data.decode(errors="backslashreplace")
        if self._native() is not None or self._available().is_pointer:
            start, limit = int(self), MAX_STRING
        else:
            start, end = self._span()
            limit = min(end - start, MAX_STRING)
        data = b""
        while b"\0" not in data and len(data) < limit:
            size = min(limit - len(data), max(256, len(data)))
            more = snapshot._read_prefix(start + len(data), size, snapshot._variables_clock())
            if not more:
                raise UnavailableValue(f"Cannot access memory at address {start + len(data):#x}.")
            data += more
        return data.partition(b"\0")[0].decode(errors="backslashreplace")

    def to_python(self) -> Any:
        """A number, bool, list or dict; for a `std::string`, its text. Pointers are numbers."""
        return self._converted(count(), 0)

    def __int__(self) -> int:
        return int(self._scalar())

    def __index__(self) -> int:
        return operator.index(self._scalar())  # type: ignore[arg-type]

    def __float__(self) -> float:
        return float(self._scalar())

    def __bool__(self) -> bool:
        return bool(self._scalar())

    def __bytes__(self) -> bytes:
        start, end = self._span()
        return self._snapshot._read_prefix(start, end - start, self._snapshot._variables_clock())

    def __len__(self) -> int:
        length = self._available().indexed
        if length is None:
            raise TypeError(f"A value of type `{self.type}` has no length.")
        return length

    def __iter__(self) -> Iterator["Value"]:
        """The elements of an array or a container, or the fields of a structure."""
        if self._available().truth is not None:
            raise TypeError(f"A value of type `{self.type}` has no elements.")
        return (Value._recorded(self._snapshot, part, self._frame) for part in self._parts())

    def __str__(self) -> str:
        code, number = self._code, self._native()
        if number is not None and code and code.kind != "string":
            digits = 9 if code.size == 4 else 17
            return f"{self._scalar():.{digits}g}" if code.kind == "float" else code.show(number)
        return self._evaluated().text

    def __repr__(self) -> str:
        try:
            return f"({self.type}) {self}"
        except ScriptError as error:
            return f"<{self._expression}: {error}>"

    def __format__(self, specification: str) -> str:
        as_number = specification[-1:] in tuple("bdeEfFgGnoxX%,_")
        return format(self._scalar() if as_number else str(self), specification)

    def __eq__(self, other: object) -> bool:
        """A string is compared with an enumerator's name, or else with the text."""
        if isinstance(other, str):
            is_integer = self._code.kind != "string" if self._code else self._is_integer()
            return (str(self) if is_integer else self.string()) == other
        if isinstance(other, Value):
            other = other.to_python()
        return other is not None and bool(self.to_python() == other)

    def __hash__(self) -> int:
        return hash(self._scalar())

    def __neg__(self) -> int | float:
        return -self._scalar()

    def __abs__(self) -> int | float:
        return abs(self._scalar())

    __lt__ = _arithmetic(operator.lt)[0]
    __le__ = _arithmetic(operator.le)[0]
    __gt__ = _arithmetic(operator.gt)[0]
    __ge__ = _arithmetic(operator.ge)[0]
    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __and__, __rand__ = _arithmetic(operator.and_)
    __or__, __ror__ = _arithmetic(operator.or_)
    __xor__, __rxor__ = _arithmetic(operator.xor)
    __lshift__, __rlshift__ = _arithmetic(operator.lshift)
    __rshift__, __rrshift__ = _arithmetic(operator.rshift)

    def _native(self) -> int | None:
        """The number, if the tool could compute it."""
        if self._number is None and self._code and self._record is None:
            word = self._snapshot._batch.collected(self._snapshot, self._code.code, self._patience)
            self._number = None if word is None else self._code.number(word)
        return self._number

    def _native_text(self) -> bytes | None:
        """A short string, if the tool could read it."""
        snapshot, code = self._snapshot, self._code
        if self._patience == _NEVER or self._record:
            return None
        if code:
            is_text = code.kind == "string"
            return snapshot._batch.text(snapshot, code.code, self._patience) if is_text else None
        try:
            first, size = (self._derived(form) for form in ("&{}[0]", "sizeof({})"))
        except ScriptError:
            return None
        text = first._native_text() if first._code else None
        return text if text is not None and len(text) < (size._native() or 0) else None

    def _derived(self, form: str) -> "Value":
        return Value(self._snapshot, form.format(self._operand()), self._frame, self._patience)

    def _evaluated(self) -> Record:
        if self._record is None:
            assert self._expression is not None
            snapshot, reader = self._snapshot, self._snapshot._reader
            with reader.working():
                frame = reader.frame(snapshot._variables_clock(), snapshot.thread, self._frame)
                try:
                    self._record = reader.symbols.evaluate(self._expression, frame)
                except EvaluationError as error:
                    raise self._explained(error) from None
        return self._record

    def _available(self) -> Record:
        record = self._evaluated()
        if not record.available:
            remedy = " Build with -O0." if "optimized" in record.text else ""
            raise UnavailableValue(f"`{self._name()}` has no value here: {record.text}.{remedy}")
        return record

    def _is_integer(self) -> bool:
        return self._available().number is not None and not self._available().is_pointer

    def _scalar(self) -> int | float:
        number = self._native()
        if number is not None:
            assert self._code is not None
            return _as_float(number, self._code.size) if self._code.kind == "float" else number
        record = self._available()
        if record.number is not None:
            return record.number
        if record.truth is None or record.is_pointer:
            raise TypeError(f"`{self._name()}` is of type `{record.type}`, which is no number.")
        real = float(re.sub(r"\(.*", "", record.text))  # gdb shows a NaN's bits in brackets
        return float(struct.unpack("f", struct.pack("f", real))[0]) if record.size == 4 else real

    def _span(self) -> Range:
        if self._address is not None and self._code:
            return Range(self._address, self._address + self._code.size)
        record = self._evaluated()
        if record.address is None:
            raise UnavailableValue(
                f"`{self._name()}` is not in memory: it is computed, or is kept in a register."
            )
        return Range(record.address, record.address + record.size)

    def _parts(self, start: int = 0, most: int = MAX_PARTS) -> Iterator[Record]:
        record, reader = self._available(), self._snapshot._reader
        for first in range(start, start + most, MAX_CHILDREN):
            with reader.working():
                reader.go(record.origin.clock)
                page = reader.symbols.children(record, first, min(most, MAX_CHILDREN))
            yield from page
            if len(page) < MAX_CHILDREN:
                return
        raise ScriptError(f"`{self._name()}` has too many elements: the limit is {MAX_PARTS:,}.")

    def _part(self, name: str) -> "Value":
        parts = {part.name: part for part in self._parts()}
        found = parts.get(name) or parts.get(f'["{name}"]')
        if found is None:
            raise unknown_variable(f"`{self._name()}` has no field `{name}`.", name, parts)
        return Value._recorded(self._snapshot, found, self._frame)

    def _element(self, index: int) -> "Value":
        record = self._available()
        if record.type.endswith(("[]", "[0]")):  # a flexible member
            return Value(self._snapshot, f"{self._operand()}[{index}]", self._frame, _NEVER)
        if record.indexed is None or _is_map(record.type):
            return self._part(f"[{index}]")
        if not 0 <= index < record.indexed:
            raise IndexError(
                f"`{self._name()}` has {record.indexed} elements, and none at {index}."
            )
        return Value._recorded(self._snapshot, next(self._parts(index, 1)), self._frame)

    def _converted(self, counter: Iterator[int], depth: int) -> Any:
        if self._native() is not None or self._available().truth is not None:
            return bool(self) if self.type in ("bool", "_Bool") else self._scalar()
        if _STD_STRING.fullmatch(self.type):
            return self.string()
        if depth > _MAX_DEPTH:
            raise ScriptError(f"`{self._name()}` nests deeper than {_MAX_DEPTH} levels.")
        converted = {}
        for part in self._parts():
            if next(counter) >= MAX_PARTS:
                raise ScriptError(f"A value of over {MAX_PARTS:,} parts cannot be converted whole.")
            value = Value._recorded(self._snapshot, part, self._frame)
            converted[part.name] = value._converted(counter, depth + 1)
        is_list = self._available().indexed is not None and not _is_map(self.type)
        return list(converted.values()) if is_list else converted

    def _name(self) -> str:
        return self._expression or (self._record.name if self._record else "")

    def _operand(self) -> str:
        if self._expression is None:
            raise UnavailableValue(f"`{self._name()}` is not in memory.")
        return self._expression if _SIMPLE.fullmatch(self._expression) else f"({self._expression})"

    def _explained(self, error: EvaluationError) -> ScriptError:
        name, is_field = unknown_name(error) or (None, False)
        if name is None:
            kind = UnavailableValue if "Cannot access memory" in str(error) else ScriptError
            return kind(f"`{self._expression}`: {error}")
        if not is_field:
            known = self._snapshot._names_in_scope(self._frame)
            frame = self._frame - self._snapshot._hidden_frames()
            where = f"frame {frame}" if frame else f"`{self._snapshot.function}`"
            return unknown_variable(f"No variable `{name}` is in scope in {where}.", name, known)
        owner = re.sub(rf"(\.|->)\s*{name}\b.*", "", self._expression or "")
        known = self._snapshot._fields_of(owner, self._frame)
        return unknown_variable(f"`{owner}` has no field `{name}`.", name, known)
