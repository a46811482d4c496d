"""Decodes a DetectHit of the tool, and words its message."""

from collections.abc import Callable

from backslice.analyses.detectors.hit_records import Access, Block, Hit, Lock, Occasion, Source
from backslice.analyses.detectors.pass_protocol import D
from backslice.model import Address, ThreadId, Time
from backslice.replay.timeline.syscall_names import syscall_name
from backslice.rules.model import Placeholder, RuleSet

HIT_SIZE = D["DetectHit"].size + D["Race"].size

_Stacks = Callable[[int], tuple[Address, ...]]
_USERS = {D.BY_BRANCH: "a branch", D.BY_ADDRESS: "an address", D.BY_JUMP: "a jump's target"}


def decode_hit(data: bytes, rules: RuleSet, names: list[str], stack_of: _Stacks) -> Hit:
    raw = D["DetectHit"].unpack(data) | D["Race"].unpack(data, D["DetectHit"].size)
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
    race: tuple[Access, ...] = ()
    if raw["point"] == D.POINT_RACE:
        race = tuple(_racing(raw, side, names, stack_of) for side in ("", "rival_"))
    return Hit(
        clause=clause,
        message=message or (f"{race_words(race)}." if race else rules.rules[clause.rule].summary),
        clock=Time(raw["clock"]),
        thread=ThreadId(raw["thread"]),
        stack=stack_of(raw["stack"]),
        in_callee=raw["agent"] == D.BY_FUNCTION and raw["point"] != D.POINT_RET,
        pointer=raw["pointer"],
        block=block,
        source=Source(raw["source_kind"], raw["source"], Time(raw["source_clock"])),
        called_at=Time(raw["called_at"]),
        race=race,
    )


def _racing(raw: dict[str, int], side: str, names: list[str], stack_of: _Stacks) -> Access:
    pc, callers, held, agent, detail = stack_of(raw[f"{side}context"])
    words = iter(stack_of(held))
    return Access(
        writes=bool(raw[f"{side}writes"]),
        agent=_agent(agent, detail, names),
        width=0 if side else raw["width"],
        clock=Time(raw[f"{side}clock"]),
        thread=ThreadId(raw[f"{side}thread"]),
        stack=(pc, *stack_of(callers)[1:]),
        locks=tuple(
            Lock(address, bool(shared), stack_of(taken)[1:])
            for address, shared, taken in zip(words, words, words, strict=True)
        ),
    )


def race_words(race: tuple[Access, ...]) -> str:
    this, rival = race
    by_this, by_rival = (f" by {each.agent}" if each.agent else "" for each in race)
    return (
        f"A {this.kind} of {_bytes(this.width)}{by_this} races with an earlier "
        f"{rival.kind}{by_rival} in thread {rival.thread}"
    )


def _bytes(count: int) -> str:
    return f"{count} byte{'s' * (count != 1)}"


def _shown(placeholder: Placeholder, value: int, access: str) -> str:
    signed = value - 2**64 if value >> 63 else value
    if placeholder.term is None:
        return access
    return {"hex": hex(value), "bytes": _bytes(signed)}.get(placeholder.style, str(signed))


def _agent(agent: int, detail: int, names: list[str]) -> str:
    if agent == D.BY_FUNCTION:
        return f"`{names[detail]}`"
    if agent == D.BY_SYSCALL:
        return f"the system call `{syscall_name(detail)}`"
    return _USERS.get(agent, "")


def _access(raw: dict[str, int], names: list[str]) -> str:
    agent = _agent(raw["agent"], raw["detail"], names)
    if raw["point"] not in (D.POINT_DEREF_R, D.POINT_DEREF_W, D.POINT_RACE):
        return agent[:1].upper() + agent[1:]
    if raw["agent"] == D.BY_JUMP:
        return "A call"
    writes = raw["point"] == D.POINT_DEREF_W or raw["writes"]
    access = f"A {'write' if writes else 'read'} of {_bytes(raw['width'])}"
    return f"{access} by {agent}" if agent else access
