"""A function's flow graph, its post-dominators and its loops. Addresses are those in the file."""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from iced_x86 import Decoder, FlowControl, Instruction, Mnemonic, Register

from backslice.format.elf import read_loaded
from backslice.model import Range
from backslice.program.binaries import Binary

_EXIT = -1
_MAX_TABLE_BYTES = 1 << 16
_TABLE_REACH = 12
"""A jump's table is named at most this many instructions before it, unless it was hoisted."""

_NEVER_RETURNS = re.compile(
    r"abort|exit|_[eE]xit|quick_exit|pthread_exit|thrd_exit|v?errx?|_?(sig)?longjmp|__longjmp_chk"
    r"|__assert(_perror)?_fail|__stack_chk_fail|__chk_fail|_Unwind_Resume|_ZSt9terminatev"
    r"|__cxa_(re)?throw\w*|__cxa_bad_\w+|_ZSt\d+__(throw_|glibcxx_assert_fail)\w*"
)
_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_DIRECT_JUMPS = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.CONDITIONAL_BRANCH)
_PADDING = (Mnemonic.NOP, Mnemonic.INT3)


@dataclass(frozen=True)
class Block:
    """Blocks are numbered in preorder of the post-dominator tree."""

    span: Range
    enter: int
    leave: int
    """It post-dominates the blocks from `enter` up to this."""
    join: int
    """Its immediate post-dominator."""


@dataclass(frozen=True)
class Nesting:
    loops: int
    """How many a block lies in."""
    is_head: bool
    """Each round of the innermost starts with it."""


def decode(binary: Binary, ranges: Sequence[Range]) -> list[Instruction]:
    return [
        instruction
        for start, end in ranges
        for instruction in Decoder(64, read_loaded(binary.path, start, end - start), ip=start)
    ]


def jumps_out(binary: Binary, function: Range) -> list[int]:
    """Where its tail calls go."""
    return [
        target
        for each in decode(binary, [function])
        if each.flow_control in _DIRECT_JUMPS
        and not function.start <= (target := each.near_branch_target) < function.end
    ]


class Flows:
    """The flow graphs of one file's functions."""

    def __init__(self, binary: Binary) -> None:
        self._binary = binary
        self._returns: dict[int, bool] = {}

    def blocks(self, ranges: Sequence[Range], *, study_callees: bool) -> list[Block]:
        graph, ends = self._graph(ranges, study_callees)
        return [Block(Range(start, ends[start]), *rest) for start, *rest in _number(graph)]

    def nesting(self, ranges: Sequence[Range]) -> dict[int, Nesting]:
        """Of each block, by its start. The first range starts with the entry."""
        graph, _ = self._graph(ranges, study_callees=False)
        loops = _loops(graph, ranges[0].start)
        depths = Counter(start for body in loops.values() for start in body)
        return {start: Nesting(depths[start], start in loops) for start in graph}

    def _graph(
        self, ranges: Sequence[Range], study_callees: bool
    ) -> tuple[dict[int, list[int]], dict[int, int]]:
        """Each block's successors, and its end."""
        code = decode(self._binary, ranges)
        if not code:
            return {}, {}
        addresses = {each.ip for each in code}
        exits = self._exits(code, addresses, study_callees)
        starts = {span.start for span in ranges} | {
            start for targets in exits.values() for start in targets or ()
        }
        spans: dict[int, int] = {}
        successors: dict[int, list[int] | None] = {}
        first = code[0].ip
        for instruction, following in zip(code, [*code[1:], None], strict=True):
            # Padding is a block of its own, so that what follows it shows as unreached.
            pads = instruction.mnemonic in _PADDING and following is not None
            if following is None or following.ip in starts or instruction.ip in exits or pads:
                spans[first] = instruction.next_ip
                successors[first] = exits.get(instruction.ip, [instruction.next_ip])
                first = following.ip if following else 0
        padding = {each.ip for each in code if each.mnemonic in _PADDING}
        return _complete(successors, padding, ranges[0].start), spans

    def _exits(
        self, code: list[Instruction], addresses: set[int], study_callees: bool
    ) -> dict[int, list[int] | None]:
        """Where each instruction that ends a block can go. None: nobody knows."""
        exits: dict[int, list[int] | None] = {}
        tables: dict[int, list[int]] | None = None
        for index, each in enumerate(code):
            flow = each.flow_control
            if flow == FlowControl.NEXT:
                continue
            if flow in _DIRECT_JUMPS:
                falls = [each.next_ip] if flow == FlowControl.CONDITIONAL_BRANCH else []
                exits[each.ip] = [each.near_branch_target, *falls]
            elif flow == FlowControl.INDIRECT_BRANCH and not each.is_ip_rel_memory_operand:
                tables = self._tables(code, addresses) if tables is None else tables
                near = [found for at, found in tables.items() if 0 <= index - at <= _TABLE_REACH]
                targets = [target for found in near[-1:] or tables.values() for target in found]
                exits[each.ip] = targets or None
            elif flow in _CALLS:
                if study_callees and not self._comes_back(each):
                    exits[each.ip] = []
            elif flow != FlowControl.XBEGIN_XABORT_XEND:
                exits[each.ip] = []
        return exits

    def _tables(self, code: list[Instruction], addresses: set[int]) -> dict[int, list[int]]:
        """The jump tables, by the index of the instruction that names each."""
        bases = {
            index: each.memory_displacement
            for index, each in enumerate(code)
            if (each.mnemonic == Mnemonic.LEA and each.is_ip_rel_memory_operand)
            or (each.memory_index_scale == 8 and each.memory_base == Register.NONE)
        }
        tables = {}
        for index, base in bases.items():
            size = min((other - base for other in bases.values() if other > base), default=1 << 30)
            data = read_loaded(self._binary.path, base, min(size, _MAX_TABLE_BYTES))
            data = data[: len(data) // 4 * 4]
            relative = (base + offset for (offset,) in struct.iter_unpack("<i", data))
            absolute = (each for (each,) in struct.iter_unpack("<Q", data[: len(data) // 8 * 8]))
            for entries in (relative, absolute):
                if len(targets := list(takewhile(addresses.__contains__, entries))) > 1:
                    tables[index] = sorted(set(targets))
        return tables

    def _comes_back(self, call: Instruction) -> bool:
        if call.flow_control == FlowControl.INDIRECT_CALL:
            return not (call.is_ip_rel_memory_operand and self._imports_exit(call))
        return self.returns(call.near_branch_target)

    def returns(self, target: int) -> bool:
        """Whether the function at this address may come back to its caller."""
        if target not in self._returns:
            self._returns[target] = self._may_return(target)
        return self._returns[target]

    def _imports_exit(self, instruction: Instruction) -> bool:
        name = self._binary.imports.get(instruction.memory_displacement, "")
        return _NEVER_RETURNS.fullmatch(name) is not None

    def _may_return(self, target: int) -> bool:
        if self._binary.is_stub(target):
            jumps = decode(self._binary, [Range(target, target + 16)])
            return not any(self._imports_exit(each) for each in jumps[:2])
        function = self._binary.function_around(target)
        if function is None:
            return True
        leaving = (FlowControl.RETURN, FlowControl.INDIRECT_BRANCH)
        code = decode(self._binary, [function])
        return any(each.flow_control in leaving for each in code) or bool(
            jumps_out(self._binary, function)
        )


def _complete(
    successors: dict[int, list[int] | None], padding: set[int], entry: int
) -> dict[int, list[int]]:
    """A jump whose targets are unknown may leave, or go to any block that nothing else reaches."""
    reached = {entry}
    for start, targets in successors.items():
        if start not in padding or start in reached:
            reached.update(targets or ())
    unknown = [_EXIT, *(successors.keys() - reached - padding)]
    return {
        start: [each if each in successors else _EXIT for each in targets] or [_EXIT]
        for start, found in successors.items()
        for targets in [unknown if found is None else found]
    }


def _loops(successors: dict[int, list[int]], entry: int) -> dict[int, set[int]]:
    """The blocks of each natural loop, by its head."""
    if all(to > start or to == _EXIT for start, targets in successors.items() for to in targets):
        return {}
    import networkx

    graph: networkx.DiGraph[int] = networkx.DiGraph(successors)
    parents = networkx.immediate_dominators(graph, entry) | {entry: entry}
    tree: networkx.DiGraph[int] = networkx.DiGraph((up, down) for down, up in parents.items())
    order = {start: n for n, start in enumerate(networkx.dfs_postorder_nodes(tree, entry))}
    loops: dict[int, set[int]] = {}
    for start, head in graph.edges(parents):
        above = start
        while order[above] < order[head] and above != entry:
            above = parents[above]
        pending = [start] if above == head else []
        while pending:
            body, block = loops.setdefault(head, {head}), pending.pop()
            if block not in body:
                body.add(block)
                pending += graph.predecessors(block)
    return loops


def _number(successors: dict[int, list[int]]) -> Iterator[tuple[int, int, int, int]]:
    """Each block's start, and its `enter`, `leave` and `join`."""
    import networkx

    backward: networkx.DiGraph[int] = networkx.DiGraph()
    backward.add_node(_EXIT)
    backward.add_edges_from((to, start) for start, targets in successors.items() for to in targets)
    parents = networkx.immediate_dominators(backward, _EXIT)
    if endless := successors.keys() - parents.keys():
        while endless:  # Such a loop is given a way out at its end.
            last = max(endless)
            backward.add_edge(_EXIT, last)
            endless -= {last, *networkx.descendants(backward, last)}
        parents = networkx.immediate_dominators(backward, _EXIT)

    children: dict[int, list[int]] = {}
    for start in successors:
        children.setdefault(parents[start], []).append(start)
    order, pending = [], [_EXIT]
    while pending:
        order.append(pending.pop())
        pending += children.get(order[-1], ())
    enter = {start: index for index, start in enumerate(order)}
    sizes = dict.fromkeys(order, 1)
    for start in reversed(order[1:]):
        sizes[parents[start]] += sizes[start]
    for start in successors:
        yield start, enter[start], enter[start] + sizes[start], enter[parents[start]]
