"""The commands that choose expressions to show after every motion."""

import re
from typing import Annotated

from backslice.commands import (
    Argument,
    Deleted,
    Group,
    Nothing,
    Record,
    Result,
    Syntax,
    Takes,
    command,
)
from backslice.commands.common import completers
from backslice.commands.common.locations import frame_for
from backslice.commands.views.displays import Display, Displays
from backslice.commands.views.text import columns
from backslice.errors import BacksliceError
from backslice.session import Debugger

_DISPLAY = Syntax("[/F] [EXPR]", r"(?:/(?P<format>\w*))?(?P<expression>.*)")


class DisplayArguments(Record):
    expression: Annotated[
        str, Argument("EXPR", takes=Takes.TEXT, complete=completers.expressions)
    ] = ""
    format: Annotated[str, Argument("F")] = ""


class DisplayList(Record):
    displays: list[Display]


@command("display", Group.VALUES, aliases=["disp"], syntax=_DISPLAY)
def display(debugger: Debugger, arguments: DisplayArguments) -> Result[DisplayList]:
    """Show an expression now, and after every motion.

    F is a format of `print`, or i for an instruction. An expression with a local variable is shown
    only in this function. Without EXPR, all are shown again.
    """
    displays, symbols, expression = debugger.state(Displays), debugger.symbols, arguments.expression
    if not expression:
        return Result(DisplayList([*displays.by_id.values()]), displays.rows())
    frame = frame_for(debugger, expression)
    try:
        symbols.format(expression, frame, arguments.format.replace("i", "a"))
    except BacksliceError as error:
        if "access memory" not in str(error):  # A null pointer may be set later.
            raise
    local = {each.name for each in (*symbols.arguments(frame), *symbols.locals(frame))}
    function = frame.function if local & set(re.findall(r"\w+", expression)) else None
    displays.last_id += 1
    added = Display(displays.last_id, expression, arguments.format, function)
    displays.by_id[added.id] = added
    return Result(DisplayList([added]), [*filter(None, [added.row(debugger)])])


class UndisplayArguments(Record):
    ids: Annotated[tuple[int, ...], Argument("N", noun="a display's number", least=1)] = ()


@command("undisplay", Group.VALUES)
def undisplay(debugger: Debugger, arguments: UndisplayArguments) -> Result[Deleted]:
    """Stop showing expressions: all of them, unless numbers are given."""
    known = debugger.state(Displays).by_id
    ids = sorted(set(arguments.ids) or known)
    if unknown := [each for each in ids if each not in known]:
        raise BacksliceError(f"There is no display {unknown[0]}. `info display` lists them.")
    for each in ids:
        del known[each]
    return Result(Deleted(ids))


@command("info display", Group.VALUES)
def info_display(debugger: Debugger, arguments: Nothing) -> Result[DisplayList]:
    """The expressions that are shown after every motion."""
    displays = [*debugger.state(Displays).by_id.values()]
    rows = ((each.id, each.function or "any", each.title) for each in displays)
    table = columns(("Num", "Function", "Expression"), rows)
    return Result(DisplayList(displays), table or "Nothing is displayed.")
