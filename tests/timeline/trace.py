"""A naive model of a run: every instruction, with its frame found by counting calls and returns."""

from dataclasses import dataclass

from backslice.model import Range
from elftools.elf.elffile import ELFFile


@dataclass(frozen=True)
class Instruction:
    clock: int
    thread: int
    pc: int
    sp: int
    frames: tuple
    """The clock at which each open frame of its thread began, outermost first."""
    returns: bool
    total: bytes


def symbols_of(path):
    with path.open("rb") as file:
        return {
            symbol.name: Range(symbol["st_value"], symbol["st_value"] + symbol["st_size"])
            for symbol in ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        }


def is_call(code):
    code = code.lstrip(bytes([0x67, *range(0x40, 0x50)]))
    return code[0] == 0xE8 or (code[0] == 0xFF and code[1] >> 3 & 7 == 2)


def trace(timeline, first, last, total):
    """Visits each clock by plain replay, which uses none of the stepping code."""
    handlers = {signal.clock: signal.thread for signal in timeline.recording.signals()}
    stacks, called, previous, instructions = {}, {}, {}, []
    timeline.seek(first)
    for clock in range(first, last):
        timeline.forward(until=clock)
        thread, registers = timeline.current_thread, timeline.registers()
        stack = stacks.setdefault(thread, [])
        if called.pop(thread, False):
            stack.append((clock, registers.sp))
        if handlers.get(clock) == thread:  # the trampoline's frame, then the handler's
            stack += [(clock, registers.sp + 8), (clock, registers.sp)]
        # longjmp restores the stack pointer a few instructions before it leaves.
        jumped = not 0 < registers.pc - previous.get(thread, 0) < 4
        previous[thread] = registers.pc
        while jumped and stack and stack[-1][1] < registers.sp:
            stack.pop()
        code = timeline.read_memory(registers.pc, 8)
        called[thread] = is_call(code)
        instructions.append(
            Instruction(
                clock,
                thread,
                registers.pc,
                registers.sp,
                tuple(stack),
                code[0] == 0xC3,
                timeline.read_memory(total.start, 4),
            )
        )
    return instructions
