"""The program's state at one moment, read only as far as a script asks."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from backslice.model import REGISTER_NAMES, Module, ThreadId
from backslice.script.batch import Batch
from backslice.script.errors import ScriptError, UnavailableValue
from backslice.script.focus import innermost
from backslice.script.reader import Reader, unknown_variable
from backslice.script.value import ADDRESS, WORD, Value
from backslice.symbols.descriptions import Place, Scope
from backslice.terminal import printable_line

ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
MAX_FRAMES = 10_000


class StackFrame(NamedTuple):
    function: str | None
    file: str | None
    line: int | None
    pc: int

    def __str__(self) -> str:
        return _where(self.function, self.file, self.line, self.pc)


def _file_and_line(place: Place | None) -> tuple[str | None, int | None]:
    return (place.file, place.line) if place else (None, None)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names) or "none"


def _where(function: str | None, file: str | None, line: int | None, pc: int) -> str:
    name = function or hex(pc)
    return printable_line(f"{name} at {PurePath(file).name}:{line}") if file else name


class Snapshot:
    """One thread at one time. Two are equal if their times and threads are."""

    __slots__ = ("_batch", "_pc", "_thread", "_time")

    _AFTER = 0
    """1 if memory and registers are shown as the instruction at `time` left them."""

    def __init__(self, batch: Batch, time: int, thread: int, pc: int | None) -> None:
        """Not for scripts: snapshots come from an execution and its traces."""
        self._batch, self._time, self._thread, self._pc = batch, time, thread, pc
        batch.snapshots.append(self)

    @property
    def time(self) -> int:
        return self._time

    @property
    def thread(self) -> int:
        """Threads are numbered from 1, in order of creation."""
        return self._thread

    def get_thread_id(self) -> int:
        return self._thread

    @property
    def pc(self) -> int:
        if self._pc is not None:
            return self._pc
        with self._reader.working():
            self._reader.go(self._time)
            return self._reader.timeline.registers(ThreadId(self._thread)).pc

    @property
    def function(self) -> str | None:
        return self._scope().function

    @property
    def file(self) -> str | None:
        return _file_and_line(self._scope().place)[0]

    @property
    def line(self) -> int | None:
        return _file_and_line(self._scope().place)[1]

    @property
    def before(self) -> "Snapshot":
        """The state before the access, call or return. Any other snapshot is its own."""
        return self._batch.befores[self._time] if self._AFTER else self

    def read_var(self, x: str, frame: int = 0) -> Value:
        """A variable, or any C expression that only reads. `frame` counts as `stack` does."""
        if not isinstance(x, str):
            raise TypeError(f"A variable is named by a string, not by {x!r}.")
        return Value(self, x, frame + self._hidden_frames())

    def read_arg(self, x: str | int) -> Value:
        """An argument of the function, by its name or by its position from 0."""
        if known := self._batch.arguments.get((self._pc, x)):
            return Value(self, *known)
        reader, pc = self._reader, self.pc
        function = reader.function_at(pc, self._time)
        if function is None:
            if isinstance(x, str):
                message = f"`{self.function}` has no debug information, so give a position."
                raise unknown_variable(message, x, ())
            return self._raw_argument(x)
        found = self._argument_name(x, function.module), self._hidden_frames()
        if self._pc is not None and not reader.is_ambiguous(pc):
            self._batch.arguments[pc, x] = found
        return Value(self, *found)

    def read_retval(self) -> Value | None:
        """What the function or system call returns. None if it is nothing."""
        raise ScriptError(
            "Nothing is being returned here. Take a snapshot of `breakpoints(fn, index=-1)`, "
            "`all_returns()` or `syscalls(name)`."
        )

    def read_retaddrs(self) -> list[Value]:
        """The return addresses as they now stand on the stack, outermost first."""
        slots = self._reader.stacks.decode(self._batch.return_slots(self))
        return [Value._known(self, ADDRESS, content, address) for address, content in slots]

    def read_register(self, name: str) -> int:
        if name not in REGISTER_NAMES:
            raise unknown_variable(f"There is no register `{name}`.", name, REGISTER_NAMES)
        with self._reader.working():
            self._reader.go(self._state_clock)
            return self._reader.timeline.registers(ThreadId(self._thread))[name]

    def read_memory(self, address: int | Value, size: int) -> bytes:
        data = self._read_prefix(int(address), size, self._state_clock)
        if len(data) < size:
            raise UnavailableValue(
                f"Cannot access memory at address {int(address) + len(data):#x}."
            )
        return data

    def stack(self) -> list[StackFrame]:
        """The frames, innermost first."""
        with self._reader.working():
            self._reader.go(self._shown_clock())
            first = self._level_at(self.pc)
            frames = self._reader.symbols.stack(ThreadId(self._thread), first, MAX_FRAMES)
        return [StackFrame(f.function, *_file_and_line(f.place), f.pc) for f in frames]

    def backtrace(self) -> None:
        """Prints `stack`."""
        for level, frame in enumerate(self.stack()):
            print(f"#{level:<2} {frame}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        if self._reader.closed:
            return f"<Snapshot of thread {self._thread} at time {self._time}>"
        where = _where(self.function, self.file, self.line, self.pc)
        return f"<Snapshot {self._event()}{where}, thread {self._thread}>"

    # What follows is for the kinds of snapshot, their batches and their values.

    @property
    def _reader(self) -> Reader:
        return self._batch.reader

    @property
    def _state_clock(self) -> int:
        return self._time + self._AFTER

    def _identity(self) -> tuple[object, ...]:
        return self._reader, self._time, self._thread

    def _event(self) -> str:
        return "in "

    def _scope(self) -> Scope:
        scopes = self._reader.scopes_at(self.pc, self._time)
        return scopes[self._batch.focus(scopes)]

    def _level_at(self, address: int | None) -> int:
        """How many calls are inlined there, within the function that the snapshot is of."""
        batch = self._batch
        if address is None or batch.focus is innermost:
            return 0
        scopes = batch.reader.scopes_at(address, self._time)
        return batch.focus(scopes) if len(scopes) > 1 else 0

    def _hidden_frames(self) -> int:
        """Those that lie above its own when variables are read."""
        return self._level_at(self._variables_address())

    def _shown_clock(self) -> int:
        """When the thread stands at `pc`."""
        return self._time

    def _variables_address(self) -> int | None:
        """Where the thread stands when variables are read, if that is known without going there."""
        return self._pc

    def _variables_clock(self) -> int:
        return self._time

    def _destination(self) -> int:
        """The clock that `goto` goes to."""
        return self._shown_clock()

    def _make_before(self, batch: Batch) -> "Snapshot":
        return Snapshot(batch, self._time, self._thread, self._pc)

    def _argument_name(self, x: str | int, module: Module) -> str:
        parameters = self._reader.parameters_at(self.pc, self._level_at(self.pc), module)
        names = parameters.names
        if isinstance(x, str):
            if x in names:
                return x
            message = f"`{self.function}` has no argument `{x}`. It has: {_listed(names)}."
            raise unknown_variable(message, x, names)
        if not parameters.in_place:
            raise ScriptError(
                f"`{self.function}` was inlined or specialised, or has an unnamed parameter, so "
                f"the positions of its arguments are not known. Name one of: {_listed(names)}."
            )
        if not 0 <= x < len(names):
            raise ScriptError(
                f"`{self.function}` has no argument {x}. From 0, it has: {_listed(names)}."
            )
        return names[x]

    def _raw_argument(self, index: int) -> Value:
        raise ScriptError(
            f"`{self.function}` has no debug information, so its arguments are known only at its "
            "entry. Take a snapshot of `breakpoints(fn)`."
        )

    def _read_prefix(self, address: int, size: int, clock: int) -> bytes:
        with self._reader.working():
            self._reader.go(clock)
            return self._reader.timeline.read_memory(address, size)

    def _fields_of(self, expression: str, level: int) -> list[str]:
        with self._reader.working():
            frame = self._reader.frame(self._variables_clock(), self._thread, level)
            wholes = self._reader.symbols.complete(f"{expression}.", frame)
            return [whole.rpartition(".")[2] for whole in wholes]

    def _names_in_scope(self, level: int) -> list[str]:
        with self._reader.working():
            symbols = self._reader.symbols
            frame = self._reader.frame(self._variables_clock(), self._thread, level)
            values = (*symbols.arguments(frame), *symbols.locals(frame), *symbols.globals(frame))
            return [re.sub(" @.*", "", value.name) for value in values]


class Entry(Snapshot):
    """Where a function may be about to begin. Its variables are read past its prologue."""

    __slots__ = ()

    def _body(self) -> int | None:
        bodies, pc = self._batch.prologue_ends, self._pc
        if pc in bodies:
            return bodies[pc]
        function = self._reader.function_at(self.pc, self._time)
        body = function.body if function and function.entry == pc != function.body else None
        if not self._reader.is_ambiguous(self.pc):
            bodies[pc] = body
        return body

    def _variables_address(self) -> int | None:
        return self._body() or self._pc

    def _variables_clock(self) -> int:
        body = self._body()
        return self._batch.body_clock(self, body) if body else self._shown_clock()

    def _destination(self) -> int:
        return self._variables_clock()

    def _raw_argument(self, index: int) -> Value:
        if index < 0:
            raise ScriptError("Arguments are counted from 0.")
        if index < len(ARGUMENT_REGISTERS):
            return Value(self, f"({WORD.type}) ${ARGUMENT_REGISTERS[index]}")
        return Value(self, f"(({WORD.type} *) $rsp)[{index - len(ARGUMENT_REGISTERS) + 1}]")
