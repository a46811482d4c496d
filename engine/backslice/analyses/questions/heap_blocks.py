"""Finds between which clocks a block of glibc's allocator belonged to one owner."""

from backslice.analyses.questions.routines import Routine, routine_at
from backslice.model import Address, Module, Range
from backslice.program.binaries import read_binary
from backslice.program.ranges import covers
from backslice.replay.timeline.probes import CodeProbe, Probe
from backslice.session import Debugger
from backslice.symbols.agent import constant, operations, program, register

_ALLOCATORS = ("malloc", "calloc", "realloc", "memalign", "aligned_alloc", "valloc", "pvalloc")
_ONLY_IN_GLIBC = "__libc_malloc"


def block_lifetime(debugger: Debugger, address: int) -> Range | None:
    """Of the block that holds `address` at the cursor, or that last did. None if none has."""
    modules = debugger.timeline.modules()
    glibc = next((m for m in modules if _ONLY_IN_GLIBC in read_binary(m.copy).functions), None)
    if glibc is None:
        return None
    functions = read_binary(glibc.copy).functions

    def routine(name: str) -> Routine:
        return routine_at(debugger.symbols.code, glibc, functions[name] + glibc.bias, name)

    def in_block(at: int, name: str) -> CodeProbe:
        return CodeProbe(Address(at), _holds(name, address), (program(register(name)),))

    realloc = routine("realloc")
    ends = {
        at: name
        for each in _ALLOCATORS
        if each in functions
        for at, name in _ways_out(debugger, glibc, routine(each)).items()
    }
    moving = CodeProbe(realloc.entry, collect=(program(register("rdi")), _holds("rdi", address)))
    probes: list[Probe] = [in_block(at, name) for at, name in ends.items()]
    probes += moving, in_block(routine("free").entry, "rdi")

    now, born, died = debugger.clock, None, None
    resizing: dict[int, int | None] = {}
    debugger.index.prepare_for(debugger.index.whole_run)
    for hit in debugger.index.scan(probes, debugger.index.whole_run):
        if hit.probe is moving:
            resizing[hit.thread] = hit.values[0] if hit.values[1] else None
        if hit.condition_failed or (hit.probe is moving and not hit.values[1]):
            continue
        if hit.address not in ends:
            died = died or (hit.clock if hit.clock >= now else None)
            if died and hit.probe is not moving:
                break
        elif covers(realloc.ranges, hit.address) and resizing.get(hit.thread) == hit.values[0]:
            died = None  # It stayed in its place.
        elif hit.clock < now:
            born = hit.clock + 1
        else:
            died = died or hit.clock
            break
    return Range(born, died or debugger.index.whole_run.end) if born else None


def _ways_out(debugger: Debugger, module: Module, routine: Routine) -> dict[int, str]:
    """Each instruction at which an allocator has its result, and the register that holds it."""
    found: dict[int, str] = dict.fromkeys(routine.returns, "rax")
    for at, target in routine.jumps.items():
        if read_binary(module.copy).is_stub(target - module.bias):  # `memset`
            found[at] = "rdi"
        elif not covers(routine.ranges, target):
            tail = routine_at(debugger.symbols.code, module, target, routine.name)
            found |= dict.fromkeys(tail.returns, "rax")
    return found


def _holds(name: str, address: int) -> bytes:
    """Whether the block in a register holds the address. Its chunk's size lies just before it."""
    block, flags, header = register(name), 7, 8
    offset = constant(address) + block + operations("sub")
    size_word = block + constant(header) + operations("sub", "ref64")
    chunk_size = size_word + constant(2**64 - 1 - flags) + operations("bit_and")
    return program(offset, chunk_size, constant(header), "sub", "less_unsigned")
