"""The branch protocol (native/branch/protocol.h), and the events that alterations become."""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from backslice.errors import BacksliceError, UnreadableMemory
from backslice.format.layout import C, Headers
from backslice.model import REGISTER_NAMES, Address
from backslice.replay.sandbox.alterations import Divert, Jump, Redirect, Rule

B = Headers("branch/protocol.h")

WORD = (1 << 64) - 1
PAGE = 4096
READ, WRITE, EXECUTE = 1, 2, 4

_LONGEST_INSTRUCTION = 15
_VECTOR_WORDS = {"xmm": 2, "ymm": 4}


class Segment(NamedTuple):
    start: int
    end: int
    protection: int
    is_file: int


def decode_segments(reply: bytes) -> list[Segment]:
    return [Segment(*words) for words in struct.iter_unpack("<4Q", reply)]


def page_up(address: int) -> int:
    return (address + PAGE - 1) & -PAGE


def overlaps(segments: Sequence[Segment], start: int, end: int) -> list[Segment]:
    """The mapped parts of the range."""
    return [
        Segment(max(each.start, start), min(each.end, end), each.protection, each.is_file)
        for each in segments
        if each.start < end and start < each.end
    ]


def accessible(segments: Sequence[Segment], address: int, size: int, protection: int) -> int:
    """How many bytes from `address` on, up to `size`, have the protection."""
    reached = address
    for part in overlaps(segments, address, address + size):
        if part.start != reached or part.protection & protection != protection:
            break
        reached = part.end
    return reached - address


def register_words(values: Mapping[str, int]) -> dict[int, int]:
    words = {}
    for name, value in values.items():
        if name in REGISTER_NAMES:
            words[REGISTER_NAMES.index(name)] = value & WORD
        elif name[:3] in _VECTOR_WORDS and name[3:].isdecimal() and int(name[3:]) < 16:
            for part in range(_VECTOR_WORDS[name[:3]]):
                words[C.REG_YMM + 4 * int(name[3:]) + part] = value >> 64 * part & WORD
        else:
            raise BacksliceError(
                f"There is no register `{name}` to set: choose from "
                f"{', '.join(REGISTER_NAMES)}, xmm0 to xmm15 and ymm0 to ymm15."
            )
    return words


def encode_registers(words: Mapping[int, int]) -> bytes:
    mask = sum(1 << word for word in words)
    values = (words[word] for word in sorted(words))
    return struct.pack(f"<{2 + len(words)}Q", mask & WORD, mask >> 64, *values)


def encode_writes(address: int, data: bytes, cause: int) -> Iterator[bytes]:
    for done in range(0, len(data), C.MAX_EVENT_BYTES):
        yield struct.pack("<2Q", address + done, cause) + data[done : done + C.MAX_EVENT_BYTES]


def forced_write(
    segments: Sequence[Segment], address: int, data: bytes, cause: int
) -> list[tuple[int, bytes]]:
    """The kinds and payloads of events that write the bytes, whatever their pages' protection."""
    if (mapped := accessible(segments, address, len(data), 0)) < len(data):
        raise UnreadableMemory(Address(address + mapped))
    pages = overlaps(segments, address & -PAGE, page_up(address + len(data)))
    guarded = [part for part in pages if not part.protection & WRITE]

    def protect(part: Segment, protection: int) -> tuple[int, bytes]:
        return C.EVENT_PROTECT, struct.pack("<3Q", part.start, part.end - part.start, protection)

    return [
        *(protect(part, READ | WRITE) for part in guarded),
        *((C.EVENT_MEMORY, payload) for payload in encode_writes(address, data, cause)),
        *(protect(part, part.protection) for part in guarded),
    ]


def encode_redirect(
    number: int, redirect: Redirect, seen: int, read_memory: Callable[[int, int], bytes]
) -> bytes:
    if not redirect.rules or redirect.skip < 0 or (redirect.count or 0) < 0:
        raise BacksliceError("A redirect needs at least one rule, and no negative count.")
    spec = B["RedirectSpec"].pack(
        alteration=number,
        thread=redirect.thread or 0,
        seen=seen,
        first=min(redirect.skip + 1, WORD),
        last=WORD if redirect.count is None else min(redirect.skip + redirect.count, WORD),
    )
    return spec + b"".join(_encode_rule(rule, read_memory) for rule in redirect.rules)


def _encode_rule(rule: Rule, read_memory: Callable[[int, int], bytes]) -> bytes:
    pack = B["RuleSpec"].pack
    if isinstance(rule, Jump):
        return pack(kind=B.RULE_JUMP, at=rule.at & WORD, to=rule.to & WORD)
    if isinstance(rule, Divert):
        source, target = rule.source & WORD, rule.target & WORD
        return pack(kind=B.RULE_DIVERT, at=source, next=target, to=rule.to & WORD)

    from iced_x86 import ConditionCode, Decoder

    code = read_memory(rule.at, _LONGEST_INSTRUCTION)
    if not code:
        raise UnreadableMemory(Address(rule.at))
    instruction = Decoder(64, code, ip=rule.at).decode()
    condition = instruction.condition_code
    if condition == ConditionCode.NONE or instruction.is_loopcc:
        raise BacksliceError(
            f"The instruction at {rule.at:#x} ({instruction}) is not a conditional jump, move or "
            "set, so it cannot be inverted."
        )
    return pack(
        kind=B.RULE_INVERT,
        at=rule.at,
        next=instruction.next_ip,
        to=instruction.near_branch_target or instruction.next_ip,
        condition=condition - 1,  # the library counts from NONE
    )
