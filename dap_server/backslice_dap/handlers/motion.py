"""Continue, step and pause. Each answers first, and sends `stopped` when the cursor rests."""

from collections.abc import Callable
from typing import Literal

from backslice.model import ThreadId
from backslice.session import Debugger, Direction, Stopped

from backslice_dap.adapter import Adapter
from backslice_dap.handlers.table import handles
from backslice_dap.protocol.dispatcher import Lane
from backslice_dap.protocol.request import Arguments, Request
from backslice_dap.stops import announce_stop, attempt, moving, run_on

_STEPS: dict[str, Callable[[Debugger, bool], Stopped]] = {
    "next": lambda debugger, small: debugger.step_over(instruction=small),
    "stepIn": lambda debugger, small: debugger.step_into(instruction=small),
    "stepOut": lambda debugger, small: debugger.step_out(),
    "stepBack": lambda debugger, small: debugger.step_over(Direction.BACKWARD, instruction=small),
}


class StepArguments(Arguments, frozen=True):
    thread_id: ThreadId | None = None
    granularity: Literal["statement", "line", "instruction"] = "statement"


@handles("continue", "reverseContinue")
def resume(adapter: Adapter, request: Request) -> None:
    forward = request.command == "continue"
    direction = Direction.FORWARD if forward else Direction.BACKWARD
    with moving(adapter, "Running" if forward else "Running backward", resumable=True):
        request.respond({"allThreadsContinued": True} if forward else None)
        stopped = attempt(adapter, lambda: run_on(adapter, direction))
    announce_stop(adapter, stopped)


@handles(*_STEPS)
def step(adapter: Adapter, request: Request) -> None:
    arguments = request.parse(StepArguments)
    debugger = adapter.debugger
    debugger.select_thread(arguments.thread_id or debugger.thread)
    by_instruction = arguments.granularity == "instruction"
    with moving(adapter, "Stepping"):
        request.respond()
        stopped = attempt(adapter, lambda: _STEPS[request.command](debugger, by_instruction))
    announce_stop(adapter, stopped)


@handles("pause", lane=Lane.READER)
def pause(adapter: Adapter, request: Request) -> None:
    request.respond()
    adapter.worker.pause()
