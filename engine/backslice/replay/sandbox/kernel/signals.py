"""Sends and delivers signals. One from outside arrives where its thread got it in the recording."""

import errno
import signal
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from backslice.format.layout import C
from backslice.model import (
    DIRECTION_FLAG,
    REGISTER_NAMES,
    Address,
    Registers,
    Signal,
    ThreadId,
    Time,
)
from backslice.replay.sandbox.branch_protocol import WORD
from backslice.replay.sandbox.kernel import dispositions, frames, saved_floats
from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.dispositions import MOST_SIGNALS, Dispositions, bit
from backslice.replay.sandbox.kernel.timeouts import TIMER_SIGNALS
from backslice.replay.sandbox.kernel.timers import Timers
from backslice.replay.sandbox.kernel.world import Request, Thread, World
from backslice.replay.sandbox.outcome import Ended, Ending
from backslice.replay.sandbox.past.calls import Arguments, Delivery, as_int
from backslice.replay.sandbox.past.tree import fail

Recall = Callable[[Time, ThreadId], Registers]

FROM_USER, FROM_KERNEL, FROM_QUEUE, FROM_THREAD = 0, 0x80, -1, -6
WITH_A_MASK = {"rt_sigsuspend": 0, "ppoll": 3, "epoll_pwait": 4, "pselect6": 5}

_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
_OF_FILTERS = (signal.SIGSYS, signal.SIGKILL)
_SENDERS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
_RED_ZONE = 128
_FIRST_QUEUED = 32
_KILLED_FROM_OUTSIDE = (
    "The original was killed from outside, and so was the branch when it had come as far."
)


@dataclass(eq=False)
class Pending:
    number: int
    code: int
    thread: ThreadId | None
    """None if any thread may take it."""
    info: bytes = b""
    recorded: Delivery | None = None
    held: bool = False
    """The program sent it as it did in the recording, so it can wait for its recorded place."""


def _is_synchronous(delivery: Delivery) -> bool:
    return delivery.number in (*_FAULTS, signal.SIGTRAP, *_OF_FILTERS) and delivery.code > 0


def _addressee(call: Arguments) -> tuple[int, int | None, int]:
    """The process, the thread if it names one, and the signal."""
    first, second, third = map(as_int, call.args[:3])
    if call.name in ("kill", "rt_sigqueueinfo"):
        return first, None, second
    return (0, first, second) if call.name == "tkill" else (first, second, third)


class Signals:
    def __init__(self, world: World, clocks: Clocks, recall: Recall) -> None:
        self._world = world
        self._machine = world.machine
        self._clocks = clocks
        self._recall = recall
        self.timers = Timers(world, clocks)
        self._pending: list[Pending] = []
        self._next: dict[Thread, int] = {}
        self._suspended_masks: dict[Thread, int] = {}
        self._interrupted: dict[int, Registers] = {}
        """For the address of each frame: the registers that go with it."""
        self._own = Counter(self._sent_to_itself(WORD))
        unhandled = Counter(self._sent_to_itself(world.start))
        if unhandled:
            past = (d for d in world.history.deliveries if d.clock <= world.start and not d.fatal)
            unhandled -= Counter(each.number for each in past)
            unhandled -= Counter(call.result or 0 for call in world.past("rt_sigtimedwait"))
        for thread in world.threads.values():
            last = thread.script.calls[thread.calls - 1] if thread.script and thread.calls else None
            if last and last.result == -errno.EPIPE and not thread.distance:
                unhandled[signal.SIGPIPE] += last.done_by(world.start)
        for number in list(unhandled.elements()):
            if self._is_awaited(number):
                self._pending.append(Pending(number, FROM_THREAD, None, held=True))
            elif unhandled[number] and (lost := self._undelivered(number)):
                self._pending.append(lost)
                unhandled[number] = 0

    @cached_property
    def dispositions(self) -> Dispositions:
        return Dispositions(self._world)

    def distance_to_next(self, thread: Thread) -> int | None:
        delivery = self._upcoming(thread)
        if delivery is None or delivery.position.calls != thread.calls or _is_synchronous(delivery):
            return None
        return max(delivery.position.distance - thread.distance, 0)

    def due(self, thread: Thread) -> Pending | None:
        self._collect(thread)
        for pending in list(self._pending):
            if pending.held or pending.thread not in (None, thread.id):
                continue
            if pending.recorded and pending.recorded.fatal and pending.number not in self._own:
                return pending
            if self.dispositions.blocks(thread.id, pending.number):
                continue
            if pending.thread is None and thread is not self._taker(pending.number, thread):
                continue
            if not self.dispositions.ignores(pending.number):
                return pending
            self._pending.remove(pending)
        return None

    def forget_parent(self) -> None:
        """A forked child has no pending signals, and no timers."""
        self._pending.clear()
        self.timers.clear()

    def release(self) -> bool:
        """The run has left its script, so none waits for its place. Returns whether any did."""
        held = [pending for pending in self._pending if pending.held]
        for pending in held:
            pending.held = False
        return bool(held)

    def send(self, pending: Pending, as_recorded: bool = False) -> None:
        pending.held = as_recorded and self._is_awaited(pending.number)
        same = (
            p for p in self._pending if (p.number, p.thread) == (pending.number, pending.thread)
        )
        if pending.held or pending.number >= _FIRST_QUEUED or not any(same):
            self._pending.append(pending)

    def expire_timers(self, idle: bool = False) -> None:
        for number, deadline in self.timers.deadlines(idle).items():
            if deadline <= self._clocks.now():
                self.timers.take_over(number)
                self.timers.ticked(number)
                self.send(Pending(number, FROM_KERNEL, None))

    def restarts(self, pending: Pending) -> bool:
        return bool(self.dispositions.action(pending.number).flags & dispositions.RESTART)

    def deliver(self, thread: Thread, pending: Pending) -> None:
        self._pending.remove(pending)
        if pending.recorded and pending.recorded.fatal and pending.number not in self._own:
            if pending.number not in (*TIMER_SIGNALS, signal.SIGPIPE):
                self._world.remark(_KILLED_FROM_OUTSIDE)
            raise self._killed(thread, pending.number, pending.code, None)
        self._enter_handler(thread, pending, None)

    def fault(self, thread: Thread, number: int, code: int, address: int, pc: int) -> None:
        """The instruction at `pc` cannot run, or has trapped."""
        is_trap = number == signal.SIGTRAP
        handler = self.dispositions.action(number).handler
        if handler <= dispositions.IGNORE or self.dispositions.blocks(thread.id, number):
            raise self._killed(thread, number, code, None if is_trap else address)
        pending = Pending(number, code, thread.id, frames.make_info(number, code, address))
        if (recorded := self._upcoming(thread)) and recorded.number == number:
            pending.recorded = recorded
        self._enter_handler(thread, pending, None if is_trap else (address, pc))

    def force(self, thread: Thread, pending: Pending, may_handle: bool) -> None:
        """For a seccomp filter's signal, which as a fault's can be neither blocked nor ignored."""
        state, number = self.dispositions, pending.number
        if not may_handle or state.ignores(number) or state.blocks(thread.id, number):
            raise self._killed(thread, number, pending.code, None)
        if (recorded := self._upcoming(thread)) and recorded.number == number:
            pending.recorded = recorded
        self._enter_handler(thread, pending, None)

    def restore_registers(
        self, thread: ThreadId, wanted: Registers, changes: dict[int, int]
    ) -> None:
        words = dict(enumerate(memoryview(wanted.image).cast("Q"))) | changes
        now = memoryview(self._machine.registers(thread).image).cast("Q")
        self._machine.set_registers(thread, {n: v for n, v in words.items() if v != now[n]})

    def _sent_to_itself(self, clock: int) -> list[int]:
        history = self._world.history
        calls = (call for name in _SENDERS for call in history.calls_named.get(name, ()))
        return [
            number
            for call in calls
            if call.entered <= clock and not call.result
            for process, _, number in [_addressee(call)]
            if process in (0, history.pid_at(call.entered)) and number
        ]

    def _undelivered(self, number: int) -> Pending | None:
        """What the program last sent to itself, if the recording ends before that arrives."""
        world = self._world
        sent = [call for call in world.past(*_SENDERS) if _addressee(call)[2] == number]
        taken = [each.clock for each in world.history.deliveries if each.number == number]
        taken += (c.done or c.entered for c in world.past("rt_sigtimedwait") if c.result == number)
        if not sent or world.past("signalfd4") or any(sent[-1].entered <= at for at in taken):
            return None
        system_id = _addressee(sent[-1])[1]
        if system_id is None:
            return Pending(number, FROM_USER, None, held=True)
        named = (each.id for each in world.threads.values() if each.system_id == system_id)
        return next((Pending(number, FROM_THREAD, each, held=True) for each in named), None)

    def _taker(self, number: int, asking: Thread) -> Thread:
        """The kernel offers a signal for the process to its main thread first."""
        main = next(iter(self._world.threads.values()))
        takes = main.system_id == self._world.pid and not self.dispositions.blocks(main.id, number)
        return main if takes else asking

    def _still_comes(self, recorded: Delivery) -> bool:
        """For a signal that came because time passed, which it may no longer do."""
        world = self._world
        return not world.has_strayed or (
            world.is_as_at(recorded.clock) and self._clocks.is_in_step(recorded.clock)
        )

    def _is_awaited(self, number: int) -> bool:
        coming = sum(
            each.number == number
            for thread in self._world.threads.values()
            if thread.script and self._upcoming(thread)
            for each in thread.script.deliveries[self._next[thread] :]
        )
        return coming > sum(each.held and each.number == number for each in self._pending)

    def _upcoming(self, thread: Thread) -> Delivery | None:
        if thread.script is None or not thread.script.deliveries:
            return None
        deliveries = thread.script.deliveries
        if thread not in self._next:
            self._next[thread] = bisect_right(
                deliveries, self._world.start, key=lambda each: Time(each.clock + each.fatal)
            )
        return deliveries[self._next[thread]] if self._next[thread] < len(deliveries) else None

    def _collect(self, thread: Thread) -> None:
        """Makes pending the recorded signal whose place the thread has reached."""
        while (recorded := self._upcoming(thread)) and recorded.position <= thread.position:
            number = recorded.number
            if any(
                p.recorded and p.number == number and p.thread == thread.id for p in self._pending
            ):
                return
            self._next[thread] += 1
            if _is_synchronous(recorded):
                if number in _OF_FILTERS and recorded.fatal and recorded.clock <= self._world.start:
                    raise self._killed(thread, number, recorded.code, None)
                continue
            if recorded.code <= FROM_USER and (number in self._own or number == signal.SIGPIPE):
                held = next((p for p in self._pending if p.held and p.number == number), None)
                if held is None:
                    continue
                self._pending.remove(held)
            elif recorded.code == FROM_KERNEL and number in TIMER_SIGNALS:
                if not self.timers.ticks_as_recorded(number):
                    continue
                if not self._still_comes(recorded):
                    self.timers.take_over(number)
                    continue
                self._clocks.catch_up(recorded.clock)
                self.timers.ticked(number)
            elif recorded.fatal and not (
                recorded.position.calls == thread.calls and self._still_comes(recorded)
            ):
                continue  # The user killed a run that hung, and the branch has got further.
            self._pending.append(Pending(number, recorded.code, thread.id, recorded=recorded))
            return

    def _killed(self, thread: Thread, number: int, code: int, address: int | None) -> Ended:
        self._machine.switch(thread.id)
        where = None if address is None else Address(address)
        return Ended(
            Ending.KILLED, signal=Signal(self._machine.clock, thread.id, number, code, where)
        )

    def _blank_frame(self, pending: Pending) -> bytearray:
        history = self._world.history
        if pending.recorded and pending.recorded.frame:
            parts = pending.recorded.frame
            return bytearray(b"".join(history.data[p.offset : p.offset + p.size] for p in parts))
        return bytearray(frames.LEAST_SIZE)

    def _enter_handler(
        self, thread: Thread, pending: Pending, fault: tuple[int, int] | None
    ) -> None:
        machine, number, state = self._machine, pending.number, self.dispositions
        action, stack = state.action(number), state.stacks[thread.id]
        if action.handler == dispositions.DEFAULT:
            raise self._killed(thread, number, pending.code, None)
        registers = machine.registers(thread.id)
        top = registers.sp - _RED_ZONE
        if action.flags & dispositions.ON_STACK and stack.size and not stack.holds(registers.sp):
            top = stack.base + stack.size
        frame = self._blank_frame(pending)
        address = ((top - len(frame)) & -16) - 8
        if address < 0 or not machine.can_write(address, len(frame)):
            code = pending.code if fault else FROM_KERNEL
            raise self._killed(thread, signal.SIGSEGV, code, fault[0] if fault else None)

        if fault:
            machine.emit(C.EVENT_FAULT, thread.id, fault[1].to_bytes(8, "little"))
            thread.distance += 1
        info = pending.info or frames.make_info(number, pending.code, self._world.pid)
        if pending.recorded and pending.recorded.frame and not pending.info:
            info = bytes(frame[frames.INFO : frames.INFO + frames.INFO_SIZE])
        mask = self._suspended_masks.pop(thread, state.masks[thread.id])
        frames.fill_frame(frame, address, registers, action.restorer, stack, mask, info)
        self._interrupted[address] = registers
        state.enter_handler(thread.id, number)

        logged = C["SignalInfo"].pack(
            number=number, code=pending.code & WORD, address=fault[0] if fault else 0
        )
        machine.record(C.EVENT_SIGNAL, thread.id, logged)
        machine.note(C.EVENT_SIGNAL, thread.id, logged)
        machine.write_memory(thread.id, address, bytes(frame), C.CAUSE_SIGNAL)
        entry = {"rip": action.handler, "rsp": address, "rdi": number}
        entry |= {"rsi": address + frames.INFO, "rdx": address + frames.CONTEXT}
        if registers.has_exact_floats and registers["eflags"] & DIRECTION_FLAG:
            entry["eflags"] = registers["eflags"] & ~DIRECTION_FLAG
        words = {REGISTER_NAMES.index(name): value for name, value in entry.items()}
        if registers.has_exact_floats:
            words |= saved_floats.HANDLER_START
        machine.set_registers(thread.id, words)

    def _registers_of(self, thread: ThreadId, frame: int) -> Registers:
        """Entering a handler changes none of the registers that its frame lacks."""
        if frame in self._interrupted:
            return self._interrupted[frame]
        for delivery in reversed(self._world.history.scripts[thread].deliveries):
            if delivery.clock <= self._world.start and [p.address for p in delivery.frame[:1]] == [
                frame
            ]:
                return self._recall(delivery.clock, thread)
        return self._machine.registers(thread)

    def sys_rt_sigreturn(self, request: Request) -> int:
        thread = request.thread
        address = self._machine.registers(thread.id).sp - 8
        frame = self._machine.read_memory(address, frames.INFO)
        if len(frame) < frames.INFO:
            raise self._killed(thread, signal.SIGSEGV, FROM_KERNEL, None)
        words, mask = frames.read_frame(frame)
        known = thread.id in self._world.history.scripts or address in self._interrupted
        saved = (
            self._registers_of(thread.id, address) if known else self._machine.registers(thread.id)
        )
        if saved.has_exact_floats:
            words[REGISTER_NAMES.index("eflags")] = frames.restored_flags(frame, saved["eflags"])
        floats = self._machine.read_memory(frames.floats_address(frame), saved_floats.SIZE)
        if saved.has_exact_floats and len(floats) == saved_floats.SIZE:
            words |= saved_floats.words_in(floats)
        self.restore_registers(thread.id, saved, words)
        self.dispositions.set_mask(thread.id, mask)
        request.returns = False
        return 0

    def sys_kill(self, request: Request) -> int:
        process, system_id, number = _addressee(request)
        hint = request.same(0, 1)
        if not 0 <= number <= MOST_SIGNALS:
            fail(errno.EINVAL)
        if process not in (0, self._world.pid):
            self._world.remark(f"A signal to process {process} was not sent.")
            return request.repeat(hint) if hint else -errno.ESRCH
        ids = {each.system_id: each.id for each in self._world.threads.values()}
        if system_id is not None and system_id not in ids:
            fail(errno.ESRCH)
        pending = Pending(
            number, FROM_USER if system_id is None else FROM_THREAD, ids.get(system_id or 0)
        )
        if request.name.endswith("queueinfo"):
            pending.code = FROM_QUEUE
            pending.info = request.read(
                request.args[2 if system_id is None else 3], frames.INFO_SIZE
            )
        if number and not request.inherited:
            self.send(pending, as_recorded=request.hint is not None)
        return 0

    sys_tkill = sys_tgkill = sys_rt_sigqueueinfo = sys_rt_tgsigqueueinfo = sys_kill

    def sys_pause(self, request: Request) -> None:
        return None

    def suspend_mask(self, request: Request) -> None:
        """For the calls that wait under a mask of their own."""
        thread, address = request.thread, request.args[WITH_A_MASK[request.name]]
        if address and request.name == "pselect6":
            (address,) = request.unpack("<Q", address)
        if address or request.name == "rt_sigsuspend":
            (mask,) = request.unpack("<Q", address)
            self._suspended_masks.setdefault(thread, self.dispositions.masks[thread.id])
            self.dispositions.set_mask(thread.id, mask)

    def restore_mask(self, thread: Thread) -> None:
        if thread in self._suspended_masks:
            self.dispositions.set_mask(thread.id, self._suspended_masks.pop(thread))

    def sys_rt_sigsuspend(self, request: Request) -> None:
        self.suspend_mask(request)

    def sys_rt_sigpending(self, request: Request) -> int:
        mine = {p.number for p in self._pending if p.thread in (None, request.thread.id)}
        request.pack("<Q", request.args[0], sum(map(bit, mine)))
        return 0

    def sys_rt_sigtimedwait(self, request: Request) -> int | None:
        (wanted,), hint = request.unpack("<Q", request.args[0]), request.same()
        mine = (p for p in self._pending if p.thread in (None, request.thread.id))
        if pending := next((each for each in mine if wanted & bit(each.number)), None):
            self._pending.remove(pending)
        is_unsent = hint and hint.result in self._own and self._world.has_strayed
        if hint and (hint.result == pending.number if pending else not is_unsent):
            return request.repeat(hint, 1)
        if pending:
            if request.args[1]:
                info = frames.make_info(pending.number, pending.code, self._world.pid)
                request.write(request.args[1], pending.info or info)
            return pending.number
        return -errno.EAGAIN if self._clocks.timed_out(request) else None
