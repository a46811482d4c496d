"""Starts and ends threads, and lets them wait for each other."""

import errno
import struct

from backslice.format.layout import C
from backslice.model import ThreadId
from backslice.record.launch import MAX_THREADS
from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.signals import Signals
from backslice.replay.sandbox.kernel.timeouts import FUTEX_OPERATION, is_futex_wait
from backslice.replay.sandbox.kernel.world import CHILDREN_AS_RECORDED, Request, Thread, World
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.tree import fail

_THREAD, _SET_TLS, _PARENT_TID, _CLEAR_TID, _CHILD_TID = 1 << 16, 1 << 19, 1 << 20, 1 << 21, 1 << 24
_WAKE, _REQUEUE, _COMPARE_REQUEUE, _WAKE_BITSET = 1, 3, 4, 10
_WAITERS, _OWNER_DIED = 1 << 31, 1 << 30
_MOST_ROBUST = 2048
_SET_GS, _SET_FS, _GET_FS, _GET_GS = 0x1001, 0x1002, 0x1003, 0x1004
_SET_NAME, _NAME_SIZE = 15, 16
_FOLDER_AND_DESCRIPTORS = 0x600

THREAD_APART = "a thread with its own descriptors or working folder"


def keeps_files_apart(clone: Arguments) -> bool:
    return bool(~clone.args[0] & _FOLDER_AND_DESCRIPTORS)


class Threads:
    def __init__(self, world: World, clocks: Clocks, signals: Signals) -> None:
        self._world = world
        self._machine = world.machine
        self._clocks = clocks
        self._signals = signals
        self._started = sum(each.start <= world.start for each in world.history.scripts.values())
        self._cleared_at_exit: dict[ThreadId, int] = {}
        self._robust_lists = {call.thread: call.args[0] for call in world.past("set_robust_list")}
        for call in world.past("set_tid_address", "clone"):
            if call.name == "set_tid_address":
                self._cleared_at_exit[call.thread] = call.args[0]
            elif call.child and call.args[0] & _CLEAR_TID:
                self._cleared_at_exit[call.child] = call.args[3]

    def sys_getpid(self, request: Request) -> int:
        return self._world.pid

    def sys_gettid(self, request: Request) -> int:
        return request.thread.system_id

    def sys_set_tid_address(self, request: Request) -> int:
        self._cleared_at_exit[request.thread.id] = request.args[0]
        return request.thread.system_id

    def sys_set_robust_list(self, request: Request) -> int:
        self._robust_lists[request.thread.id] = request.args[0]
        return 0

    def sys_arch_prctl(self, request: Request) -> int:
        code, value, thread = as_int(request.args[0]), request.args[1], request.thread.id
        if code in (_SET_FS, _SET_GS):
            word = C.REG_FS_BASE if code == _SET_FS else C.REG_GS_BASE
            self._machine.set_registers(thread, {word: value})
        elif code in (_GET_FS, _GET_GS):
            name = "fs_base" if code == _GET_FS else "gs_base"
            request.pack("<Q", value, self._machine.registers(thread)[name])
        else:
            fail(errno.EINVAL)
        return 0

    def sys_prctl(self, request: Request) -> int:
        if as_int(request.args[0]) != _SET_NAME:
            hint = request.same(0)
            return request.repeat(hint, 1) if hint else -errno.EINVAL
        name = request.read_prefix(request.args[1], _NAME_SIZE - 1).partition(b"\0")[0]
        owner = C["ThreadStart"].pack(system_id=request.thread.system_id)
        self._machine.note(C.NOTE_THREAD_NAME, request.thread.id, owner + name)
        return 0

    def sys_fork(self, request: Request) -> int:
        hint = request.same()
        if hint is None or hint.child:
            request.unsupported(f"`{request.name}`, a new process")
        if hint.result == 0:
            return self._become_child(request, hint)
        self._world.remark(CHILDREN_AS_RECORDED)
        request.repeat_mappings(hint)
        return request.repeat_in_place(hint)

    sys_vfork = sys_fork

    def _become_child(self, request: Request, recorded: Call) -> int:
        """The recording is the child's, so the branch leaves the parent behind too."""
        world, machine, thread = self._world, self._machine, request.thread
        world.pid = thread.system_id = world.history.pid_at(recorded.entered)
        world.remark("The parent process was not run beyond the fork: what it did is as recorded.")
        machine.note(C.NOTE_FORKED, thread.id, C["ThreadStart"].pack(system_id=world.pid))
        for other in [each for each in world.threads.values() if each is not thread]:
            self._end(other)
        for kind, payload in recorded.mappings:  # what `madvise` kept from children
            machine.emit(kind, thread.id, payload)
        flags, child_tid = (request.args[0], request.args[3]) if request.name == "clone" else (0, 0)
        if flags & _CHILD_TID:
            request.pack("<I", child_tid, world.pid)
        self._cleared_at_exit = {thread.id: child_tid if flags & _CLEAR_TID else 0}
        self._signals.forget_parent()
        return 0

    def sys_clone(self, request: Request) -> int:
        flags, stack, parent_tid, child_tid, tls, _ = request.args
        if not flags & _THREAD:
            return self.sys_fork(request)
        world, machine, hint = self._world, self._machine, request.same()
        if keeps_files_apart(request):
            request.unsupported(THREAD_APART)
        if len(world.threads) >= MAX_THREADS:
            fail(errno.EAGAIN)
        script = world.history.scripts[hint.child] if hint and hint.child else None
        self._started += 1
        unused = max(each.system_id for each in world.history.scripts.values()) + self._started
        child = Thread(ThreadId(self._started), script.system_id if script else unused, script)
        for flag, address in (_PARENT_TID, parent_tid), (_CHILD_TID, child_tid):
            if flags & flag and machine.can_write(address, 4):
                request.pack("<I", address, child.system_id)
        if flags & _CLEAR_TID:
            self._cleared_at_exit[child.id] = child_tid

        words = dict(enumerate(memoryview(machine.registers(request.thread.id).image).cast("Q")))
        words[C.REG_RAX] = 0
        words[C.REG_RSP] = stack or words[C.REG_RSP]
        words[C.REG_FS_BASE] = tls if flags & _SET_TLS else words[C.REG_FS_BASE]

        def start() -> None:
            started = C["ThreadStart"].pack(system_id=child.system_id)
            machine.emit(C.EVENT_THREAD_START, child.id, started)
            machine.note(C.EVENT_THREAD_START, child.id, started)
            machine.set_registers(child.id, words)

        request.afterwards = start
        masks = self._signals.dispositions.masks
        masks[child.id] = masks[request.thread.id]
        world.filters.inherit(machine.clock, child.id, request.thread.id)
        world.threads[child.id] = child
        return child.system_id

    def sys_exit_group(self, request: Request) -> int:
        raise Ended(Ending.EXITED, exit_code=request.args[0] & 0xFF)

    def sys_exit(self, request: Request) -> None:
        thread, threads = request.thread, self._world.threads
        if len(threads) == 1:
            self.sys_exit_group(request)
        self._release_robust_mutexes(request)
        address = self._cleared_at_exit.get(thread.id, 0)
        if self._machine.can_write(address, 4):
            request.pack("<I", address, 0)
            self._wake(address)
        world = self._world
        ended = request.hint.entered if request.hint else world.history.end + 1
        world.latest_exit = max(world.latest_exit, ended)
        self._end(thread)
        if self._machine.thread == thread.id:
            self._machine.switch(next(iter(threads)))

    def _end(self, thread: Thread) -> None:
        del self._world.threads[thread.id]
        self._machine.emit(C.EVENT_THREAD_EXIT, thread.id)
        self._machine.note(C.EVENT_THREAD_EXIT, thread.id)

    def sys_futex(self, request: Request) -> int | None:
        operation = request.args[1] & FUTEX_OPERATION
        if is_futex_wait(request.name, request.args):
            return self._wait(request)
        if operation not in (_WAKE, _WAKE_BITSET, _REQUEUE, _COMPARE_REQUEUE):
            request.unsupported(f"`futex` operation {operation}")
        woken = self._wake(request.args[0], is_new=request.thread.is_astray)
        hint = request.same(0, 1)
        return request.repeat(hint) if hint else min(woken, max(as_int(request.args[2]), 0))

    def _wait(self, request: Request) -> int | None:
        """A waiter may be woken for nothing, so a recorded wake-up is always a right answer."""
        address, _, expected, timeout = request.args[:4]
        hint = request.same(0, 1)
        if hint and (hint.result != -errno.ETIMEDOUT or timeout):
            return None if hint.deferred and not request.has_turn else hint.result
        if request.woken:
            return 0
        if request.attempts == 1 and request.unpack("<i", address) != (as_int(expected),):
            if request.has_turn or not request.hint or request.hint.result is not None:
                fail(errno.EAGAIN)
            request.woken = True  # It never returned in the recording, so the others go first.
            return None
        return -errno.ETIMEDOUT if self._clocks.timed_out(request) else None

    def _wake(self, address: int, is_new: bool = False) -> int:
        """All of them, since the kernel may have chosen any."""
        requests = (thread.request for thread in self._world.threads.values())
        waiting = [
            r for r in requests if r and is_futex_wait(r.name, r.args) and r.args[0] == address
        ]
        for request in waiting:
            request.woken = True
            if is_new:
                self._clocks.disown(request)
        return len(waiting)

    def _release_robust_mutexes(self, request: Request) -> None:
        read, head = self._machine.read_memory, self._robust_lists.get(request.thread.id, 0)
        if len(data := read(head, 16)) < 16:
            return
        entry, offset = struct.unpack("<Qq", data)
        for _ in range(_MOST_ROBUST):
            entry &= ~1
            if entry == head or not self._machine.can_write(entry + offset, 4):
                return
            word = int.from_bytes(read(entry + offset, 4), "little")
            if word & ~(_WAITERS | _OWNER_DIED) == request.thread.system_id:
                request.pack("<I", entry + offset, word & _WAITERS | _OWNER_DIED)
                self._wake(entry + offset)
            entry = int.from_bytes(read(entry, 8), "little")
