"""Running and stepping"""

from collections.abc import Callable
from functools import partial

from backslice.commands.arguments import parse_number
from backslice.commands.render import stop_result
from backslice.commands.table import Result, command
from backslice.session import Cause, Debugger, Direction, Stopped

Motion = Callable[[Debugger, Direction], Stopped]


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

        def run(debugger: Debugger, argument: str, direction: Direction = direction) -> Result:
            count = parse_number(argument, "a count", default=1, least=1)
            before = debugger.frame
            for _ in range(count):
                stopped = motion(debugger, direction)
                if stopped.cause not in goes_on_after:
                    break
            return stop_result(debugger, stopped, before, by_instruction)

        run.__doc__ = summary
        command(prefix + name, "[N]", aliases=short, moves=True, repeats=True)(run)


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
