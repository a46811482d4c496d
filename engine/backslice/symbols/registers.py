"""Our registers as gdb's remote protocol describes and transfers them."""

import struct
from collections.abc import Mapping

from backslice.model import REGISTER_NAMES, Registers, ymm_offset

_CORE = "org.gnu.gdb.i386.core"
_SSE = "org.gnu.gdb.i386.sse"
_LINUX = "org.gnu.gdb.i386.linux"
_SEGMENTS = "org.gnu.gdb.i386.segments"
_AVX = "org.gnu.gdb.i386.avx"
_POINTERS = {"rbp": "data_ptr", "rsp": "data_ptr", "rip": "code_ptr"}
_SELECTORS = {"cs": 0x33, "ss": 0x2B, "ds": 0, "es": 0, "fs": 0, "gs": 0}
_X87_CONTROL = ("fctrl", "fstat", "ftag", "fiseg", "fioff", "foseg", "fooff", "fop")

# Name, bytes, type, feature. Without the last line, this is what gdb assumes if it reads no XML.
_REGISTERS = [
    *((name, 8, _POINTERS.get(name, "int64"), _CORE) for name in REGISTER_NAMES[:17]),
    ("eflags", 4, "flags", _CORE),
    *((name, 4, "int32", _CORE) for name in _SELECTORS),
    *((f"st{index}", 10, "i387_ext", _CORE) for index in range(8)),
    *((name, 4, "int32", _CORE) for name in _X87_CONTROL),
    *((f"xmm{index}", 16, "vec128", _SSE) for index in range(16)),
    ("mxcsr", 4, "int32", _SSE),
    ("orig_rax", 8, "int64", _LINUX),
    *((name, 8, "int64", _SEGMENTS) for name in ("fs_base", "gs_base")),
    *((f"ymm{index}h", 16, "uint128", _AVX) for index in range(16)),
]
_FLAGS = {"CF": 0, "PF": 2, "AF": 4, "ZF": 6, "SF": 7, "TF": 8, "IF": 9, "DF": 10, "OF": 11}
_VECTORS = {
    "v4_float": ("ieee_single", 4),
    "v2_double": ("ieee_double", 2),
    "v16_int8": ("int8", 16),
    "v8_int16": ("int16", 8),
    "v4_int32": ("int32", 4),
    "v2_int64": ("int64", 2),
}
_TYPES = {
    _CORE: '<flags id="flags" size="4">'
    + "".join(f'<field name="{name}" start="{bit}" end="{bit}"/>' for name, bit in _FLAGS.items())
    + "</flags>",
    _SSE: "".join(
        f'<vector id="{name}" type="{element}" count="{count}"/>'
        for name, (element, count) in _VECTORS.items()
    )
    + '<union id="vec128">'
    + "".join(f'<field name="{name}" type="{name}"/>' for name in _VECTORS)
    + '<field name="uint128" type="uint128"/></union>',
}


def target_description() -> str:
    features = "".join(
        f'<feature name="{feature}">{_TYPES.get(feature, "")}'
        + "".join(
            f'<reg name="{name}" bitsize="{8 * size}" type="{kind}" regnum="{number}"/>'
            for number, (name, size, kind, owner) in enumerate(_REGISTERS)
            if owner == feature
        )
        + "</feature>"
        for feature in (_CORE, _SSE, _LINUX, _SEGMENTS, _AVX)
    )
    return (
        '<target version="1.0"><architecture>i386:x86-64</architecture>'
        f"<osabi>GNU/Linux</osabi>{features}</target>"
    )


def encode(registers: Registers, with_avx: bool) -> bytes:
    """All registers, in the order of their numbers."""
    image = registers.image
    known = {name: image[8 * index : 8 * index + 8] for index, name in enumerate(REGISTER_NAMES)}
    known |= {name: value.to_bytes(4, "little") for name, value in _SELECTORS.items()}
    known |= {f"st{index}": registers.st(index) for index in range(8)}
    known["ftag"] = _tag_word(registers).to_bytes(4, "little")
    known["orig_rax"] = b"\xff" * 8
    for index in range(16):
        vector = registers.ymm(index)
        known[f"xmm{index}"], known[f"ymm{index}h"] = vector[:16], vector[16:]
    return b"".join(
        known.get(name, bytes(size))[:size]
        for name, size, _, feature in _REGISTERS
        if with_avx or feature != _AVX
    )


def _tag_word(registers: Registers) -> int:
    """We keep only which registers are empty. The processor also tells zeros and special values."""
    word = registers["ftag"]
    for index in range(8):
        significand, exponent = struct.unpack("<QH", registers.st(index))
        exponent &= 0x7FFF
        is_normal = 0 < exponent < 0x7FFF and significand >> 63
        tag = 0 if is_normal else 2 if exponent or significand else 1
        word |= tag << ((registers["fstat"] >> 11) + index) % 8 * 2
    return word


def decode(registers: Registers, number: int, data: bytes) -> dict[str, int]:
    """What it means to write gdb's register `number`. Nothing, for one that we do not keep."""
    name = _REGISTERS[number][0] if number < len(_REGISTERS) else ""
    if name.startswith("ymm"):
        name = name.removesuffix("h")
        data = registers.ymm(int(name[3:]))[:16] + data
    is_kept = name in REGISTER_NAMES or name.startswith(("xmm", "ymm"))
    return {name: int.from_bytes(data, "little")} if is_kept else {}


def with_values(registers: Registers, values: Mapping[str, int]) -> Registers:
    image = bytearray(registers.image)
    for name, value in values.items():
        if name in REGISTER_NAMES:
            start, size = 8 * REGISTER_NAMES.index(name), 8
        else:
            start, size = ymm_offset(int(name[3:])), 16 if name[0] == "x" else 32
        image[start : start + size] = value.to_bytes(size, "little")
    return Registers(bytes(image))
