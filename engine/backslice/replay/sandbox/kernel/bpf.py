"""Runs the classic BPF of a seccomp filter, as the recorder does in native/seccomp/bpf.c."""

import operator
import struct
from collections.abc import Callable

_INSTRUCTION = struct.Struct("<HBBI")
_LOAD, _LOAD_INDEX, _STORE, _STORE_INDEX, _COMPUTE, _JUMP, _RETURN, _COPY = range(8)
_WITH_INDEX, _RETURNS_VALUE, _TO_VALUE = 0x08, 0x10, 0x80
_INPUT, _SCRATCH, _INPUT_SIZE = 0x20, 0x60, 0x80
_DIVIDE = 3

_OPERATIONS: dict[int, Callable[[int, int], int]] = {
    0: operator.add,
    1: operator.sub,
    2: operator.mul,
    _DIVIDE: operator.floordiv,
    4: operator.or_,
    5: operator.and_,
    6: lambda value, count: value << count % 32,
    7: lambda value, count: value >> count % 32,
    8: lambda value, _: -value,
    10: operator.xor,
}
_TESTS: dict[int, Callable[[int, int], int]] = {
    1: operator.eq,
    2: operator.gt,
    3: operator.ge,
    4: operator.and_,
}


def run_filter(program: bytes, data: bytes) -> int:
    """`data` is a `struct seccomp_data`. A program that no kernel would take returns 0."""
    try:
        return _run(program, memoryview(data).cast("I"))
    except (LookupError, ZeroDivisionError, struct.error):
        return 0


def _run(program: bytes, words: memoryview) -> int:
    value = index = position = 0
    scratch: dict[int, int] = {}
    while True:
        step: tuple[int, ...] = _INSTRUCTION.unpack_from(program, position * _INSTRUCTION.size)
        code, if_true, if_false, constant = step
        kind, variant = code & 7, code >> 4
        operand = index if code & _WITH_INDEX else constant
        position += 1
        if kind in (_LOAD, _LOAD_INDEX):
            loaded = _load(code & 0xE0, constant, words, scratch)
            value, index = (loaded, index) if kind == _LOAD else (value, loaded)
        elif kind in (_STORE, _STORE_INDEX):
            scratch[constant] = value if kind == _STORE else index
        elif kind == _COMPUTE:
            value = _OPERATIONS[variant](value, operand) & 0xFFFFFFFF
        elif kind == _JUMP and variant:
            position += if_true if _TESTS[variant](value, operand) else if_false
        elif kind == _JUMP:
            position += constant
        elif kind == _COPY:
            value = index = index if code & _TO_VALUE else value
        else:
            return value if code & _RETURNS_VALUE else constant


def _load(source: int, constant: int, words: memoryview, scratch: dict[int, int]) -> int:
    if source == _INPUT:
        return words[constant // 4]
    if source == _SCRATCH:
        return scratch[constant]
    return words.nbytes if source == _INPUT_SIZE else constant
