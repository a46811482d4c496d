"""Collects the blocks, registers and sites of the function that is being translated."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.ir import Expr, Scalar
from backslice.analyses.nulls.reading.c_types import CType, Member
from backslice.analyses.nulls.reading.clang_api import Node
from backslice.analyses.nulls.reading.declarations import Declarations

Cleanups = tuple[tuple[str, Expr, str], ...]
"""The function, address and site of each variable in scope that has the `cleanup` attribute."""


@dataclass(frozen=True)
class Place:
    """Something that can be assigned: a register, or else memory at an address."""

    type: CType
    scalar: Scalar | None
    address: Expr = 0
    register: str = ""
    cell: str = ""
    nullability: str = ""

    @property
    def pointer(self) -> Expr:
        is_field = self.cell and self.type.innermost.kind != "record"
        return ("field", self.cell, self.address) if is_field else self.address

    def member(self, member: Member) -> "Place":
        address = offset(self.address, member.offset)
        return Place(member.type, member.scalar, address, "", member.cell, member.nullability)

    def element(self, distance: Expr) -> "Place":
        each = self.type.target
        return Place(each, each.scalar, offset(self.address, distance), cell=self.cell)


def offset(address: Expr, distance: Expr) -> Expr:
    match address, distance:
        case ("offset", base, int(first)), int(second):
            address, distance = base, first + second
    return ("offset", address, distance) if distance else address


class Builder:
    def __init__(self, declarations: Declarations, key: str, name: str) -> None:
        self.declarations = declarations
        self.function = ir.Function(key, name, True, [], {}, [], [])
        self.mode: ir.Mode = ""
        self.current = self.new_block()
        self.cleanups: Cleanups = ()

    def type_of(self, node: Node) -> CType:
        return self.declarations.types.of(node.type)

    def new_block(self) -> int:
        self.function.blocks.append(ir.Block([], None, self.mode))
        return len(self.function.blocks) - 1

    def emit(self, instruction: ir.Instruction) -> None:
        self.function.blocks[self.current].instructions.append(instruction)

    def end(self, how: ir.Exit, then: int | None = None) -> None:
        """Ends the block, and goes on in `then`, or else in one that nothing leads to yet."""
        self.function.blocks[self.current].exit = how
        self.current = self.new_block() if then is None else then

    def go_on_in(self, block: int) -> None:
        self.end(ir.Jump(block), block)

    @contextmanager
    def perhaps(self, node: Node) -> Iterator[None]:
        """For what may or may not happen. No path through it is ever confirmed."""
        inside, after = self.new_block(), self.new_block()
        self.end(ir.Branch(ir.UNKNOWN, inside, after, self.site(node, "...")), inside)
        yield
        self.go_on_in(after)

    @contextmanager
    def scope(self) -> Iterator[None]:
        outer = self.cleanups
        yield
        self.clean_up(outer)
        self.cleanups = outer

    def clean_up(self, kept: Cleanups) -> None:
        for function, address, site in (c for c in reversed(self.cleanups) if c not in kept):
            register, arguments = self.register(ir.LONG), (("whole", address),)
            self.emit(ir.Call(register, ("function", function), arguments, None, site, (0,)))

    def register(self, scalar: Scalar, name: str = "") -> str:
        name = f"{name}%{len(self.function.registers)}"
        self.function.registers[name] = scalar
        return name

    def kept(self, value: Expr, scalar: Scalar) -> str:
        """A register with the value as it is now."""
        self.emit(ir.Assign(register := self.register(scalar), value))
        return register

    def site(self, node: Node, text: str, demand: str = "") -> str:
        file, line, column, _ = node.position()
        sites = self.function.sites
        sites.append(ir.Site(self.declarations.path(file), line, column, text, demand))
        return f"{self.function.key}#{len(sites) - 1}"

    def finish(self) -> ir.Function:
        """Drops the blocks that cannot be reached, and those that only jump."""
        function, blocks = self.function, self.function.blocks
        numbers, order = {0: 0}, [blocks[0]]

        def renumbered(index: int) -> int:
            passed = set()
            while not blocks[index].instructions and index not in passed and index not in numbers:
                if not isinstance(jump := blocks[index].exit, ir.Jump):
                    break
                passed.add(index)
                index = jump.target
            if index not in numbers:
                numbers[index] = len(order)
                order.append(blocks[index])
            return numbers[index]

        exits: list[ir.Exit] = []
        for block in order:
            match block.exit:
                case ir.Jump(target):
                    exits.append(ir.Jump(renumbered(target)))
                case ir.Branch(condition, yes, no, site):
                    exits.append(ir.Branch(condition, renumbered(yes), renumbered(no), site))
                case ir.Switch(value, cases, default, site):
                    cases = [(low, high, renumbered(target)) for low, high, target in cases]
                    exits.append(ir.Switch(value, cases, renumbered(default), site))
                case other:
                    exits.append(other)
        function.blocks = [
            ir.Block(block.instructions, how, block.mode)
            for block, how in zip(order, exits, strict=True)
        ]
        content = function.blocks, function.parameters, function.registers, function.mode
        function.digest = hashlib.blake2b(ascii(content).encode(), digest_size=16).digest()
        return function
