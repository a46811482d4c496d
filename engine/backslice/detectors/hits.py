"""Decodes a DetectHit of the tool, and words its message."""

from collections.abc import Callable

from backslice.detectors.records import Block, Hit, Occasion, Source
from backslice.detectors.wire import D
from backslice.model import Address, ThreadId, Time
from backslice.rules.records import Placeholder, RuleSet
from backslice.timeline.syscall_names import syscall_name

_USERS = {D.BY_BRANCH: "A branch", D.BY_ADDRESS: "An address", D.BY_JUMP: "A jump's target"}


def decode_hit(
    data: bytes, rules: RuleSet, names: list[str], stack_of: Callable[[int], tuple[Address, ...]]
) -> Hit:
    raw = D["DetectHit"].unpack(data)
    clause = rules.clauses[raw["clause"]]

    def occasion(kind: str, argument: str) -> Occasion:
        thread, stack = ThreadId(raw[f"{kind}_thread"]), stack_of(raw[f"{kind}_stack"])
        return Occasion(Time(raw[kind]), thread, stack, raw[argument])

    block = None
    if raw["block_start"]:
        freed = occasion("died", "pointer_argument") if raw["died"] else None
        allocated = occasion("born", "size_argument")
        block = Block(Address(raw["block_start"]), raw["block_size"], allocated, freed)

    values = iter(D["DetectHit"].array(data, "values", 8))
    access = _access(raw, names)
    message = "".join(
        _shown(part, next(values), access) if isinstance(part, Placeholder) else part
        for part in clause.message
    )
    return Hit(
        clause=clause,
        message=message or rules.rules[clause.rule].summary,
        clock=Time(raw["clock"]),
        thread=ThreadId(raw["thread"]),
        stack=stack_of(raw["stack"]),
        in_callee=raw["agent"] == D.BY_FUNCTION and raw["point"] != D.POINT_RET,
        pointer=raw["pointer"],
        block=block,
        source=Source(raw["source_kind"], raw["source"], Time(raw["source_clock"])),
        called_at=Time(raw["called_at"]),
    )


def _bytes(count: int) -> str:
    return f"{count} byte{'s' * (count != 1)}"


def _shown(placeholder: Placeholder, value: int, access: str) -> str:
    signed = value - 2**64 if value >> 63 else value
    if placeholder.term is None:
        return access
    return {"hex": hex(value), "bytes": _bytes(signed)}.get(placeholder.style, str(signed))


def _access(raw: dict[str, int], names: list[str]) -> str:
    agent = _USERS.get(raw["agent"], "")
    if raw["agent"] == D.BY_FUNCTION:
        agent = f"`{names[raw['detail']]}`"
    elif raw["agent"] == D.BY_SYSCALL:
        agent = f"The system call `{syscall_name(raw['detail'])}`"
    if raw["point"] not in (D.POINT_DEREF_R, D.POINT_DEREF_W):
        return agent
    if raw["agent"] == D.BY_JUMP:
        return "A call"
    access = f"A {'read' if raw['point'] == D.POINT_DEREF_R else 'write'} of {_bytes(raw['width'])}"
    return f"{access} by {agent[0].lower()}{agent[1:]}" if agent else access
