"""Probes that hit just when control is about to take one edge of the flow graph."""

from iced_x86 import ConditionCode

from backslice.analyses.altering.targets.listing import Op
from backslice.model import REGISTER_NAMES, Address
from backslice.replay.timeline.probes import CodeProbe

# Agent bytecode.
_SHIFT_RIGHT, _NOT, _AND, _OR, _XOR, _CONSTANT, _REGISTER, _END = (
    bytes([opcode]) for opcode in (0x0B, 0x0E, 0x0F, 0x10, 0x11, 0x22, 0x26, 0x27)
)


def _flag(bit: int) -> bytes:
    flags = _REGISTER + REGISTER_NAMES.index("eflags").to_bytes(2, "big")
    return flags + _CONSTANT + bytes([bit]) + _SHIFT_RIGHT + _CONSTANT + b"\1" + _AND


_CARRY, _PARITY, _ZERO, _SIGN, _OVERFLOW = map(_flag, (0, 2, 6, 7, 11))
_LESS = _SIGN + _OVERFLOW + _XOR
_TESTS = {
    code: test + _NOT * negated
    for codes, test in (
        ((ConditionCode.O, ConditionCode.NO), _OVERFLOW),
        ((ConditionCode.B, ConditionCode.AE), _CARRY),
        ((ConditionCode.E, ConditionCode.NE), _ZERO),
        ((ConditionCode.BE, ConditionCode.A), _CARRY + _ZERO + _OR),
        ((ConditionCode.S, ConditionCode.NS), _SIGN),
        ((ConditionCode.P, ConditionCode.NP), _PARITY),
        ((ConditionCode.L, ConditionCode.GE), _LESS),
        ((ConditionCode.LE, ConditionCode.G), _LESS + _ZERO + _OR),
    )
    for negated, code in enumerate(codes)
}


def edge_probe(source: Op, target: Address) -> CodeProbe:
    if len(set(source.successors)) == 1:
        return CodeProbe(source.address)
    taken = _TESTS[source.decoded.condition_code]
    return CodeProbe(source.address, taken + _NOT * (target != source.target) + _END)
