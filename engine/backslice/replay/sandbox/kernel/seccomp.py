"""Applies the program's seccomp filters to a branch's system calls, as native/seccomp/ does."""

import errno
import signal
import struct

from backslice.format.layout import C
from backslice.model import ThreadId, Time
from backslice.replay.sandbox.kernel.bpf import run_filter
from backslice.replay.sandbox.kernel.frames import INFO_SIZE
from backslice.replay.sandbox.kernel.signals import FROM_KERNEL, Pending, Signals
from backslice.replay.sandbox.kernel.threads import Threads
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.filters import STRICT, Chain
from backslice.replay.timeline.syscall_names import syscall_name

_GET_MODE, _SET_MODE, _DROP_PRIVILEGES = 21, 22, 38  # options of prctl
OPTIONS = (_GET_MODE, _SET_MODE, _DROP_PRIVILEGES)
_SET_STRICT, _SET_FILTER = 0, 1
_FILTER_MODE = 2
_FROM_FILTER = 1
_LARGEST_ERROR = 4095
_ALLOWED_IF_STRICT = ("read", "write", "exit", "rt_sigreturn")


def _vdso_answers(pc: int, name: str, clock: int) -> bool:
    names_clock = name in ("clock_gettime", "clock_getres")
    return 0 <= pc - C.VDSO_START < C.VDSO_SIZE and (
        not names_clock or (0 <= clock < 32 and bool(C.VDSO_CLOCKS >> clock & 1))
    )


def refusal(chain: Chain, number: int, args: tuple[int, ...], pc: int) -> int | None:
    """What the filters return for the call, unless they let it be made."""
    if not chain or _vdso_answers(pc, name := syscall_name(number), as_int(args[0])):
        return None
    if chain == STRICT:
        return None if name in _ALLOWED_IF_STRICT else C.FILTER_KILL_THREAD
    data = struct.pack("<2I7Q", number & 0xFFFFFFFF, C.FILTER_ARCHITECTURE, pc, *args)
    verdicts = (run_filter(each, data) for each in chain)
    verdict = min(verdicts, key=lambda each: as_int(each & C.FILTER_ACTION))
    return None if verdict & C.FILTER_ACTION in (C.FILTER_ALLOW, C.FILTER_LOG) else verdict


def _operation(call: Arguments) -> tuple[int, int]:
    """With its flags, as `seccomp` takes them."""
    first, second = map(as_int, call.args[:2])
    return (second - 1, 0) if call.name == "prctl" else (first, second)


def _code(call: Arguments) -> bytes:
    (length,), (address,) = call.unpack("<H", call.args[2]), call.unpack("<Q", call.args[2] + 8)
    size, most = 8 * length, C.MAX_ARGUMENT_BYTES
    return b"".join(call.read(address + at, min(size - at, most)) for at in range(0, size, most))


def _drops_privileges(call: Call) -> bool:
    return as_int(call.args[0]) == _DROP_PRIVILEGES and call.result == 0


class Seccomp:
    def __init__(self, world: World, signals: Signals, threads: Threads) -> None:
        self._world = world
        self._signals = signals
        self._threads = threads
        self._has_dropped = any(map(_drops_privileges, world.past("prctl")))

    def refuse(self, request: Request) -> int | None:
        assert request.refusal is not None
        action, data = request.refusal & C.FILTER_ACTION, request.refusal & ~C.FILTER_ACTION
        thread, number = request.thread, request.number & ~C.CALL_FILTERED
        if action == C.FILTER_ERROR:
            return -min(data, _LARGEST_ERROR)
        if action in (C.FILTER_TRACE, C.FILTER_NOTIFY):
            return -errno.ENOSYS
        if action == C.FILTER_KILL_THREAD and len(self._world.threads) > 1:
            self._threads.sys_exit(request)
            return None
        if self._chain(thread.id) == STRICT:
            pending = Pending(signal.SIGKILL, FROM_KERNEL, thread.id)
        else:
            pc = self._world.machine.registers(thread.id).pc
            fields = signal.SIGSYS, data, _FROM_FILTER, pc, number & 0xFFFFFFFF
            info = struct.pack("<3i4xQ2I", *fields, C.FILTER_ARCHITECTURE).ljust(INFO_SIZE, b"\0")
            pending = Pending(signal.SIGSYS, _FROM_FILTER, thread.id, info)
        request.returns = False  # The register keeps the call's number.
        request.afterwards = lambda: self._signals.force(thread, pending, action == C.FILTER_TRAP)
        return number

    def control(self, request: Request) -> int:
        """For a `prctl` with one of the `OPTIONS`."""
        option = as_int(request.args[0])
        if option == _SET_MODE:
            return self.sys_seccomp(request)
        if option == _GET_MODE and self._chain(request.thread.id):
            return _FILTER_MODE
        if option == _GET_MODE:  # A container's filter counts too, and only the recording knows it.
            hint = request.same(0)
            is_like = hint and not self._world.history.filters.at(hint.thread, hint.entered)
            return hint.result or 0 if hint and is_like else 0
        if request.args[1:5] != (1, 0, 0, 0):
            return -errno.EINVAL
        self._has_dropped = True
        return 0

    def sys_seccomp(self, request: Request) -> int:
        """Only the kernel can say whether it takes a filter, so all must be as recorded."""
        operation, flags = _operation(request)
        hint = request.same(0, 1)
        if hint is None or bool(hint.args[2]) != bool(request.args[2]):
            request.unsupported("a new seccomp filter")
        if operation not in (_SET_STRICT, _SET_FILTER):
            if any(request.read_prefix(at, len(data)) != data for at, data in hint.inputs):
                request.unsupported()
            return request.repeat(hint, 2)
        has_code = operation == _SET_FILTER and hint.result != -errno.EFAULT
        code = _code(request) if has_code else b""
        if (has_code and code != _code(hint)) or not self._is_as_before(hint, request.thread.id):
            request.unsupported("a new seccomp filter")
        if hint.result == 0:
            world, payload = self._world, C["FilterAdded"].pack(flags=flags) + code
            world.machine.record(C.EVENT_FILTER, request.thread.id, payload)
            world.filters.add(world.machine.clock, request.thread.id, payload, list(world.threads))
        return hint.result or 0

    def _is_as_before(self, hint: Call, thread: ThreadId) -> bool:
        history = self._world.history
        earlier = (c for c in history.calls_named.get("prctl", ()) if c.entered < hint.entered)
        had = history.filters.at(hint.thread, Time(hint.entered - 1))
        return any(map(_drops_privileges, earlier)) == self._has_dropped and (
            had == self._chain(thread)
        )

    def _chain(self, thread: ThreadId) -> Chain:
        return self._world.filters.at(thread, self._world.machine.clock)
