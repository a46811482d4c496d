"""The commands that run and step, each forward and backward."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from backslice.commands import Argument, Group, Record, Result, command
from backslice.commands.breakpoint_commands import with_breakpoint_commands
from backslice.commands.views.frames import Moved, stop_result
from backslice.session import Cause, Debugger, Direction, Stopped

Motion = Callable[[Debugger, Direction], Stopped]


class Repetitions(Record):
    count: Annotated[int, Argument("N", "How many times.", noun="a count", least=1)] = 1


def _both_ways(
    name: str,
    aliases: tuple[tuple[str, ...], tuple[str, ...]],
    motion: Motion,
    summaries: tuple[str, str],
    goes_on_after: tuple[Cause, ...] = (Cause.STEP,),
    by_instruction: bool = False,
) -> None:
    """Registers a command and its `reverse-` form. Both take a number of repetitions."""
    for prefix, direction, short, summary in zip(
        ("", "reverse-"), Direction, aliases, summaries, strict=True
    ):

        def run(
            debugger: Debugger, arguments: Repetitions, direction: Direction = direction
        ) -> Result[Moved]:
            before = debugger.frame
            for _ in range(arguments.count):
                stopped = motion(debugger, direction)
                if stopped.cause not in goes_on_after:
                    break
            result = stop_result(debugger, stopped, before, by_instruction)
            return with_breakpoint_commands(debugger, result)

        run.__doc__ = summary
        command(prefix + name, Group.MOVING, aliases=short, moves=True, repeats=True)(run)


_both_ways(
    "continue",
    (("c", "cont"), ("rc",)),
    Debugger.resume,
    ("Run to the next breakpoint or watchpoint.", "Run back to the previous one."),
    goes_on_after=(Cause.BREAKPOINT, Cause.WATCHPOINT, Cause.FINDING),
)
_both_ways(
    "next",
    (("n",), ("rn",)),
    Debugger.step_over,
    ("Go to the next line, over calls.", "Go to the previous line, over calls."),
)
_both_ways(
    "step",
    (("s",), ("rs",)),
    Debugger.step_into,
    ("Go to the next line, into calls.", "Go to the previous line, into calls from their end."),
)
_both_ways(
    "finish",
    (("fin",), ()),
    Debugger.step_out,
    (
        "Run until the selected frame returns, and show the value.",
        "Go back to the call of the selected frame.",
    ),
)
_both_ways(
    "nexti",
    (("ni",), ("rni",)),
    partial(Debugger.step_over, instruction=True),
    ("Run one instruction, over calls.", "Undo one instruction, over calls."),
    by_instruction=True,
)
_both_ways(
    "stepi",
    (("si",), ("rsi",)),
    partial(Debugger.step_into, instruction=True),
    ("Run one instruction.", "Undo one instruction."),
    by_instruction=True,
)
