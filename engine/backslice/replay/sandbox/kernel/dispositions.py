"""What the program has asked to be done with signals: its handlers, masks and signal stacks."""

import errno
import signal
import struct
from collections import defaultdict
from typing import NamedTuple

from backslice.model import ThreadId
from backslice.replay.sandbox.branch_protocol import WORD
from backslice.replay.sandbox.kernel.frames import Stack
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call, Delivery, as_int
from backslice.replay.sandbox.past.tree import fail

DEFAULT, IGNORE = 0, 1
ON_STACK, RESTART, NO_DEFER, RESET = 0x08000000, 0x10000000, 0x40000000, 0x80000000
MOST_SIGNALS = 64

_HARMLESS = (
    *(signal.SIGCHLD, signal.SIGURG, signal.SIGWINCH, signal.SIGCONT),
    *(signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU),
)
_STACK_IN_USE, _STACK_DISABLED = 1, 2


def bit(number: int) -> int:
    return 1 << number - 1


_BLOCKABLE = WORD & ~bit(signal.SIGKILL) & ~bit(signal.SIGSTOP)


class Action(NamedTuple):
    handler: int = DEFAULT
    flags: int = 0
    restorer: int = 0
    mask: int = 0


class Dispositions:
    def __init__(self, world: World) -> None:
        self._world = world
        self.actions: dict[int, Action] = {}
        self.masks: dict[ThreadId, int] = defaultdict(int)
        self.stacks: dict[ThreadId, Stack] = defaultdict(Stack)
        self._recall_past()

    def action(self, number: int) -> Action:
        return self.actions.get(number, Action())

    def ignores(self, number: int) -> bool:
        handler = self.action(number).handler
        return handler == IGNORE or (handler == DEFAULT and number in _HARMLESS)

    def blocks(self, thread: ThreadId, number: int) -> bool:
        return bool(self.masks[thread] & bit(number))

    def set_mask(self, thread: ThreadId, mask: int) -> None:
        self.masks[thread] = mask & _BLOCKABLE

    def enter_handler(self, thread: ThreadId, number: int) -> None:
        action = self.action(number)
        own = 0 if action.flags & NO_DEFER else bit(number)
        self.set_mask(thread, self.masks[thread] | action.mask | own)
        if action.flags & RESET:
            self.actions[number] = action._replace(handler=DEFAULT)

    def _recall_past(self) -> None:
        world = self._world
        calls = world.past("rt_sigaction", "rt_sigprocmask", "sigaltstack", "clone")
        calls += (
            c for c in world.history.calls_named.get("rt_sigreturn", ()) if c.done_by(world.start)
        )
        deliveries = (d for d in world.history.deliveries if d.clock <= world.start and not d.fatal)
        steps: list[tuple[int, int, Call | Delivery]] = [(c.entered, 0, c) for c in calls]
        steps += ((each.clock, 1, each) for each in deliveries)
        interrupted: dict[ThreadId, list[int]] = defaultdict(list)
        for _, _, step in sorted(steps, key=lambda step: step[:2]):
            if isinstance(step, Delivery):
                interrupted[step.thread].append(self.masks[step.thread])
                self.enter_handler(step.thread, step.number)
            elif step.name == "rt_sigreturn" and interrupted[step.thread]:
                self.masks[step.thread] = interrupted[step.thread].pop()
            elif step.child:
                self.masks[step.child] = self.masks[step.thread]
            else:
                self._change(step, step.thread)

    def _change(self, call: Arguments, thread: ThreadId) -> None:
        if call.name == "rt_sigaction" and call.args[1]:
            self.actions[as_int(call.args[0])] = Action(*call.unpack("<4Q", call.args[1]))
        elif call.name == "rt_sigprocmask" and call.args[1]:
            (given,), mask = call.unpack("<Q", call.args[1]), self.masks[thread]
            changed = {signal.SIG_BLOCK: mask | given, signal.SIG_UNBLOCK: mask & ~given}
            self.set_mask(thread, changed.get(as_int(call.args[0]), given))  # type: ignore[call-overload]
        elif call.name == "sigaltstack" and call.args[0]:
            stack = Stack(*call.unpack("<Qi4xQ", call.args[0]))
            self.stacks[thread] = Stack() if stack.flags & _STACK_DISABLED else stack

    def sys_rt_sigaction(self, request: Request) -> int:
        number = as_int(request.args[0])
        if not 0 < number <= MOST_SIGNALS or (request.args[1] and not bit(number) & _BLOCKABLE):
            fail(errno.EINVAL)
        if (hint := request.same(0)) and hint.result:
            return hint.result
        if number not in self.actions and hint and len(old := hint.contents(hint.writes)) == 32:
            self.actions[number] = Action(*struct.unpack("<4Q", old))  # It may be inherited.
        before = self.action(number)
        self._change(request, request.thread.id)
        request.pack("<4Q", request.args[2], *before)
        return 0

    def sys_rt_sigprocmask(self, request: Request) -> int:
        if request.args[1] and not 0 <= as_int(request.args[0]) <= signal.SIG_SETMASK:
            fail(errno.EINVAL)
        before = self.masks[request.thread.id]
        self._change(request, request.thread.id)
        request.pack("<Q", request.args[2], before)
        return 0

    def sys_sigaltstack(self, request: Request) -> int:
        thread = request.thread.id
        before = self.stacks[thread]
        if before.holds(self._world.machine.registers(thread).sp):
            before = before._replace(flags=_STACK_IN_USE)
        self._change(request, thread)
        request.pack("<3Q", request.args[1], *before)
        return 0
