"""Agent expressions, which the tool runs: from gdb's listing of one, or put together by hand."""

import re
import struct
from collections.abc import Collection, Sequence

from backslice.model import REGISTER_NAMES

# Opcode and operand size of all that the tool runs, from the appendix of gdb's manual.
OPCODES = {
    "add": (0x02, 0),
    "sub": (0x03, 0),
    "mul": (0x04, 0),
    "div_signed": (0x05, 0),
    "div_unsigned": (0x06, 0),
    "rem_signed": (0x07, 0),
    "rem_unsigned": (0x08, 0),
    "lsh": (0x09, 0),
    "rsh_signed": (0x0A, 0),
    "rsh_unsigned": (0x0B, 0),
    "log_not": (0x0E, 0),
    "bit_and": (0x0F, 0),
    "bit_or": (0x10, 0),
    "bit_xor": (0x11, 0),
    "bit_not": (0x12, 0),
    "equal": (0x13, 0),
    "less_signed": (0x14, 0),
    "less_unsigned": (0x15, 0),
    "ext": (0x16, 1),
    **{f"ref{8 << index}": (0x17 + index, 0) for index in range(4)},
    "if_goto": (0x20, 2),
    "goto": (0x21, 2),
    **{f"const{8 << index}": (0x22 + index, 1 << index) for index in range(4)},
    "reg": (0x26, 2),
    "end": (0x27, 0),
    "dup": (0x28, 0),
    "pop": (0x29, 0),
    "zero_ext": (0x2A, 1),
    "swap": (0x2B, 0),
    "pick": (0x32, 1),
    "rot": (0x33, 0),
}
_LAST_SHARED_REGISTER = REGISTER_NAMES.index("eflags")
_RBP, _RSP = REGISTER_NAMES.index("rbp"), REGISTER_NAMES.index("rsp")
_EXTENSIONS = ("ext", "zero_ext")
_ADDRESS_SUM = re.compile(r"const\d+ (ext )?add (?!ext|zero_ext)")
_LINE = re.compile(r"^ *(\d+) +(\S+) *(-?\d+)?", re.MULTILINE)


def operations(*names: str) -> bytes:
    """Of those that take no operand."""
    return bytes(OPCODES[name][0] for name in names)


def register(name: str) -> bytes:
    return operations("reg") + REGISTER_NAMES.index(name).to_bytes(2, "big")


def constant(word: int) -> bytes:
    return operations("const64") + word.to_bytes(8, "big")


def equals_any(value: bytes, words: Collection[int]) -> bytes:
    tests = (value + constant(word) + operations("equal") for word in words)
    return b"".join(tests) + operations("bit_or") * (len(words) - 1)


def program(*parts: bytes | str) -> bytes:
    """A whole expression, from pieces of code and the names of operations."""
    return b"".join(operations(p) if isinstance(p, str) else p for p in (*parts, "end"))


def words_at(pointer: bytes, count: int) -> list[bytes]:
    """An expression for each of the first words that the expression `pointer` points to."""
    return [program(pointer[:-1], constant(8 * index), "add", "ref64") for index in range(count)]


def terminated(words: Sequence[int | None]) -> bytes | None:
    """The string in such words, if it ends before they do, or before one that is unreadable."""
    readable = words[: words.index(None)] if None in words else words
    text, end, _ = struct.pack(f"<{len(readable)}Q", *readable).partition(b"\0")
    return text if end else None


def assemble(listing: str) -> bytes | None:
    """The listing's bytecode, or None if it uses an operation or register that the tool lacks."""
    code = bytearray()
    name = None
    lines = _LINE.findall(listing)
    for index, (offset, name, digits) in enumerate(lines):
        if name not in OPCODES or int(offset) != len(code):
            return None
        opcode, size = OPCODES[name]
        operand = int(digits or 0) % (1 << 8 * size)
        if name == "reg" and operand > _LAST_SHARED_REGISTER:
            return None
        if name in _EXTENSIONS and index and _is_frame_base(lines[index - 1 : index + 5]):
            operand = 64
        code += bytes([opcode]) + operand.to_bytes(size, "big")
    return bytes(code) if name == "end" else None


def _is_frame_base(lines: list[tuple[str, str, str]]) -> bool:
    """Whether these start with a register from which a variable's address is computed.

    Where the frame base is a register, as clang has it, gdb cuts it to the variable's own size. A
    sum with a variable that lives in rbp looks alike, but gdb extends that again afterwards.
    """
    (_, first, number), _, *rest = lines
    if first != "reg" or int(number) not in (_RBP, _RSP):
        return False
    following = " ".join(name for _, name, _ in rest)
    return int(number) == _RSP or _ADDRESS_SUM.match(following) is not None
