"""The code cache's decoder agrees with iced-x86."""

import ctypes
import random
import subprocess
from functools import cache

import pytest
from backslice.record.toolchain import NATIVE, compile_flags
from backslice.record.valgrind import find_valgrind
from elftools.elf.elffile import ELFFile
from iced_x86 import (
    Decoder,
    FlowControl,
    InstructionInfoFactory,
    MemorySizeExt,
    Mnemonic,
    OpAccess,
    Register,
    RflagsBits,
)

from tests.support import compile_program
from tests.support.cache import digest

READ, WRITE = 1, 2
FLAGS_REPLACED, FLAGS_ONLY_RESULT = 1, 2
ALL_FLAGS = sum(getattr(RflagsBits, flag) for flag in ("OF", "SF", "ZF", "AF", "CF", "PF"))
READS = {OpAccess.READ, OpAccess.COND_READ}
WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE}
PREFIXES = (b"", b"\x66", b"\xf2", b"\xf3", b"\x67", b"\x48", b"\x66\x48", b"\xf0", b"\x64")
ESCAPES = (b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a", b"\xc5", b"\xc4\xe1", b"\xc4\xe2", b"\xc4\x63")


@cache
def decoder():
    sources = digest([file.read_bytes() for file in sorted((NATIVE / "cache").iterdir())])
    flags = [*compile_flags(find_valgrind()), f"-I{NATIVE}", "-shared", "-fPIC", f"-DV{sources}"]
    return ctypes.CDLL(compile_program("engines/describe.c", flags=flags).path)


def check_meaning(instruction, code):
    """What the cache believes of an instruction that it runs itself is safe."""
    facts = (ctypes.c_long * 8)()
    decoder().describe(code, len(code), facts)
    on_vex, transfers, flag_use, operand, size, stack, elsewhere, rip_relative = facts
    if on_vex or instruction.mnemonic == Mnemonic.SYSCALL or instruction.is_privileged:
        return
    assert transfers == (instruction.flow_control != FlowControl.NEXT)
    assert rip_relative == instruction.is_ip_rel_memory_operand
    info = InstructionInfoFactory().info(instruction)
    if flag_use:
        assert (instruction.rflags_read, instruction.rflags_modified) == (0, ALL_FLAGS)
    if flag_use == FLAGS_REPLACED:
        assert not info.used_memory()
    if flag_use == FLAGS_ONLY_RESULT:
        assert {each.access for each in info.used_memory() + info.used_registers()} <= READS
    for used in info.used_memory() if not elsewhere else ():
        access = READ if used.access in READS else WRITE if used.access in WRITES else READ | WRITE
        on_stack = used.base in (Register.RSP, Register.RBP) and access == stack
        assert on_stack or (access & ~operand == 0 and MemorySizeExt.size(used.memory_size) <= size)


def check_all(instructions):
    forms = {}
    for instruction, code in instructions:
        assert decoder().length_of(code, len(code)) == len(code), code.hex()
        forms[instruction.code, instruction.memory_base] = instruction, code
    assert len(forms) > 500
    wrong = []
    for instruction, code in forms.values():
        assert decoder().length_of(code, len(code) - 1) == 0
        try:
            check_meaning(instruction, code)
        except AssertionError:
            wrong.append(f"{instruction}: {code.hex()}")
    assert not wrong


@pytest.mark.parametrize(
    "library",
    [
        "libm.so.6",
        *(
            pytest.param(name, marks=pytest.mark.full)
            for name in ("libc.so.6", "libstdc++.so", "libcrypto.so")
        ),
    ],
)
def test_every_instruction_of_a_library(library):
    path = subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip()
    with open(path, "rb") as file:  # noqa: PTH123
        text = ELFFile(file).get_section_by_name(".text").data()
    check_all(
        (each, text[each.ip : each.next_ip]) for each in Decoder(64, text) if not each.is_invalid
    )


def test_random_instructions():
    chance = random.Random(0)
    samples = (
        chance.choice(PREFIXES) + chance.choice(ESCAPES) + chance.randbytes(15)
        for _ in range(100_000)
    )
    decoded = ((Decoder(64, code).decode(), code) for code in samples)
    check_all((each, code[: each.len]) for each, code in decoded if not each.is_invalid)
