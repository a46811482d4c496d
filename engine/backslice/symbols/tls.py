"""Where a thread keeps a module's thread-local variables, by the x86-64 ABI."""

from backslice.model import Address, Module, ThreadId
from backslice.program import elf
from backslice.symbols.machine import Machine

_TABLE_ENTRY = 16


def tls_block(machine: Machine, thread: ThreadId, module: Module) -> int | None:
    """The address of the thread's variables for the module, or None while it has none."""

    def word(address: int) -> int:
        data = machine.read_memory(Address(address), 8) if address > 0 else b""
        return int.from_bytes(data, "little", signed=True) if len(data) == 8 else 0

    thread_pointer = machine.registers(thread)["fs_base"]
    if not thread_pointer:
        return None
    if module.is_program:
        return thread_pointer - elf.elf_facts(module.copy).tls_size
    slot = elf.tls_slot(module.copy)
    content = word(module.bias + slot.address) if slot else 0
    if slot is None or content == 0:
        return None
    if slot.variable is not None:
        return thread_pointer + content - slot.variable
    table = word(thread_pointer + 8)
    if not 0 < content <= word(table - _TABLE_ENTRY):
        return None
    block = word(table + _TABLE_ENTRY * content)
    return block if block > 0 else None
