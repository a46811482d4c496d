"""A run as a tree for each thread: its calls, the lines that they ran, and what those wrote."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from iced_x86 import FlowControl, Instruction, MemorySizeExt, Mnemonic, OpKind, Register

from backslice.analyses.altering.targets.listing import decode
from backslice.analyses.slicing.answers import Storage
from backslice.analyses.slicing.code_map import Line
from backslice.analyses.slicing.slicer import Slicer
from backslice.model import REGISTER_NAMES, Address, ThreadId, Time
from backslice.replay.timeline.probes import CodeProbe, EdgeProbe, Probe
from backslice.session import Debugger
from backslice.session.own_frames import has_own_lines
from backslice.symbols.descriptions import Function

MOST_EVENTS = 2_000_000

# Agent bytecode.
_ADD, _MULTIPLY, _CONSTANT, _REGISTER, _END = (bytes([n]) for n in (0x02, 0x04, 0x25, 0x26, 0x27))
_LOADS = {1: b"\x17", 2: b"\x18", 4: b"\x19", 8: b"\x1a"}
_NUMBERS = {getattr(Register, name.upper()): n for n, name in enumerate(REGISTER_NAMES[:16])}
_NO_STORES = (Mnemonic.CMP, Mnemonic.TEST, Mnemonic.PUSH, Mnemonic.NOP)


class Write(NamedTuple):
    clock: Time
    """Just after it."""
    address: int
    size: int
    value: int

    @property
    def storage(self) -> Storage:
        return Storage.memory(self.address, self.size)


@dataclass(slots=True)
class Step:
    """One execution of a line."""

    line: Line
    clock: Time
    writes: list[Write] = field(default_factory=list)


@dataclass(slots=True)
class Call:
    function: str
    clock: Time
    top: int
    """The stack pointer at its entry."""
    items: "list[Step | Call]" = field(default_factory=list)
    step: Step | None = None
    """Its latest."""


@dataclass
class _Role:
    """What an instruction's probe is for."""

    line: Line | None = None
    enters: str = ""
    stores: int = 0
    """The size of what it writes."""
    after_store: Instruction | None = None


def call_trees(debugger: Debugger) -> tuple[dict[ThreadId, Call], Time | None]:
    """Also the clock at which they were cut short, if they were."""
    roles: dict[int, _Role] = {}
    for function in _functions_called(debugger):
        _add_roles(debugger, function, roles)
    probes = [CodeProbe(Address(at), collect=_collect(role)) for at, role in roles.items()]
    stacks: dict[ThreadId, list[Call]] = {}
    stored, size, count, clock = -1, 0, 0, None
    for count, hit in enumerate(islice(debugger.timeline.scan(probes), MOST_EVENTS), 1):  # noqa: B007
        role, clock, (top, *written) = roles[hit.address], hit.clock, hit.values
        stack = stacks.get(hit.thread) or stacks.setdefault(hit.thread, [Call("", clock, 1 << 64)])
        if written and stored == clock - 1 and (step := stack[-1].step):
            step.writes.append(Write(clock, written[0] or 0, size, written[1] or 0))
        while stack[-1].top < (top or 0) + bool(role.enters):
            stack.pop()
        if role.enters:
            stack.append(Call(role.enters, clock, top or 0))
            stack[-2].items.append(stack[-1])
        call = stack[-1]
        if role.line and not (call.step and call.step.line == role.line):
            call.step = Step(role.line, clock)
            call.items.append(call.step)
        if role.stores:
            stored, size = clock, role.stores
    return {
        thread: stack[0] for thread, stack in stacks.items()
    }, clock if count == MOST_EVENTS else None


def _functions_called(debugger: Debugger) -> Iterator[Function]:
    code = debugger.symbols.code
    calls: list[Probe] = [EdgeProbe(False, code.project_ranges(), (_register("rip") + _END,))]
    entries: set[int] = set()
    for table in islice(debugger.timeline.scan_tables(calls), MOST_EVENTS >> 13):
        entries.update(table.values[0])
    for entry in sorted(entries):
        function = code.function_at(entry)
        if function and function.entry == entry and has_own_lines(function):
            yield function


def _add_roles(debugger: Debugger, function: Function, roles: dict[int, _Role]) -> None:
    def role(address: int) -> _Role:
        return roles.setdefault(address, _Role())

    code_map = debugger.state(Slicer.of).code_map
    for row in function.rows:
        if line := code_map.line_at(row.span.start, debugger.recording.end):
            role(row.span.start).line = line
    role(function.entry).enters = function.name
    for each in decode(function.module, function.ranges):
        if _is_plain_store(each):
            role(each.ip).stores = MemorySizeExt.size(each.memory_size)
            role(each.next_ip).after_store = each


def _is_plain_store(each: Instruction) -> bool:
    return (
        each.op0_kind == OpKind.MEMORY
        and each.flow_control == FlowControl.NEXT
        and each.mnemonic not in _NO_STORES
        and not each.segment_prefix
        and MemorySizeExt.size(each.memory_size) in _LOADS
        and {each.memory_base, each.memory_index} <= {*_NUMBERS, Register.NONE, Register.RIP}
    )


def _register(name: str) -> bytes:
    return _REGISTER + struct.pack(">H", REGISTER_NAMES.index(name))


def _collect(role: _Role) -> tuple[bytes, ...]:
    """The stack pointer, and after a store, its address and what it left there."""
    top, store = _register("rsp") + _END, role.after_store
    if store is None:
        return (top,)
    address = _CONSTANT + struct.pack(">Q", store.memory_displacement)
    for register, scale in ((store.memory_base, 1), (store.memory_index, store.memory_index_scale)):
        if register in _NUMBERS:
            term = (
                _register(REGISTER_NAMES[_NUMBERS[register]]) + _CONSTANT + struct.pack(">Q", scale)
            )
            address += term + _MULTIPLY + _ADD
    return top, address + _END, address + _LOADS[MemorySizeExt.size(store.memory_size)] + _END
