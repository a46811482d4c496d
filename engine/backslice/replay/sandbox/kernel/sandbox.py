"""Runs a branch: chooses a thread, lets it run, and answers whatever stopped it."""

import signal
import struct
from bisect import bisect_right
from collections.abc import Sequence

from backslice.errors import BacksliceError
from backslice.format.events import signed
from backslice.format.layout import C
from backslice.model import REGISTER_NAMES, Progress, Registers, ThreadId
from backslice.record.channel import ToolGone
from backslice.replay.sandbox.alterations import Alteration, Substitute
from backslice.replay.sandbox.applying import Alterer
from backslice.replay.sandbox.branch_protocol import READ, B, accessible
from backslice.replay.sandbox.kernel.dispositions import IGNORE
from backslice.replay.sandbox.kernel.filesystem import WrittenFiles
from backslice.replay.sandbox.kernel.outside import SharedChanges
from backslice.replay.sandbox.kernel.schedule import Permit, Schedule, align
from backslice.replay.sandbox.kernel.seccomp import refusal
from backslice.replay.sandbox.kernel.signals import FROM_KERNEL, Recall
from backslice.replay.sandbox.kernel.system_calls import Kernel
from backslice.replay.sandbox.kernel.timeouts import POLLS
from backslice.replay.sandbox.kernel.world import Request, Thread, World
from backslice.replay.sandbox.machine import Machine, Stop
from backslice.replay.sandbox.outcome import Ended, Ending, Limits, Outcome
from backslice.replay.sandbox.past.calls import Script
from backslice.replay.sandbox.past.history import History
from backslice.replay.sandbox.past.ledger import READS
from backslice.replay.timeline.driver import LEG
from backslice.replay.timeline.forward import NEVER
from backslice.replay.timeline.syscall_names import syscall_name

_ARGUMENTS = tuple(REGISTER_NAMES.index(name) for name in ("rdi", "rsi", "rdx", "r10", "r8", "r9"))

# The limit on instructions is really one on time, and these take as long as so many of them.
_STOP_COST = 10_000
_INSTANCE_COST = 3_000

_WAITS_FOR_INPUT = (*READS, *POLLS, "accept", "accept4")
_LARGEST_LOG = 1 << 30
_MANY_INSTANCES = 50_000
"""Progress is due after this many, as after a leg of instructions."""

_GROWTH = 4
"""A branch may take this many times what remained of the original, and its whole length again."""


class Sandbox:
    def __init__(
        self, machine: Machine, history: History, limits: Limits, allowance: int, recall: Recall
    ) -> None:
        """`allowance` is added to the default limit on instructions."""
        if history.is_excerpt:
            raise BacksliceError(
                "A cut does not know the files and memory that the program set up before it, so "
                "it cannot be altered. Use the recording that it was cut from."
            )
        self._machine = machine
        self._world = world = World(machine, history, limits, machine.clock)
        self.output = world.output
        for script in history.scripts.values():
            if script.start <= world.start and (script.end is None or world.start < script.end):
                self._adopt(script)
        self._kernel = Kernel(world, recall)
        self._schedule = Schedule(world, self._is_ready)
        self._shared = SharedChanges(world, self._kernel.pages)
        self._alterer = Alterer(machine, history, world.start)
        self._alterer.inherit()
        self._next_surprise: dict[Thread, int] = {}
        self._stops = self._instances = self._free_instances = 0
        self._pc: int | None = None
        whole = history.end - history.start + _STOP_COST * len(history.calls)
        later_calls = len(history.calls) - history.calls_by(world.start)
        rest = history.end - world.start + _STOP_COST * later_calls
        default = _GROWTH * rest + whole + allowance
        self._budget = default if limits.instructions is None else limits.instructions

    def alter(self, alterations: Sequence[Alteration]) -> None:
        self._alterer.apply(alterations, list(self._world.threads))
        for each in alterations:
            if isinstance(each, Substitute):
                self._kernel.substitute(each)

    def set_aside(self, thread: ThreadId) -> None:
        """The thread is to do something that the recording knows nothing of."""
        for each in self._world.threads.values():
            each.script = None
        self._world.threads[thread].request = None
        self._schedule.favour(self._world.threads[thread])

    def restore_registers(self, thread: ThreadId, registers: Registers) -> None:
        self._kernel.signals.restore_registers(thread, registers, {})

    def run(self, between_legs: Progress) -> None:
        """Returns if a rule halts it, and otherwise raises `Ended`."""
        world, reported, told = self._world, 0, 0
        while True:
            spent = self._spent()
            if spent >= self._budget:
                raise Ended(
                    Ending.ENDLESS,
                    f"The branch was stopped after {self._machine.clock - world.start:,} "
                    "instructions: it is probably in an endless loop. If it needed longer, raise "
                    f"the limit of {self._budget:,} with `branch limit N` or --max-instructions. "
                    "A system call or an altered instance may count as thousands."
                    + self._starved(),
                )
            self._check_log()
            if spent - reported >= LEG // 4 or self._instances - told >= _MANY_INSTANCES:
                done, total = self._machine.clock - world.start, world.history.end - world.start
                between_legs(done, total if done < total else 0)
                reported, told = spent, self._instances
            self._kernel.signals.expire_timers()
            permit = self._schedule.choose()
            if permit is None:
                self._pass_time()
            elif not self._take_turn(permit, min(self._budget - spent, LEG)):
                return

    def finish(self, alterations: Sequence[Alteration], between_legs: Progress) -> Outcome:
        fired: tuple[int, ...] = ()
        try:
            try:
                self.alter(alterations)
                self._world.is_altered = bool(alterations or self._world.history.alterations)
                self._kernel.begin()
                while True:
                    self.run(between_legs)
            except Ended as error:
                ended = error
            if ended.ending is not Ending.LOST:
                fired, self._pc = (
                    self._alterer.fired(),
                    self._machine.registers(self._machine.thread).pc,
                )
                for file in self._kernel.files.mapped_files():
                    file.collect_mapped_writes()
        except (ToolGone, Ended):
            ended = Ended(
                Ending.LOST,
                "The process that ran the branch died: free some memory, and try again.",
            )
        return self._outcome(ended, fired)

    def _outcome(self, ended: Ended, fired: tuple[int, ...]) -> Outcome:
        world = self._world
        past = world.history.output
        past = past[: bisect_right(past, world.start, key=lambda part: part.clock)]
        output = [*((part.stream, part.data) for part in past), *world.output]
        return Outcome(
            ending=ended.ending,
            end=self._machine.clock,
            exit_code=ended.exit_code,
            signal=ended.signal,
            pc=self._pc,
            message=ended.message,
            stdout=b"".join(data for stream, data in output if stream == 1),
            stderr=b"".join(data for stream, data in output if stream == 2),
            fired=fired,
            notes=tuple(world.notes),
            written=WrittenFiles(self._kernel.files),
        )

    def _adopt(self, script: Script) -> None:
        world = self._world
        position = script.position_at(world.start)
        thread = world.threads[script.thread] = Thread(
            script.thread, script.system_id, script, *position
        )
        if any(since <= world.start and who == thread.id for since, who, _ in world.history.forks):
            thread.system_id = world.pid
        if position.distance or not position.calls:
            return
        call = script.calls[position.calls - 1]
        if not call.done_by(world.start):
            thread.request = Request(world, thread, call.number, call.name, call.args, call)
            thread.request.inherited = True
        elif call.registers and call.registers[0] > world.start:
            self._machine.emit(C.EVENT_REGISTERS, thread.id, call.registers[1])

    def _spent(self) -> int:
        """A branch that is no longer than the original may alter any number of instances."""
        clock = self._machine.clock
        if clock <= self._world.history.end:
            self._free_instances = self._instances
        instances = self._instances - self._free_instances
        return clock - self._world.start + _STOP_COST * self._stops + _INSTANCE_COST * instances

    def _starved(self) -> str:
        """A loop may be endless only because another thread never gets its input."""
        for thread in self._world.threads.values():
            request = thread.request
            if request and request.deadline is None and request.name in _WAITS_FOR_INPUT:
                return (
                    f" Thread {thread.id} was waiting in `{request.name}`, perhaps for input that "
                    "the recording does not have."
                )
        return ""

    def _check_log(self) -> None:
        log, original = self._machine.log, self._world.history.frontier.events
        if log and log.recording.frontier.events - original > _LARGEST_LOG:
            raise Ended(
                Ending.OUTPUT,
                f"The branch was stopped when its log had grown by {_LARGEST_LOG >> 30} GB: alter "
                "fewer instances, or start later.",
            )

    def _is_ready(self, thread: Thread) -> bool:
        return thread.request is None or self._kernel.resume(thread.request)

    def _pass_time(self) -> None:
        """Every thread waits."""
        kernel, threads = self._kernel, self._world.threads.values()
        self._stops += 1
        if kernel.signals.release():
            return
        if self._world.history.calls_named.get("timer_settime"):
            self._world.remark("A POSIX timer ticked only where it did in the recording.")
        if kernel.dispositions.action(signal.SIGCHLD).handler > IGNORE:
            self._world.remark("SIGCHLD came only where it did in the recording.")
        deadlines = [
            t.request.deadline for t in threads if t.request and t.request.deadline is not None
        ]
        deadlines += kernel.timers.deadlines(idle=True).values()
        if not deadlines:
            waits = [f"thread {t.id} in `{t.request.name}`" for t in threads if t.request]
            only_locks = all(t.request and t.request.name == "futex" for t in threads)
            raise Ended(
                Ending.DEADLOCK,
                (
                    "The branch ended in a deadlock"
                    if only_locks
                    else "The branch ended waiting for something that the recording does not have"
                )
                + f": {', '.join(waits[:8])}{', and more' if len(waits) > 8 else ''}.",
            )
        self._world.has_strayed = True
        kernel.clocks.wait_until(min(deadlines))
        kernel.signals.expire_timers(idle=True)

    def _take_turn(self, permit: Permit, most: int) -> bool:
        """Returns False if a rule has halted the thread."""
        machine, signals, thread = self._machine, self._kernel.signals, permit.thread
        machine.switch(thread.id)
        if pending := signals.due(thread):
            self._stops += 1
            signals.deliver(thread, pending)
            return True
        before, now = machine.clock, self._kernel.clocks.now()
        self._shared.apply_due(thread)
        coming = signals.distance_to_next(thread), self._shared.distance_to_next(thread)
        exact = [each for each in (permit.exactly, *coming) if each]
        timers = (max(each - now, 1) for each in signals.timers.deadlines().values())
        rough = min([permit.roughly or most, most, *timers])
        stop = machine.run(before + min(exact) if exact else NEVER, before + rough)
        thread.distance += stop.clock - before
        self._instances, self._pc = stop.instances, stop.words[C.REG_RIP]
        if stop.reason == B.BRANCH_SYSCALL:
            self._shared.apply_due(thread)
            self._system_call(thread, stop)
        elif stop.reason == B.BRANCH_UNPREDICTABLE:
            self._log_surprise(thread, stop)
        elif stop.reason == B.BRANCH_FAULT and not self._is_first_touch(stop):
            self._stops += 1
            self._kernel.fault(thread, stop.detail, signed(stop.code), stop.address, self._pc)
        elif stop.reason == B.BRANCH_TRAP:
            self._stops += 1
            signals.fault(thread, signal.SIGTRAP, FROM_KERNEL, 0, self._pc)
        return stop.reason != B.BRANCH_HALTED

    def _is_first_touch(self, stop: Stop) -> bool:
        """If so, the page is there now, and the instruction can run again."""
        supply = self._machine.supply
        is_open = accessible(self._machine.segments(), stop.address, 1, READ) if supply else 0
        return bool(
            stop.detail == signal.SIGSEGV and is_open and supply and supply(stop.address, 1)
        )

    def _system_call(self, thread: Thread, stop: Stop) -> None:
        self._stops += 1
        number, args = stop.words[C.REG_RAX], tuple([stop.words[index] for index in _ARGUMENTS])
        chain = self._world.filters.at(thread.id, stop.clock)
        if (refused := refusal(chain, number, args, stop.words[C.REG_RIP])) is not None:
            number |= C.CALL_FILTERED
        self._machine.record(C.EVENT_SYSCALL, thread.id, struct.pack("<7Q", number, *args))
        name = syscall_name(number)
        hint = align(self._world, thread, name, args)
        if hint is None:
            self._schedule.charge(_STOP_COST)
        request = Request(self._world, thread, number, name, args, hint)
        request.refusal = refused
        self._kernel.enter(request)

    def _log_surprise(self, thread: Thread, stop: Stop) -> None:
        """The processor has answered. Prefers the recorded answer to the same question."""
        self._stops += 1
        surprises = thread.script.surprises if thread.script else []
        index = self._next_surprise.get(thread)
        if index is None:
            index = bisect_right(surprises, self._world.start, key=lambda each: each.clock)
        if index < len(surprises):
            _, position, change = surprises[index]
            is_cpuid = stop.detail >> C.REG_RBX & stop.detail >> C.REG_RCX & 1
            same_registers = int.from_bytes(change[:8], "little") == stop.detail
            if same_registers and (position == thread.position or not is_cpuid):
                self._next_surprise[thread] = index + 1
                self._machine.emit(C.EVENT_REGISTERS, thread.id, change)
                return
        self._next_surprise[thread] = index
        written = {word: value for word, value in enumerate(stop.words) if stop.detail >> word & 1}
        self._machine.set_registers(thread.id, written)
