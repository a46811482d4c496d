"""Answers gdb's remote protocol with the state of a machine. It neither writes nor moves."""

import re
from collections.abc import Callable

from backslice.model import Address, ThreadId
from backslice.symbols import registers
from backslice.symbols.link_map import LinkMap
from backslice.symbols.machine import Machine, program_among
from backslice.symbols.remote import escape
from backslice.symbols.sysroot import Sysroot
from backslice.symbols.tls import tls_block
from backslice.terminal import printable_line

OK, ERROR, UNSUPPORTED = "OK", "E01", ""
_COMMAND = re.compile(r"([qQv][A-Za-z]+\??|.)[:;,]?(.*)", re.DOTALL)
_MAX_READ = 1 << 15
_ADDRESS_LIMIT = 1 << 63


class Stub:
    def __init__(self, machine: Machine, auxv: bytes, sysroot: Sysroot) -> None:
        self._machine = machine
        self._auxv = auxv
        self._selected: ThreadId | None = None
        self._link_map = LinkMap(sysroot)
        self._program = program_among(machine.modules())
        self._reads_xml = False
        self.features = [f"PacketSize={2 * _MAX_READ:x}", "QStartNoAckMode+", "qXfer:auxv:read+"]
        self.handlers: dict[str, Callable[[str], str]] = {
            "qSupported": self._agree_on_features,
            "QStartNoAckMode": lambda _: OK,
            "qAttached": lambda _: "1",
            "?": lambda _: self.stop_reply(0, machine.current_thread),
            "qC": lambda _: f"QC{machine.current_thread:x}",
            "T": lambda thread: OK if self.is_alive(int(thread, 16)) else ERROR,
            "qfThreadInfo": lambda _: "m" + ",".join(f"{t.id:x}" for t in machine.threads()),
            "qsThreadInfo": lambda _: "l",
            "qThreadExtraInfo": self._thread_name,
            "H": self.select_thread,
            "g": self._read_registers,
            "m": self._read_memory,
            "qXfer": self._read_document,
            "qGetTLSAddr": self._thread_local_address,
            "D": lambda _: OK,
            "vKill": lambda _: OK,
            **dict.fromkeys("GPMX", lambda _: ERROR),
        }

    def answer(self, packet: bytes) -> bytes:
        match = _COMMAND.fullmatch(packet.decode("latin-1"))
        if match is None or match[1] not in self.handlers:
            return b""
        try:
            return self.handlers[match[1]](match[2]).encode("latin-1")
        except ValueError:
            return ERROR.encode()

    def stop_reply(self, signal: int, thread: ThreadId, details: str = "") -> str:
        # gdb takes it that later requests are about the thread that stopped.
        self._selected = thread
        return f"T{signal:02x}thread:{thread:x};{details}"

    def is_alive(self, thread: int) -> bool:
        return any(known.id == thread for known in self._machine.threads())

    def select_thread(self, argument: str) -> str:
        if argument.startswith("g"):
            number = int(argument[1:], 16)
            self._selected = ThreadId(number) if number > 0 else None
        return OK

    def _agree_on_features(self, offered: str) -> str:
        self._reads_xml = "xmlRegisters" in offered
        return ";".join(self.features + ["qXfer:features:read+"] * self._reads_xml)

    def _read_registers(self, _: str) -> str:
        if self._selected is not None and not self.is_alive(self._selected):
            return ERROR
        return registers.encode(self._machine.registers(self._selected), self._reads_xml).hex()

    def _read_memory(self, argument: str) -> str:
        address, size = (int(field, 16) for field in argument.split(","))
        if address >= _ADDRESS_LIMIT:
            return ERROR
        data = self._link_map.read(self._machine.modules, address, size)
        if data is None:
            data = self._machine.read_memory(Address(address), min(size, _MAX_READ))
            data = self._link_map.redirect(self._program, address, data)
        return data.hex() or ERROR

    def _read_document(self, argument: str) -> str:
        name, _, _, window = argument.split(":")
        if name not in ("auxv", "features"):
            return UNSUPPORTED
        document = self._auxv if name == "auxv" else registers.target_description().encode()
        start, size = (int(field, 16) for field in window.split(","))
        end = start + size // 2  # escapes may double it
        return ("m" if end < len(document) else "l") + escape(document[start:end]).decode("latin-1")

    def _thread_name(self, number: str) -> str:
        names = (each.name for each in self._machine.threads() if each.id == int(number, 16))
        return printable_line(next(names, "")).encode().hex()

    def _thread_local_address(self, argument: str) -> str:
        thread, offset, link_map = (int(field, 16) for field in argument.split(","))
        module = self._link_map.module_of(link_map) or self._program  # a static one has no list
        block = tls_block(self._machine, ThreadId(thread), module)
        # The padding keeps an address such as e01 from reading as an error.
        return ERROR if block is None else f"{block + offset:016x}"
