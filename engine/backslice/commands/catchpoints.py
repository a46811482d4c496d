"""The `catch` command, which stops at exceptions, signals and system calls."""

import re
import signal
from typing import Annotated

from backslice.commands import Argument, Group, Result, Syntax, command
from backslice.commands.breakpoints import CLAUSES, BreakpointState, Clauses, if_found
from backslice.commands.framework.parameters import LONGEST_QUOTE
from backslice.commands.framework.parsing import closest
from backslice.errors import BacksliceError
from backslice.replay.timeline.syscall_names import syscall_numbers
from backslice.session import Debugger
from backslice.session.stop_records import AtEvent, Event

_CATCH = Syntax(
    "EVENT [WHICH] [hits COUNT] [if CONDITION]", rf"(?P<event>\S+)(?P<which>.*?){CLAUSES}"
)
_MOST_SYSTEM_CALLS = 1023


class CatchArguments(Clauses):
    event: Annotated[Event, Argument(complaint="Say which kind of event to catch.")]
    which: Annotated[str, Argument("WHICH")] = ""


@command("catch", Group.BREAKPOINTS, syntax=_CATCH)
def catch(
    debugger: Debugger, arguments: CatchArguments, temporary: bool = False
) -> Result[BreakpointState]:
    """Stop at an exception, a signal or a system call, in both directions.

    EVENT is `throw`, `rethrow` or `catch`, with a regular expression for the exception's type; or
    `signal` or `syscall`, with names or numbers. Without WHICH, all count. The cursor stops once,
    just before a system call is made or a signal reaches its handler. A signal that ends the run
    always stops it. CONDITION is tested in your own innermost frame.
    """
    added = debugger.breakpoints.add(
        _where(arguments.event, arguments.which),
        condition=arguments.condition,
        hit_condition=arguments.hits,
        temporary=temporary,
    )
    return if_found(debugger, added)


@command("tcatch", Group.BREAKPOINTS, syntax=_CATCH)
def tcatch(debugger: Debugger, arguments: CatchArguments) -> Result[BreakpointState]:
    """Like `catch`, but delete the catchpoint once it has stopped the cursor."""
    return catch(debugger, arguments, temporary=True)


def _where(event: Event, which: str) -> AtEvent:
    words = which.replace(",", " ").split()
    if event is Event.SIGNAL:
        known = {name: int(each) for name, each in signal.Signals.__members__.items()}
        names = (w if w.isdigit() else f"SIG{w.upper().removeprefix('SIG')}" for w in words)
        numbers = [
            _number(each, known, "signal", signal.SIGRTMAX) for each in names if each != "SIGALL"
        ]
    elif event is Event.SYSCALL:
        known = syscall_numbers()
        numbers = [_number(each, known, "system call", _MOST_SYSTEM_CALLS) for each in words]
    else:
        try:
            re.compile(which)
        except (re.error, RecursionError, OverflowError) as error:
            raise BacksliceError(f"The type must be a regular expression: {error}.") from None
        return AtEvent(event, which, pattern=which)
    return AtEvent(event, " ".join(words), frozenset(numbers))


def _number(word: str, known: dict[str, int], noun: str, most: int) -> int:
    if re.fullmatch(r"[0-9]{1,4}", word) and int(word) <= most:
        return int(word)
    if word not in known:
        close = closest(word[:LONGEST_QUOTE], known)
        hint = f"Did you mean `{close}`?" if close else "Give its name or its number."
        raise BacksliceError(f"There is no {noun} `{word[:LONGEST_QUOTE]}`. {hint}")
    return known[word]
