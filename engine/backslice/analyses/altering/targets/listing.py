"""One function's instructions, each with its point in the source, and the flow between them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from iced_x86 import ConditionCode, FlowControl, Instruction, Mnemonic, OpKind, Register

from backslice.analyses.altering.targets.syntax import Extent, Point
from backslice.model import Address
from backslice.program.assembly import decode
from backslice.program.line_table import Unit
from backslice.program.ranges import holds
from backslice.symbols.descriptions import Function

_ENDS = (FlowControl.RETURN, FlowControl.EXCEPTION, FlowControl.INDIRECT_BRANCH)
_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_PADDING = (Mnemonic.NOP, Mnemonic.ENDBR64)


@dataclass(frozen=True, eq=False)
class Op:
    address: Address
    decoded: Instruction
    point: Point | None
    """None if it comes from no line of the source function in question."""

    @property
    def next(self) -> Address:
        return Address(self.decoded.next_ip)

    @property
    def target(self) -> Address:
        return Address(self.decoded.near_branch_target)

    @property
    def is_jump(self) -> bool:
        return self.decoded.flow_control == FlowControl.UNCONDITIONAL_BRANCH

    @property
    def is_branch(self) -> bool:
        return self.decoded.is_jcc_short_or_near

    @property
    def is_choice(self) -> bool:
        """A conditional move or set."""
        has_condition = self.decoded.condition_code != ConditionCode.NONE
        return has_condition and self.decoded.flow_control == FlowControl.NEXT

    @property
    def tests_parity(self) -> bool:
        """It is the part of a floating-point comparison that looks for a NaN."""
        return self.decoded.condition_code in (ConditionCode.P, ConditionCode.NP)

    @property
    def is_call(self) -> bool:
        return self.decoded.flow_control in _CALLS

    @property
    def is_padding(self) -> bool:
        return self.decoded.mnemonic in _PADDING

    @property
    def successors(self) -> tuple[Address, ...]:
        if self.decoded.flow_control in _ENDS:
            return ()
        if self.is_jump:
            return (self.target,)
        return (self.next, self.target) if self.is_branch else (self.next,)


class Listing:
    def __init__(self, function: Function, unit: Unit, file: str, scope: Extent) -> None:
        """Only code from `scope` in `file` gets points: the rest was inlined, or is around it."""
        self.function, self.unit = function, unit
        self._name = PurePath(file).name
        self.ops: dict[int, Op] = {}
        for decoded in decode(function.module, function.ranges):
            entry = unit.at(decoded.ip - function.module.bias)
            point = Point(entry.line, entry.column) if entry and entry.file == self._name else None
            is_own = point is not None and point.line in scope.lines
            self.ops[decoded.ip] = Op(Address(decoded.ip), decoded, point if is_own else None)
        self.predecessors: dict[int, list[Op]] = defaultdict(list)
        for op in self:
            for successor in op.successors:
                self.predecessors[successor].append(op)
        self.is_optimised = unit.is_optimised or not self._keeps_frame_pointer()

    def __iter__(self) -> Iterator[Op]:
        return iter(self.ops.values())

    def within(self, *extents: Extent) -> list[Op]:
        return [op for op in self if any(each.holds(op.point) for each in extents)]

    def statement_starts(self, extent: Extent) -> list[int]:
        """Each address at which the compiler says that this statement begins."""
        bias, ranges = self.function.module.bias, self.function.ranges
        return [
            entry.address + bias
            for entry in self.unit.entries
            if entry.is_stmt
            and (entry.file, entry.line, entry.column) == (self._name, *extent.start)
            and any(holds(span, entry.address + bias) for span in ranges)
        ]

    def is_call(self, op: Op) -> bool:
        """Also one that was made a jump."""
        return op.is_call or (op.is_jump and op.target not in self.ops)

    def following(self, op: Op) -> list[Op]:
        return [self.ops[each] for each in op.successors if each in self.ops]

    def preceding(self, op: Op) -> list[Op]:
        return self.predecessors[op.address]

    def after(self, starts: Iterable[Op], avoid: Op | None = None) -> set[Op]:
        """All that can run after `starts` before `avoid` does."""
        return _closure(starts, self.following, avoid)

    def before(self, starts: Iterable[Op], avoid: Op | None = None) -> set[Op]:
        return _closure(starts, self.preceding, avoid)

    def passage(self, address: Address) -> list[Op]:
        """The jumps and padding from `address` on, and last the first op that does something."""
        passed: list[Op] = []
        while (op := self.ops.get(address)) and op not in passed:
            passed.append(op)
            if not (op.is_jump or op.is_padding):
                break
            address = op.successors[0]
        return passed

    def destination(self, address: Address) -> Address:
        passed = self.passage(address)
        return passed[-1].address if passed else address

    def _keeps_frame_pointer(self) -> bool:
        """An attribute or pragma can optimise a single function, and then this is the sign."""
        start = self.function.entry
        return any(
            op.decoded.mnemonic == Mnemonic.MOV
            and op.decoded.op0_kind == op.decoded.op1_kind == OpKind.REGISTER
            and (op.decoded.op0_register, op.decoded.op1_register) == (Register.RBP, Register.RSP)
            for op in self
            if start <= op.address < start + 32
        )


def _closure(starts: Iterable[Op], step: Callable[[Op], list[Op]], avoid: Op | None) -> set[Op]:
    found: set[Op] = set()
    pending = list(starts)
    while pending:
        fresh = [op for op in step(pending.pop()) if op is not avoid and op not in found]
        found.update(fresh)
        pending += fresh
    return found
