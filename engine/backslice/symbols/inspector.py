"""A gdb that is always ready: started when needed, replaced when lost, and kept up to date."""

import base64
import json
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from backslice.errors import BacksliceError, Cancelled, RecordingError, SetupError
from backslice.model import Module
from backslice.symbols.errors import EvaluationError, GdbError
from backslice.symbols.launch import NO_PYTHON
from backslice.symbols.machine import Machine, program_among
from backslice.symbols.mi import SET_UP, Gdb, Lost, Refused
from backslice.symbols.stub import Stub
from backslice.symbols.sysroot import Sysroot, missing_split_file
from backslice.terminal import printable_line

if TYPE_CHECKING:
    from backslice.format.recording import Recording

T = TypeVar("T")


class Inspector:
    """One thread at a time, except `interrupt`."""

    def __init__(
        self,
        machine: Machine,
        recording: "Recording",
        extend: Callable[[Stub], None] | None = None,
    ) -> None:
        """`extend` may teach the stub to write and to run."""
        self._extend = extend
        self._machine = machine
        self._recording = recording
        self._sysroot: Sysroot | None = None
        self._gdb: Gdb | None = None
        self._prepared: Gdb | None = None
        self._modules: list[Module] = []
        self._state: Hashable = None
        self._interrupted = False

    @property
    def pid(self) -> int | None:
        return self._gdb.pid if self._gdb else None

    def prepare(self) -> None:
        """Lets gdb start up in the background, so that the first question need not wait for it."""
        if not (self._gdb or self._prepared):
            with suppress(SetupError):  # The first question will say so.
                self._prepared = Gdb(self._folder())

    def close(self) -> None:
        self._discard()
        if self._prepared:
            self._prepared.close()
            self._prepared = None
        if self._sysroot:
            self._sysroot.close()
            self._sysroot = None

    def interrupt(self) -> None:
        self._interrupted = True

    def ask(self, state: Hashable, query: str, **arguments: object) -> Any:
        """Run a query of the package `inside`. gdb forgets what it has seen if `state` is new."""

        def work(gdb: Gdb) -> Any:
            stale, self._state = state != self._state, None
            self._follow_modules(gdb)
            answer = self._query(gdb, query, arguments, stale)
            self._state = state
            return answer

        answer = self._attempt(work, EvaluationError)
        if "error" in answer:
            raise EvaluationError(printable_line(answer["error"]))
        return answer["result"]

    def run(self, command: str, error: type[BacksliceError]) -> dict[str, Any]:
        """Run a command of the machine interface, and raise `error` if gdb refuses it."""

        def work(gdb: Gdb) -> dict[str, Any]:
            self._follow_modules(gdb)
            return self._run(gdb, command)

        return self._attempt(work, error)

    def _attempt(self, work: Callable[[Gdb], T], error: type[BacksliceError]) -> T:
        self._interrupted = False
        try:
            with suppress(Lost):
                return self._once(work)
            return self._once(work)
        except Refused as refusal:
            if self._interrupted:
                raise Cancelled from None
            raise error(printable_line(str(refusal))) from None
        except Lost as loss:
            raise GdbError(
                missing_split_file(self._recording.folder, self._machine.modules())
                or f"gdb {loss} twice on this question. Other questions may still work; "
                "otherwise put a newer gdb on PATH."
            ) from None

    def _once(self, work: Callable[[Gdb], T]) -> T:
        try:
            if self._gdb and program_among(self._machine.modules()) not in self._modules:
                self._discard()
            result = work(self._gdb or self._start())
        except Refused:
            if self._interrupted:
                self._absorb_interrupt()
            raise
        except BaseException:
            self._discard()
            raise
        if self._interrupted:
            # Parts of the answer may be error messages that the interrupt caused.
            self._absorb_interrupt()
            raise Cancelled
        return result

    def _absorb_interrupt(self) -> None:
        """The signal may have come too late, and would then cancel the next command."""
        self._state = None
        try:
            if self._gdb:
                with suppress(Refused):
                    self._gdb.run("-backslice-settle", lambda: False)
        except Lost:
            self._discard()

    def _folder(self) -> Sysroot:
        self._sysroot = self._sysroot or Sysroot(self._recording.folder)
        return self._sysroot

    def _start(self) -> Gdb:
        sysroot = self._folder()
        stub = Stub(self._machine, self._recording.auxv, sysroot)
        if self._extend:
            self._extend(stub)
        gdb = self._gdb = self._prepared or Gdb(sysroot)
        self._prepared = None
        self._modules = list(self._machine.modules())
        self._state = None
        program = program_among(self._modules)
        for module in self._modules:  # while gdb starts up
            sysroot.name_of(module)
        sysroot.offer_loader(program, self._modules)
        # Starting is not interrupted: it is short, and half a start would be of no use.
        try:
            # It has run this already, but said nothing of a failure.
            gdb.run(f'-interpreter-exec console "{SET_UP}"', lambda: False)
        except Refused as refusal:
            raise SetupError(NO_PYTHON.format(gdb=gdb.path)) from refusal
        try:
            # This command knows no escapes. From gdb's own folder, the path needs none.
            path = sysroot.path_of(program).relative_to(sysroot.folder)
            gdb.run(f"-file-exec-and-symbols {path}", lambda: False)
            gdb.attach(stub)
        except Refused as refusal:
            raise RecordingError(
                printable_line(f"gdb cannot load {program.path}: {refusal} Record the run again.")
            ) from None
        return gdb

    def _follow_modules(self, gdb: Gdb) -> None:
        modules = list(self._machine.modules())
        if modules != self._modules:
            self._query(gdb, "reload_libraries", {}, stale=True)
            self._modules = modules

    def _query(self, gdb: Gdb, query: str, arguments: dict[str, object], stale: bool) -> Any:
        request = base64.b64encode(json.dumps([query, arguments, stale]).encode()).decode()
        return json.loads(base64.b64decode(self._run(gdb, f"-backslice {request}")["answer"]))

    def _run(self, gdb: Gdb, command: str) -> dict[str, Any]:
        return gdb.run(command, lambda: self._interrupted)

    def _discard(self) -> None:
        gdb, self._gdb = self._gdb, None
        if gdb:
            gdb.close()
