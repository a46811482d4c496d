"""Decodes a DetectHit of the tool, and words its message."""

from collections.abc import Callable

from backslice.analyses.detectors.hit_records import (
    Access,
    Block,
    Hit,
    Lock,
    Occasion,
    Pointee,
    Source,
)
from backslice.analyses.detectors.layouts import Layouts
from backslice.analyses.detectors.pass_protocol import D
from backslice.model import Address, ThreadId, Time
from backslice.replay.timeline.syscall_names import syscall_name
from backslice.rules.model import Placeholder, RuleSet
from backslice.terminal import printable_line

HIT_SIZE = D["DetectHit"].size + D["Race"].size

_CLAMPED_WIDTH = 1 << 60
_Stacks = Callable[[int], tuple[Address, ...]]
_USERS = {D.BY_BRANCH: "a branch", D.BY_ADDRESS: "an address", D.BY_JUMP: "a jump's target"}
_FAULTS = {
    D.FAULT_NOT_MAPPED: "nothing is mapped there",
    D.FAULT_UNMAPPED: "that memory has been unmapped",
    D.FAULT_FORBIDDEN: "that memory's protection forbids it",
    D.FAULT_STACK_EXHAUSTED: "the stack is used up",
    D.FAULT_BEYOND_FILE: "the mapped file does not reach that far",
    D.FAULT_MISALIGNED: "the instruction needs an aligned address",
}
_ENDINGS = {
    D.ENDING_RETURN: "its function has returned",
    D.ENDING_SCOPE: "its scope has ended",
    D.ENDING_DESTRUCTOR: "it has been destroyed",
}


def decode_hit(
    data: bytes, rules: RuleSet, names: list[str], stack_of: _Stacks, layouts: Layouts
) -> Hit:
    raw = D["DetectHit"].unpack(data) | D["Race"].unpack(data, D["DetectHit"].size)
    clause = rules.clauses[raw["clause"]]

    def occasion(kind: str, argument: str) -> Occasion:
        thread, stack = ThreadId(raw[f"{kind}_thread"]), stack_of(raw[f"{kind}_stack"])
        return Occasion(Time(raw[kind]), thread, stack, raw[argument])

    block = pointee = None
    freed = occasion("died", "pointer_argument") if raw["died"] else None
    if raw["block_start"]:
        allocated = occasion("born", "size_argument")
        block = Block(Address(raw["block_start"]), raw["block_size"], allocated, freed)
    if raw["variable_kind"]:
        pointee = Pointee(
            kind=raw["variable_kind"],
            start=Address(raw["variable_start"]),
            declared=layouts.declared[raw["variable_name"] - 1] if raw["variable_name"] else None,
            ending=raw["ending"],
            call=None if raw["fault"] == D.FAULT_UNMAPPED else freed,
            taken_at=Address(raw["taken_at"]),
            is_indexed=bool(raw["is_indexed"]),
            is_unoptimized=layouts.is_unoptimized(raw["taken_at"]),
        )

    values = iter(D["DetectHit"].array(data, "values", 8))
    access = _access(raw, names)
    message = "".join(
        _shown(part, next(values), access, pointee) if isinstance(part, Placeholder) else part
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
        pointee=pointee,
        fault=raw["fault"],
        writes=raw["point"] == D.POINT_DEREF_W,
        is_return=raw["agent"] == D.BY_JUMP and bool(raw["detail"]),
        unmapped=freed if raw["fault"] == D.FAULT_UNMAPPED else None,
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


def _name(pointee: Pointee | None) -> str:
    declared = pointee.declared if pointee else None
    # A temporary can have the place of a variable that is declared later.
    if not pointee or not declared or not declared.variable.name:
        return "a temporary"
    if pointee.ending == D.ENDING_DESTRUCTOR:
        return "a local object"
    name = " or ".join(f"`{each}`" for each in declared.variable.name.split())
    function = declared.function.name if declared.function else ""
    return printable_line(f"{name} of `{function}`" if function and pointee.ending else name)


def _shown(placeholder: Placeholder, value: int, access: str, pointee: Pointee | None) -> str:
    signed = value - 2**64 if value >> 63 else value
    if placeholder.term is None:
        return access
    styles = {
        "hex": hex(value),
        "bytes": _bytes(signed),
        "variable": _name(pointee),
        "ending": _ENDINGS.get(value, ""),
        "fault": _FAULTS.get(value, ""),
    }
    return styles.get(placeholder.style, str(signed))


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
        return "A return" if raw["detail"] else "A call"
    writes = raw["point"] == D.POINT_DEREF_W or raw["writes"]
    if not raw["width"]:
        return "An access"
    size = "a negative or absurd size" if raw["width"] >= _CLAMPED_WIDTH else _bytes(raw["width"])
    access = f"A {'write' if writes else 'read'} of {size}"
    return f"{access} by {agent}" if agent else access
