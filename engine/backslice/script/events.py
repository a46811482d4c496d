"""The snapshots of calls, returns, memory accesses and system calls."""

from contextlib import suppress
from dataclasses import replace

from backslice.model import ThreadId
from backslice.replay.timeline.probes import Access, Hit
from backslice.replay.timeline.syscall_names import syscall_name
from backslice.script.batch import Batch
from backslice.script.errors import ScriptError, UnavailableValue
from backslice.script.machine_code import ends_frame_before
from backslice.script.snapshot import Entry, Snapshot
from backslice.script.value import WORD, Value
from backslice.symbols.descriptions import Bytecode
from backslice.symbols.descriptions import Value as Record
from backslice.symbols.errors import EvaluationError


class Call(Entry):
    """A snapshot of a callee as it starts. It has the call's time, so no return can share it."""

    __slots__ = ("_instruction",)
    _AFTER = 1

    def __init__(self, batch: Batch, hit: Hit) -> None:
        super().__init__(batch, hit.clock, hit.thread, hit.values[0])
        self._instruction = hit.address

    def _event(self) -> str:
        return "of a call to "

    def _shown_clock(self) -> int:
        return self._time + 1

    def _make_before(self, batch: Batch) -> Snapshot:
        return Snapshot(batch, self._time, self._thread, self._instruction)


class Return(Snapshot):
    __slots__ = ("_entry", "_rax")
    _AFTER = 1

    def __init__(self, batch: Batch, hit: Hit, entry: Entry | None = None) -> None:
        super().__init__(batch, hit.clock, hit.thread, hit.address)
        self._rax, self._entry = hit.values[0] or 0, entry

    def read_arg(self, x: str | int) -> Value:
        return self._entry.read_arg(x) if self._entry else super().read_arg(x)

    def read_retval(self) -> Value | None:
        reader, pc = self._reader, (self._entry or self).pc
        function = reader.function_at(pc, self._time)
        if function is None:
            return Value._known(self, WORD, self._rax)
        if function.is_void:
            return None
        if kind := reader.result_types.get(pc):
            return self._result(kind)
        with reader.working():
            reader.go(self._state_clock)
            record = reader.symbols.return_value(pc, ThreadId(self._thread))
            if record is None:
                raise UnavailableValue(
                    f"The debug information does not say where `{function.name}` leaves its result."
                )
            if pc not in reader.result_types and not reader.is_ambiguous(pc):
                reader.result_types[pc] = self._as_integer(record, pc)
        if kind := reader.result_types.get(pc):
            return self._result(kind)
        return Value._recorded(self, record)

    def _result(self, kind: Bytecode) -> Value:
        """A pointer is named by its register, so that what lies behind it is collected natively."""
        if kind.kind in ("pointer", "string") and self._is_in_own_function():
            with suppress(ScriptError):
                if (value := Value(self, f"({kind.type}) $rax"))._code:
                    value._number = self._rax
                    return value
        return Value._known(self, kind, self._rax)

    def _is_in_own_function(self) -> bool:
        """After a tail call it is not, and a type's name may mean something else."""
        function_at = self._reader.function_at
        return function_at(self.pc, self._time) == function_at((self._entry or self).pc, self._time)

    def _as_integer(self, record: Record, pc: int) -> Bytecode | None:
        """The type of a result that is all in rax."""
        if record.type in ("bool", "_Bool"):
            return replace(WORD, type=record.type, kind="bool", size=1)
        try:
            return None if record.number is None else self._reader.compile(f"({record.type}) 0", pc)
        except EvaluationError:
            return None

    def _event(self) -> str:
        return "of a return from "

    def _lead(self) -> int:
        """Variables are read while the frame pointer is still the function's own."""
        function = self._reader.function_at(self.pc, self._time)
        return int(ends_frame_before(function.module, function.ranges, self.pc)) if function else 0

    def _variables_address(self) -> int | None:
        return self.pc - self._lead()

    def _variables_clock(self) -> int:
        return self._time - self._lead()


class Touch(Snapshot):
    """An access to watched memory. It shows the place of the access, and the values after it."""

    __slots__ = ("_access", "_following")
    _AFTER = 1

    def __init__(self, batch: Batch, hit: Hit) -> None:
        super().__init__(batch, hit.clock, hit.thread, hit.values[0] or None)
        self._access, self._following = hit.access, hit.values[1] or None

    def _event(self) -> str:
        return "of a read in " if self._access is Access.READ else "of a write in "

    def _variables_address(self) -> int | None:
        return self._following

    def _variables_clock(self) -> int:
        return self._time + 1


class SystemCall(Snapshot):
    __slots__ = ("_arguments", "_number", "_result")

    def __init__(
        self, batch: Batch, time: int, thread: int, words: tuple[int, ...], result: int | None
    ) -> None:
        super().__init__(batch, time, thread, None)
        self._number, self._arguments, self._result = words[0], words[1:], result

    @property
    def syscall(self) -> str:
        return syscall_name(self._number)

    def read_arg(self, x: str | int) -> Value:
        if x not in range(len(self._arguments)):
            raise ScriptError(f"A system call's arguments are numbered 0 to 5, so {x!r} is none.")
        return Value._known(self, WORD, self._arguments[int(x)])

    def read_retval(self) -> Value | None:
        return None if self._result is None else Value._known(self, WORD, self._result)

    def _event(self) -> str:
        return f"of system call {self.syscall} in "
