"""Numbers what each instruction of the program's own code can do, alike in both runs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from iced_x86 import FlowControl, Instruction, Mnemonic, OpKind, Register

from backslice.analyses.comparing.sources import Edit, Sources
from backslice.analyses.slicing.code_map import Line
from backslice.analyses.slicing.slicer import Slicer
from backslice.format.layout import Headers
from backslice.model import Range
from backslice.program.assembly import decode
from backslice.program.binaries import read_binary
from backslice.program.flow import Flows, Nesting
from backslice.program.ranges import covers
from backslice.session import Debugger
from backslice.symbols.descriptions import Function

COMPARING = Headers("comparing/protocol.h")

_MOST_LOOPS = (1 << COMPARING.CALLS_SHIFT - COMPARING.LOOPS_SHIFT) - 1
_NO_ACCESSES = (Mnemonic.LEA, Mnemonic.NOP, Mnemonic.PUSH, Mnemonic.POP)
_STACK_GUARD = 0x28
"""Where a thread keeps the random word that protects its frames."""


class Action(Enum):
    LINE = auto()
    CALL = auto()
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class Meaning:
    action: Action
    line: Line
    edit: Edit


class Sites:
    """Of one run. `numbers` is shared with the other run's."""

    def __init__(
        self, run: Debugger, sources: Sources, numbers: dict[object, int], accesses: set[Action]
    ) -> None:
        self._run, self._sources, self._numbers = run, sources, numbers
        self._code_map, self._listed = run.state(Slicer.of).code_map, accesses
        self._meanings: dict[int, Meaning] = {}
        found = dict(site for function in self._functions() for site in self._sites(function))
        self.encoded = b"".join(found[address] for address in sorted(found))

    def meaning(self, key: int) -> Meaning:
        return self._meanings[key % (1 << COMPARING.WORD_SHIFT)]

    def _functions(self) -> Iterator[Function]:
        """Those that ran."""
        starts = sorted({edge.start for edge in self._run.index.edges()})
        for module in self._run.recording.modules():
            project, function = self._run.symbols.code.project_ranges([module]), None
            for start in (each for each in starts if covers(project, each)):
                self._run.timeline.driver.check_interrupt()
                if function is None or not covers(sorted(function.ranges), start):
                    function = self._code_map.project_function(module, start)
                    yield from filter(None, [function])

    def _sites(self, function: Function) -> Iterator[tuple[int, bytes]]:
        module, bias = function.module, function.module.bias
        ranges = sorted(function.ranges, key=lambda span: span.start != function.entry)
        in_file = [Range(start - bias, end - bias) for start, end in ranges]
        blocks = Flows(read_binary(module.copy)).nesting(in_file)
        starts = (row.span.start for row in function.rows)
        lines = {start: self._code_map.line_of(function, start) for start in starts}
        line, nesting = next(filter(None, lines.values()), None), Nesting(0, False)
        accesses: Counter[object] = Counter()
        follows_call, guard = False, None
        for each in decode(module, ranges) if line else ():
            line, block = lines.get(each.ip) or line, blocks.get(each.ip - bias)
            assert line is not None
            nesting, (name, edit) = block or nesting, self._sources.identify(line.place)
            fields, is_head = {}, bool(block and block.is_head)
            if block or follows_call or each.ip in lines:
                fields["line"] = self._number(
                    (name, line.function, is_head), Action.LINE, line, edit
                )
            if each.ip == function.entry:
                called = Line(line.place, function.name)
                fields["call"] = self._number(function.name, Action.CALL, called, Edit.NONE)
            follows_call = each.flow_control in (FlowControl.CALL, FlowControl.INDIRECT_CALL)
            if each.segment_prefix == Register.FS and each.memory_displacement == _STACK_GUARD:
                guard = each.op0_register if each.mnemonic == Mnemonic.MOV else None
            elif each.op0_kind == OpKind.MEMORY and each.op1_register == guard:
                guard = None
            else:
                for action in filter(self._listed.__contains__, _accesses(each)):
                    accesses[name, action] += 1
                    which = (name, line.function, accesses[name, action])
                    fields[action.name.lower()] = self._number(which, action, line, edit)
            if fields:
                site = COMPARING["DeedSite"].pack(
                    address=each.ip,
                    loops=min(nesting.loops, _MOST_LOOPS),
                    is_head=is_head,
                    line_value=edit is Edit.CHANGED and self._sources.is_second,
                    **fields,
                )
                yield each.ip, site

    def _number(self, which: object, action: Action, line: Line, edit: Edit) -> int:
        number = self._numbers.setdefault((action, which), len(self._numbers) + 1)
        self._meanings.setdefault(number, Meaning(action, line, edit))
        return number


def _accesses(each: Instruction) -> Iterator[Action]:
    """What it may do. The tool lists only what it then does."""
    if each.flow_control != FlowControl.NEXT or each.mnemonic in _NO_ACCESSES:
        return
    if each.op0_kind == OpKind.MEMORY and each.mnemonic not in (Mnemonic.CMP, Mnemonic.TEST):
        yield Action.WRITE
    is_local = each.memory_base in (Register.RSP, Register.RBP)
    if not is_local and OpKind.MEMORY in map(each.op_kind, range(4)):
        yield Action.READ
