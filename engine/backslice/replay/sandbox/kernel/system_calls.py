"""Puts the sandbox's parts together, and finds the handler of each system call."""

import errno
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.replay.sandbox.alterations import Substitute
from backslice.replay.sandbox.branch_protocol import WORD, page_up
from backslice.replay.sandbox.kernel.channels import Outside
from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.descriptors import Descriptors
from backslice.replay.sandbox.kernel.dispositions import Dispositions
from backslice.replay.sandbox.kernel.file_calls import FileCalls
from backslice.replay.sandbox.kernel.file_end import BAD_ADDRESS, FileEnds
from backslice.replay.sandbox.kernel.filesystem import FileSystem
from backslice.replay.sandbox.kernel.locks import Locks
from backslice.replay.sandbox.kernel.memory import Memory
from backslice.replay.sandbox.kernel.outside import Pages
from backslice.replay.sandbox.kernel.polling import Polling
from backslice.replay.sandbox.kernel.queries import Queries
from backslice.replay.sandbox.kernel.seccomp import OPTIONS, Seccomp
from backslice.replay.sandbox.kernel.signals import WITH_A_MASK, Pending, Recall, Signals
from backslice.replay.sandbox.kernel.threads import THREAD_APART, Threads, keeps_files_apart
from backslice.replay.sandbox.kernel.timeouts import EXPIRY, POLLS, has_expired
from backslice.replay.sandbox.kernel.timers import Timers
from backslice.replay.sandbox.kernel.transfers import Transfers
from backslice.replay.sandbox.kernel.world import Request, Thread, World
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.calls import Call, as_int
from backslice.replay.sandbox.past.ledger import WRITES
from backslice.replay.sandbox.past.open_files import Kind
from backslice.replay.sandbox.past.paths import FORMS, absolute
from backslice.replay.sandbox.past.tree import DATA, Unknown

_PARTS: dict[type, str] = {
    Clocks: "clocks",
    Descriptors: "descriptors",
    Dispositions: "dispositions",
    Memory: "memory",
    FileCalls: "file_calls",
    Locks: "locks",
    Polling: "polling",
    Queries: "queries",
    Seccomp: "seccomp",
    Signals: "signals",
    Threads: "threads",
    Timers: "timers",
    Transfers: "transfers",
}
_OWNERS = {
    name.removeprefix("sys_"): part
    for kind, part in _PARTS.items()
    for name in vars(kind)
    if name.startswith("sys_")
}
_OTHERS_MAY_WAIT_FOR = ("futex", "close", "kill", "tkill", "tgkill", "shutdown", "exit")
_NEVER_RESTARTED = (
    *("nanosleep", "clock_nanosleep", "pause", "rt_sigsuspend", "rt_sigtimedwait"),
    *POLLS,
)
_SYSCALL_LENGTH = 2
_ROUTINE_ERRORS = (
    *(errno.EAGAIN, errno.EINTR, errno.ETIMEDOUT, errno.EINPROGRESS, errno.ECHILD),
    *(errno.ENOENT, errno.EEXIST, errno.ENOTTY, errno.ESPIPE, errno.ENOSYS),
)


class Kernel:
    """Most branches need few of the parts, so each is made when it is first used."""

    def __init__(self, world: World, recall: Recall) -> None:
        self._world = world
        self.clocks = Clocks(world)
        self.signals = Signals(world, self.clocks, recall)
        self.timers = self.signals.timers
        self.pages = Pages(world, lambda: self.files)
        self._file_ends = FileEnds(world, lambda source: self.files.file(source))
        for thread in world.threads.values():
            if thread.request and thread.request.name in EXPIRY:
                self.clocks.begin_wait(thread.request)

    @cached_property
    def files(self) -> FileSystem:
        world = self._world
        files = FileSystem(world, self.clocks)
        for source, place, call in self.pages.inherited_maps:
            files.file(source).maps.append(place)
            is_whole = (call.result, page_up(call.args[1])) == (place.address, place.size)
            if call.name == "mmap" and is_whole and source is not self._file_ends.overrun_file:
                self._file_ends.add(call, source, place.address)
        return files

    @cached_property
    def descriptors(self) -> Descriptors:
        return Descriptors(self._world, self.files)

    @property
    def dispositions(self) -> Dispositions:
        return self.signals.dispositions

    @cached_property
    def memory(self) -> Memory:
        return Memory(self._world, self.files, self.descriptors, self.pages)

    @cached_property
    def file_calls(self) -> FileCalls:
        return FileCalls(self._world, self.files, self.descriptors, self.clocks)

    @cached_property
    def locks(self) -> Locks:
        return Locks(self._world, self.files, self.descriptors)

    @cached_property
    def polling(self) -> Polling:
        return Polling(self._world, self.descriptors, self.clocks)

    @cached_property
    def queries(self) -> Queries:
        return Queries(self._world, self.descriptors)

    @cached_property
    def seccomp(self) -> Seccomp:
        return Seccomp(self._world, self.signals, self.threads)

    @cached_property
    def threads(self) -> Threads:
        return Threads(self._world, self.clocks, self.signals)

    @cached_property
    def transfers(self) -> Transfers:
        return Transfers(self._world, self.files, self.descriptors, self.signals)

    def substitute(self, substitute: Substitute) -> None:
        ledger = self._world.history.ledger
        if substitute.path is None:
            source = ledger.stdin
        else:
            try:
                source = self.files.substitute(absolute(ledger.first_cwd, substitute.path))
            except (OSError, Unknown):
                source = None
        if source and source.kind is Kind.FILE:
            self.files.file(source).substitute(substitute.data)
            self.files.substituted.add(source)
            self.files.touch(source, DATA)
        elif source and isinstance(channel := self.descriptors.channel(source), Outside):
            channel.substitute(substitute.data)
        else:
            raise BacksliceError(
                f"{substitute.path or 'stdin'} cannot be substituted: name a file that the program "
                "read, or record it with its stdin open."
            )

    def enter(self, request: Request) -> None:
        """What returned only after other threads had run is left until the thread's next turn."""
        request.thread.request = request
        if request.name in EXPIRY:
            self.clocks.begin_wait(request)
        hint = request.hint
        if hint is None:
            self.signals.release()
        is_late = hint is not None and (hint.deferred or hint.interrupted)
        if not is_late or request.refusal is not None or self._matters_to_others(request):
            self._attempt(request)

    def begin(self) -> None:
        """Others may get what a call from before the branch writes, before it returns."""
        if any(c.child and keeps_files_apart(c) for c in self._world.past("clone")):
            raise Ended(Ending.UNSUPPORTED, f"The branch cannot run beside {THREAD_APART}.")
        for thread in self._world.threads.values():
            request = thread.request
            if request and request.name in WRITES and self._matters_to_others(request):
                self._attempt(request)
        for file in self.files.mapped_files() if self.pages.inherited_maps else ():
            file.require_single_view()
        self._file_ends.follow()

    def fault(self, thread: Thread, number: int, code: int, address: int, pc: int) -> None:
        if number == signal.SIGSEGV and address in self._file_ends:
            number, code = signal.SIGBUS, BAD_ADDRESS
        self.signals.fault(thread, number, code, address, pc)

    def resume(self, request: Request) -> bool:
        """Returns whether the thread can run."""
        hint, thread = request.hint, request.thread
        request.has_turn = True
        if request.name in WITH_A_MASK:
            with suppress(OSError):
                self.signals.suspend_mask(request)
        if not (hint and hint.interrupted and self.signals.due(thread)) and self._attempt(request):
            return True
        if thread.request and (pending := self.signals.due(thread)):
            self._interrupt(request, pending)
        return thread.request is None

    def _matters_to_others(self, request: Request) -> bool:
        if request.hint and request.hint.interrupted:
            return False
        if request.name in WRITES:
            description = self.descriptors.table.get(as_int(request.args[0]))
            return description is not None and not description.stream
        return request.name in _OTHERS_MAY_WAIT_FOR

    def _handler(self, request: Request) -> Callable[[Request], int | None]:
        name = request.name
        if request.refusal is not None:
            return self.seccomp.refuse
        if name == "prctl" and as_int(request.args[0]) in OPTIONS:
            return self.seccomp.control
        if name in FORMS:
            return self.file_calls.on_path
        if name not in _OWNERS:
            return self.queries.answer
        handler: Callable[[Request], int | None] = getattr(
            getattr(self, _OWNERS[name]), f"sys_{name}"
        )
        return handler

    def _attempt(self, request: Request) -> bool:
        request.attempts += 1
        hint = request.hint
        if hint:
            self._world.progress = max(self._world.progress, hint.done or hint.entered)
        if hint and has_expired(hint) and (request.has_turn or not hint.deferred):
            self._expire(request, hint)
        if request.name in ("mmap", "munmap", "mprotect", "mremap"):
            self._file_ends.release(request)
        try:
            result = self._handler(request)(request)
        except OSError as error:
            result = -(error.errno or errno.EIO)
        except Unknown as lack:
            raise Ended(
                Ending.UNSUPPORTED, f"The branch stopped at `{request.name}`, which needed {lack}."
            ) from None
        if result is not None:
            self._complete(request, result)
        return result is not None

    def _expire(self, request: Request, hint: Call) -> None:
        """A wait times out as recorded only if nothing new could have happened meanwhile."""
        world, thread, deadline = self._world, request.thread, request.deadline
        if deadline is None or thread.script is None:
            return
        has_news = request.name in POLLS and self.polling.has_news(request)
        is_as_then = (
            world.is_as_at(thread.script.resumption(hint), apart_from=thread)
            and self.clocks.is_in_step(hint.done or 0)
            and all(deadline <= each for each in self.timers.deadlines().values())
        )
        if has_news or not (is_as_then or self.clocks.timed_out(request)):
            self.clocks.disown(request)
        elif is_as_then:
            self.clocks.catch_up(hint.done or 0)
            request.deadline = self.clocks.now()

    def _complete(self, request: Request, result: int) -> None:
        machine, thread = self._world.machine, request.thread
        thread.request = None
        if request.name in WITH_A_MASK and result != -errno.EINTR:
            self.signals.restore_mask(thread)
        is_as_then = request.hint and request.hint.result == result
        if result < 0 and is_as_then and request.refusal is None:
            self._doubt(request.name, -result)
        if machine.log:
            logged = C["SyscallResult"].pack(number=request.number, result=result & WORD)
            machine.record(C.EVENT_RESULT, thread.id, logged)
            for payload in request.descriptors:
                machine.record(C.EVENT_DESCRIPTOR, thread.id, payload)
            for payload in request.facts:
                machine.record(C.EVENT_FILE_FACT, thread.id, payload)
        if request.afterwards:
            request.afterwards()
        if request.returns:
            machine.set_registers(thread.id, {C.REG_RAX: result & WORD})
        if request.name == "mmap" and result > 0:
            description = self.descriptors.table.get(as_int(request.args[4]))
            self._file_ends.add(request, description.source if description else None, result)
        self._file_ends.follow()

    def _doubt(self, name: str, error: int) -> None:
        if error not in _ROUTINE_ERRORS and name not in FORMS:
            self._world.remark(
                f"`{name}` failed with {errno.errorcode.get(error, error)} as it did in the "
                "recording. The sandbox cannot always tell whether it still would."
            )

    def _interrupt(self, request: Request, pending: Pending) -> None:
        machine, thread, hint = self._world.machine, request.thread, request.hint
        if pending.recorded and pending.recorded.fatal:
            self.signals.deliver(thread, pending)
        if hint and hint.interrupted:
            restarts = hint.result is None
        else:
            restarts = self.signals.restarts(pending) and request.name not in _NEVER_RESTARTED
        if request.done:
            self._complete(request, request.done)
        elif restarts:
            thread.request = None
            again = machine.registers(thread.id).pc - _SYSCALL_LENGTH
            machine.set_registers(thread.id, {C.REG_RIP: again, C.REG_RAX: request.number})
        else:
            with suppress(OSError):
                self.clocks.interrupt_sleep(request)
            self._complete(request, -errno.EINTR)
