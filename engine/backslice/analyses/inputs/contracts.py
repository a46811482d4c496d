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
from backslice.program.elf import indirect_slots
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


@dataclass(frozen=True)
class _Fence:
    """A function that is followed as it runs, but only within the strings that it is given."""

    first: _Scan | None
    second: _Scan | None = None


_WHOLE, _BOUNDED = _Scan(1), _Scan(1, bound="rdx")
_MEMORY_COMPARISON = _Scan(3, compares=True, terminated=False, bound="rdx")
_FUNCTIONS: dict[str, _Scan | _Fence] = {
    "strcmp": _Scan(2, compares=True),
    "strncmp": _Scan(3, compares=True, bound="rdx"),
    **dict.fromkeys(("memcmp", "bcmp", "__memcmpeq"), _MEMORY_COMPARISON),
    "strlen": _Scan(1),
    "strnlen": _Scan(2, bound="rsi"),
    "strchr": _Scan(2, seeks=True),
    "memchr": _Scan(3, seeks=True, terminated=False, bound="rdx"),
    "memrchr": _Fence(_Scan(1, terminated=False, bound="rdx")),
    "strncat": _Fence(_WHOLE, _BOUNDED),
    "strncasecmp": _Fence(_BOUNDED, _BOUNDED),
    **dict.fromkeys(("strcpy", "stpcpy"), _Fence(None, _WHOLE)),
    **dict.fromkeys(("strncpy", "stpncpy"), _Fence(None, _BOUNDED)),
    **dict.fromkeys(("strrchr", "strchrnul"), _Fence(_WHOLE)),
    **dict.fromkeys(
        ("strcat", "strstr", "strspn", "strcspn", "strpbrk", "strcasecmp"), _Fence(_WHOLE, _WHOLE)
    ),
}


def find_contracts(timeline: Timeline, until: Time) -> bytes:
    """The Contracts of native/slicing/protocol.h, for the calls before `until`."""
    scans = _implementations(timeline, until)
    probes = [CodeProbe(address, collect=_collectors(scan)) for address, scan in scans.items()]
    hits = deque(timeline.scan(probes, end=until) if probes else (), MAX_CALLS)
    return b"".join(_contract(scans[hit.address], hit) for hit in hits)


def _implementations(timeline: Timeline, clock: Time) -> dict[Address, _Scan | _Fence]:
    """The loader picks them for the processor, and leaves them in each caller's offset table."""
    with excursion(timeline):
        seek(timeline, clock)
        return {
            read_word(timeline, slot + module.bias): _FUNCTIONS[name]
            for module in timeline.modules()
            for slot, name in (
                *read_binary(module.copy).imports.items(),
                *indirect_slots(module.copy),
            )
            if name in _FUNCTIONS
        }


def _contract(scan: _Scan | _Fence, hit: Hit) -> bytes:
    slot, return_address, first, second, *measured = hit.values
    if None in measured or return_address is None:  # too long for a probe, or about to fault
        return b""
    size, agreed = divmod(measured[0] or 0, 2)
    if isinstance(scan, _Fence):
        terms = {
            "first": (first or 0) if scan.first else 0,
            "second": (second or 0) if scan.second else 0,
            "second_size": (measured[-1] or 0) // 2,
            "is_fence": True,
        }
    else:
        terms = {
            "first": first or 0,
            "second": (second or 0) if scan.compares else 0,
            "step": Step.COMPARE if scan.compares and agreed else Step.COMPUTE,
            "arguments": scan.arguments,
        }
    return W["Contract"].pack(
        clock=hit.clock, slot=slot or 0, return_address=return_address, size=size, **terms
    )


@cache
def _collectors(scan: _Scan | _Fence) -> tuple[bytes, ...]:
    texts = {"rdi": scan.first, "rsi": scan.second} if isinstance(scan, _Fence) else {"rdi": scan}
    measures = (_measure(each, register) for register, each in texts.items() if each)
    programs = ("reg=rsp end", "reg=rsp ref64 end", "reg=rdi end", "reg=rsi end", *measures)
    return tuple(map(_assemble, programs))


def _measure(scan: _Scan, text: str) -> str:
    """It gives twice the number of bytes that count, plus one if none of them differed."""

    def byte_of(register: str) -> str:
        return f"reg={register} add ref8"

    return " ".join(
        [
            "const8=0 next:",
            f"dup reg={scan.bound} equal if_goto=agreed" * bool(scan.bound),
            f"dup {byte_of(text)} pick=1 {byte_of('rsi')} sub if_goto=stopped" * scan.compares,
            f"dup {byte_of(text)} reg=rsi zero_ext=8 equal if_goto=stopped" * scan.seeks,
            f"dup {byte_of(text)} log_not if_goto=ended" * scan.terminated,
            "const8=1 add goto=next",
            "stopped: const8=1 add dup add end",
            "ended: const8=1 add",
            "agreed: dup add const8=1 add end",
        ]
    )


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
