"""Which bytes each call of a string function really depends on.

The C library's vector code loads up to 31 bytes beyond them, and compares by arithmetic. Followed
instruction by instruction, `strcmp` would name too many bytes, and none as exact.
"""

from collections import deque
from dataclasses import dataclass
from functools import cache

from backslice.analyses.slicing.rules import Step
from backslice.analyses.slicing.walker_protocol import W
from backslice.model import REGISTER_NAMES, Address, Time
from backslice.program.binaries import read_binary
from backslice.replay.timeline.probes import CodeProbe, Hit
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import excursion, read_word, seek
from backslice.symbols.agent import OPCODES

MAX_CALLS = 200_000
"""The latest are kept. Earlier ones are followed instruction by instruction."""


@dataclass(frozen=True)
class _Scan:
    """A function that goes along the text at its first argument until something stops it."""

    arguments: int
    compares: bool = False
    """A difference from the text at the second argument stops it."""
    seeks: bool = False
    """The character in the second argument stops it."""
    terminated: bool = True
    bound: str | None = None
    """The register that limits it."""


_MEMORY_COMPARISON = _Scan(3, compares=True, terminated=False, bound="rdx")
_FUNCTIONS = {
    "strcmp": _Scan(2, compares=True),
    "strncmp": _Scan(3, compares=True, bound="rdx"),
    **dict.fromkeys(("memcmp", "bcmp", "__memcmpeq"), _MEMORY_COMPARISON),
    "strlen": _Scan(1),
    "strnlen": _Scan(2, bound="rsi"),
    "strchr": _Scan(2, seeks=True),
    "memchr": _Scan(3, seeks=True, terminated=False, bound="rdx"),
}


def find_contracts(timeline: Timeline, until: Time) -> bytes:
    """The Contracts of native/slicing/protocol.h, for the calls before `until`."""
    scans = _implementations(timeline, until)
    probes = [CodeProbe(address, collect=_collectors(scan)) for address, scan in scans.items()]
    hits = deque(timeline.scan(probes, end=until) if probes else (), MAX_CALLS)
    return b"".join(_contract(scans[hit.address], hit) for hit in hits)


def _implementations(timeline: Timeline, clock: Time) -> dict[Address, _Scan]:
    """The loader picks them for the processor, and leaves them in each caller's offset table."""
    with excursion(timeline):
        seek(timeline, clock)
        return {
            read_word(timeline, slot + module.bias): _FUNCTIONS[name]
            for module in timeline.modules()
            for slot, name in read_binary(module.copy).imports.items()
            if name in _FUNCTIONS
        }


def _contract(scan: _Scan, hit: Hit) -> bytes:
    slot, return_address, first, second, measured = hit.values
    if measured is None or return_address is None:  # too long for a probe, or about to fault
        return b""
    size, agreed = divmod(measured, 2)
    return W["Contract"].pack(
        clock=hit.clock,
        slot=slot or 0,
        return_address=return_address,
        first=first or 0,
        second=(second or 0) if scan.compares else 0,
        size=size,
        step=Step.COMPARE if scan.compares and agreed else Step.COMPUTE,
        arguments=scan.arguments,
    )


@cache
def _collectors(scan: _Scan) -> tuple[bytes, ...]:
    """The last gives twice the number of bytes that count, plus one if none of them differed."""

    def byte_of(register: str) -> str:
        return f"reg={register} add ref8"

    measure = " ".join(
        [
            "const8=0 next:",
            f"dup reg={scan.bound} equal if_goto=agreed" * bool(scan.bound),
            f"dup {byte_of('rdi')} pick=1 {byte_of('rsi')} sub if_goto=stopped" * scan.compares,
            f"dup {byte_of('rdi')} reg=rsi zero_ext=8 equal if_goto=stopped" * scan.seeks,
            f"dup {byte_of('rdi')} log_not if_goto=ended" * scan.terminated,
            "const8=1 add goto=next",
            "stopped: const8=1 add dup add end",
            "ended: const8=1 add",
            "agreed: dup add const8=1 add end",
        ]
    )
    programs = ("reg=rsp end", "reg=rsp ref64 end", "reg=rdi end", "reg=rsi end", measure)
    return tuple(map(_assemble, programs))


def _assemble(program: str) -> bytes:
    """Words are `label:`, `operation` or `operation=operand`."""
    names = {name: number for number, name in enumerate(REGISTER_NAMES)}
    operations, offset = [], 0
    for word in program.split():
        if word.endswith(":"):
            names[word[:-1]] = offset
        else:
            name, _, operand = word.partition("=")
            operations.append((*OPCODES[name], operand or "0"))
            offset += 1 + OPCODES[name][1]
    return b"".join(
        bytes([opcode]) + (names[operand] if operand in names else int(operand)).to_bytes(size)
        for opcode, size, operand in operations
    )
