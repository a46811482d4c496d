"""Seeded pieces of machine code, for `programs/engines/instructions.c` to run.

Instructions come from trying every opcode on iced-x86, so none is missed for want of a list.
"""

import random
import struct
from dataclasses import dataclass
from functools import cache
from itertools import product

import iced_x86 as iced
from iced_x86 import CpuidFeature, Mnemonic, OpKind, Register, RflagsBits

DATA, CODE = 0x1000_0000, 0x1001_0000
_TARGET = DATA + 96
_PREFIXES = {*bytes.fromhex("0f 26 2e 36 3e 62 64 65 66 67 c4 c5 f0 f2 f3"), *range(0x40, 0x50)}
_HEADER = struct.Struct("<II")


def _named(kind, names):
    return {getattr(kind, name) for name in names.split()}


# What Valgrind's `cpuid` offers on a processor with AVX2.
_INTEGER = _named(
    CpuidFeature,
    "INTEL8086 INTEL186 INTEL286 INTEL386 INTEL486 X64 CMOV CX8 CMPXCHG16B MULTIBYTENOP "
    "POPCNT LZCNT MOVBE BMI1 BMI2",
)
_X87 = _named(CpuidFeature, "FPU FPU287 FPU387 MMX CMOV")
_VECTOR = _named(CpuidFeature, "SSE SSE2 SSE3 SSSE3 SSE4_1 SSE4_2 AES PCLMULQDQ AVX AVX2 FMA F16C")
_FEATURES = _INTEGER | _X87 | _VECTOR
# These ask about the system, or about the segments that Linux set up.
_LEFT_OUT = _named(
    Mnemonic, "CPUID SGDT SIDT SLDT SMSW STR LAR LSL VERR VERW LFS LGS LSS RESERVEDNOP"
)
_BIT_TESTS = _named(Mnemonic, "BT BTS BTR BTC")
_MAY_KEEP_FLAGS = _named(Mnemonic, "SHL SAL SHR SAR ROL ROR RCL RCR SHLD SHRD")
_SWAPS = _named(Mnemonic, "CMPXCHG CMPXCHG8B CMPXCHG16B")
_SAVES_POINTERS = _named(Mnemonic, "FNSTENV FNSAVE")
_FLAG_BITS = {
    RflagsBits.CF: 1,
    RflagsBits.PF: 4,
    RflagsBits.AF: 0x10,
    RflagsBits.ZF: 0x40,
    RflagsBits.SF: 0x80,
    RflagsBits.DF: 0x400,
    RflagsBits.OF: 0x800,
}
_INFO = iced.InstructionInfoFactory()


@dataclass(frozen=True)
class Form:
    """One instruction, with its operand in a register or in memory."""

    prefix: bytes
    """The legacy prefix, or the VEX prefix's map and last byte."""
    is_vex: bool
    is_wide: bool
    opcode: bytes
    modrm: int
    code: int
    mnemonic: int


@dataclass(frozen=True)
class Piece:
    text: str
    code: bytes
    defined_flags: int


def _decode(data, address=0):
    return iced.Decoder(64, data, ip=address).decode()


def _bytes(prefix, is_vex, is_wide, extensions, rest):
    if is_vex:
        return bytes([0xC4, (~extensions & 7) << 5 | prefix[0], is_wide << 7 | prefix[1]]) + rest
    rex = is_wide << 3 | extensions
    return prefix + (bytes([0x40 | rex]) if rex else b"") + rest


def _is_wanted(instruction):
    return (
        instruction.flow_control == iced.FlowControl.NEXT
        and set(instruction.cpuid_features()) <= _FEATURES
        and instruction.mnemonic not in _LEFT_OUT
        and instruction.code != iced.Code.BSWAP_R16  # The manual gives it no result.
        and not (instruction.is_privileged or instruction.is_stack_instruction)
        and not any(
            instruction.op_kind(n) == OpKind.REGISTER
            and Register.ES <= instruction.op_register(n) <= Register.GS
            for n in range(instruction.op_count)
        )
    )


def _starts():
    for prefix, escape in product(
        (b"", b"\x66", b"\xf3", b"\xf2", b"\xf0"), (b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a")
    ):
        yield prefix, False, escape
    for table, length_and_prefix in product((1, 2, 3), range(8)):
        yield bytes([table, 0x78 | length_and_prefix]), True, b""


@cache
def all_forms():
    forms = {}
    usual = [mode | reg << 3 | 4 * (mode == 0) for mode in (0xC0, 0) for reg in range(8)]
    for (prefix, is_vex, escape), is_wide, last in product(_starts(), (False, True), range(256)):
        opcode = escape + bytes([last])
        is_plain = not is_vex and not escape
        if is_plain and last in _PREFIXES:
            continue
        is_x87 = is_plain and last & 0xF8 == 0xD8
        for modrm in [*usual, *range(0xC0, 0x100)] if is_x87 else usual:
            rest = opcode + bytes([modrm, 0x13]) + bytes(12)
            found = _decode(_bytes(prefix, is_vex, is_wide, 0, rest))
            repeats = found.is_string_instruction and prefix
            key = (found.code, found.memory_base != Register.NONE, found.has_lock_prefix, repeats)
            if found.code and key not in forms and _is_wanted(found):
                forms[key] = Form(
                    prefix, is_vex, is_wide, opcode, modrm, found.code, found.mnemonic
                )
    return list(forms.values())


def _vary(form, rng):
    """The form with other registers, address and immediate."""
    while True:
        modrm, prefix = form.modrm, form.prefix
        if rng.random() < 0.9:
            modrm = modrm & 0xF8 | rng.randrange(8)
        if rng.random() < 0.8:
            modrm = modrm & 0xC7 | rng.randrange(8) << 3
        if form.modrm < 0xC0:
            is_relative = rng.random() < 0.25
            modrm = modrm & 0x38 | 5 if is_relative else modrm | rng.randrange(3) << 6
        if form.is_vex and rng.random() < 0.9:
            prefix = bytes([prefix[0], prefix[1] & 7 | rng.randrange(16) << 3])
        tail = rng.randbytes(12) if rng.random() < 0.5 else bytes(rng.choices(range(33), k=12))
        rest = form.opcode + bytes([modrm]) + tail
        data = b"\x67" * (form.modrm < 0xC0 and rng.random() < 0.05)
        data += _bytes(prefix, form.is_vex, form.is_wide, rng.choice((0, rng.randrange(8))), rest)
        found = _decode(data)
        used = [
            iced.RegisterExt.full_register(r.register) for r in _INFO.info(found).used_registers()
        ]
        addressing = [found.memory_base, found.memory_index]
        if found.mnemonic in _BIT_TESTS and found.op1_kind == OpKind.REGISTER:
            addressing.append(found.op1_register)
        addressing = [iced.RegisterExt.full_register(each) for each in addressing if each]
        if (
            found.code == form.code
            and Register.RSP not in used
            and len(set(addressing)) == len(addressing)
        ):
            return bytearray(data[: found.len])


def _set(register, value):
    number = iced.RegisterExt.number(iced.RegisterExt.full_register(register))
    return bytes([0x48 | number >> 3, 0xB8 | number & 7]) + struct.pack("<Q", value % 2**64)


def _store(register, address):
    number = iced.RegisterExt.number(register)
    return bytes([0x48, 0x89, number << 3 | 4, 0x25]) + struct.pack("<I", address)


def _store_zero(address):
    return b"\x48\xc7\x04\x25" + struct.pack("<Ii", address, 0)


def _clear_vector(register):
    number = iced.RegisterExt.number(register)
    high = 0 if number > 7 else 0xA0
    return bytes([0xC4, high | 0x41, (~number & 15) << 3 | 1, 0xEF, 0xC0 | (number & 7) * 9])


def _aimed(data, address, rng):
    """The instruction, after moves that point its operands into the data."""
    decoder = iced.Decoder(64, bytes(data))
    found = decoder.decode()
    offsets = decoder.get_constant_offsets(found)
    before, after, displacement = b"", b"", None
    saves_pointers = found.mnemonic in _SAVES_POINTERS
    if found.is_string_instruction:
        before += _set(Register.RCX, rng.randrange(5))
    in_memory = found.op_count and found.op0_kind == OpKind.MEMORY
    if found.mnemonic in _BIT_TESTS and in_memory and found.op1_kind == OpKind.REGISTER:
        before += _set(found.op1_register, rng.randrange(-500, 500))
    for access in _INFO.info(found).used_memory():
        target = _TARGET + 32 * (found.is_string_instruction and access.base == Register.RDI)
        target += rng.choice((4, 8)) if rng.random() < 0.1 and not saves_pointers else 0
        place = target
        if access.index == Register.AL:
            before += b"\xb0\x07"
        elif iced.RegisterExt.is_vector_register(access.index):
            before += _clear_vector(access.index)
        elif access.index:
            index = rng.randrange(-9, 9)
            before += _set(access.index, index)
            target -= index * access.scale
        if access.base:
            before += _set(access.base, target - access.displacement)
        else:
            displacement = target
        if found.mnemonic in _SWAPS and rng.random() < 0.5:
            half = 4 if found.mnemonic == Mnemonic.CMPXCHG8B else 8
            before += _store(Register.RAX, place) + _store(Register.RDX, place + half)
    if displacement is not None:
        if found.is_ip_rel_memory_operand:
            displacement -= address + len(before) + len(data)
        start, size = offsets.displacement_offset, offsets.displacement_size
        data[start : start + size] = displacement.to_bytes(size, "little", signed=True)
    if saves_pointers:
        is_short = iced.MemorySizeExt.size(found.memory_size) in (14, 94)
        after = b"".join(_store_zero(_TARGET + at) for at in ((6,) if is_short else (12, 18)))
    return before + data + after


def make_pieces(groups, seed):
    """A piece for each list of forms. One that would read an undefined flag is left out of it."""
    rng, pieces, address = random.Random(seed), [], CODE
    for forms in groups:
        code, texts, undefined = b"", [], 0
        for form in forms:
            data = _vary(form, rng)
            found = _decode(bytes(data))
            if found.rflags_read & undefined:
                continue
            if found.mnemonic not in _MAY_KEEP_FLAGS and not found.is_string_instruction:
                undefined &= ~found.rflags_modified
            undefined |= found.rflags_undefined
            texts.append(f"{found} [{data.hex()}]")
            code += _aimed(data, address + _HEADER.size + len(code), rng)
        code += b"\xc3"
        code += bytes(-len(code) % 8)
        defined = sum(bit for flag, bit in _FLAG_BITS.items() if not flag & undefined)
        pieces.append(Piece("; ".join(texts), code, defined))
        address += _HEADER.size + len(code)
    return pieces


def write_pieces(path, pieces):
    path.write_bytes(
        b"".join(_HEADER.pack(_HEADER.size + len(p.code), p.defined_flags) + p.code for p in pieces)
    )
    return path


def differences(pieces, expected, actual):
    """A line for each piece on which two outputs of the program differ."""
    lines = zip(pieces, expected.decode().splitlines(), actual.decode().splitlines(), strict=True)
    return [
        f"{number}: {piece.text}: "
        + " ".join(sorted(each.split("=")[0] for each in set(one.split()) - set(other.split())))
        for number, (piece, one, other) in enumerate(lines)
        if one != other
    ]


def _is_within(form, features):
    instruction = iced.Instruction()
    instruction.code = form.code
    return set(instruction.cpuid_features()) <= features


def sequences(count, seed):
    """Short lists of forms, mostly of one family, so that each uses what the one before left."""
    # With several exceptions unmasked, the kind that a packed instruction reports may differ.
    forms = [f for f in all_forms() if f.mnemonic not in (Mnemonic.LDMXCSR, Mnemonic.VLDMXCSR)]
    integer = [form for form in forms if _is_within(form, _INTEGER)]
    x87 = [form for form in forms if _is_within(form, _X87)]
    vector = [form for form in forms if _is_within(form, _VECTOR)]
    rng = random.Random(seed)
    families = rng.choices([integer, integer, x87, vector, forms], k=count)
    return [rng.choices(family, k=rng.randrange(2, 7)) for family in families]
