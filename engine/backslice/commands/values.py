"""The commands that show values, and the modules that they come from."""

from collections.abc import Sequence
from typing import Annotated

from backslice.commands import (
    Argument,
    Group,
    Nothing,
    Option,
    Record,
    Result,
    Row,
    Syntax,
    Takes,
    command,
)
from backslice.commands.common import completers
from backslice.commands.common.locations import frame_for, source_frame
from backslice.commands.views.text import NAME, columns, text
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.symbols.descriptions import Value, with_age

_PRINT_LETTERS = "xduotzacfs"
_PRINT = Syntax("[/F] EXPR", r"(?:/(?P<format>\w*))?(?P<expression>.*)")


class ExpressionArguments(Record):
    expression: Annotated[str, Argument("EXPR", takes=Takes.TEXT, complete=completers.expressions)]


class PrintArguments(ExpressionArguments):
    format: Annotated[str, Argument("F")] = ""


class Printed(Record):
    expression: str
    value: str


@command("print", Group.VALUES, aliases=["p"], syntax=_PRINT)
def print_(debugger: Debugger, arguments: PrintArguments) -> Result[Printed]:
    """Show the value of an expression in the selected frame.

    F is one of gdb's formats: x hexadecimal, d signed, u unsigned, o octal, t binary,
    z padded hexadecimal, a address, c character, f floating point, s string.
    """
    letter, expression = arguments.format, arguments.expression
    if len(letter) > 1 or letter not in _PRINT_LETTERS:
        raise BacksliceError(
            f"`/{letter}` is not a format. Use one of {', '.join(_PRINT_LETTERS)}."
        )
    shown = debugger.symbols.format(expression, frame_for(debugger, expression), letter)
    shown = with_age(shown, debugger.symbols.has_read_stale_memory())
    return Result(Printed(expression, shown), [text((expression, NAME), " = ", shown)])


class ExpressionType(Record):
    expression: str
    type: str


@command("whatis", Group.VALUES)
def whatis(debugger: Debugger, arguments: ExpressionArguments) -> Result[ExpressionType]:
    """Show the type of an expression."""
    expression = arguments.expression
    name = debugger.symbols.evaluate(expression, frame_for(debugger, expression)).type
    return Result(ExpressionType(expression, name), f"type = {name}")


class TypeArguments(ExpressionArguments):
    offsets: Annotated[bool, Option()] = False


@command(
    "ptype", Group.VALUES, syntax=Syntax("[/o] EXPR|TYPE", r"(?P<offsets>/o\b)?(?P<expression>.*)")
)
def ptype(debugger: Debugger, arguments: TypeArguments) -> Result[ExpressionType]:
    """Show the definition of a type, or of an expression's. /o adds offsets and sizes."""
    name = arguments.expression
    rows = debugger.symbols.type_definition(
        name, frame_for(debugger, name), offsets=arguments.offsets
    )
    return Result(ExpressionType(name, "\n".join(rows).removeprefix("type = ")), rows)


class Variable(Record):
    name: str
    type: str
    value: str


def listed_values(values: Sequence[Value]) -> tuple[list[Variable], list[Row]]:
    variables = [Variable(each.name, each.type, each.shown) for each in values]
    return variables, [text((each.name, NAME), " = ", each.value) for each in variables]


class Locals(Record):
    locals: list[Variable]


@command("info locals", Group.VALUES)
def info_locals(debugger: Debugger, arguments: Nothing) -> Result[Locals]:
    """The local variables of the selected frame."""
    variables, rows = listed_values(debugger.symbols.locals(source_frame(debugger)))
    return Result(Locals(variables), rows or "No locals.")


class FrameArgumentList(Record):
    arguments: list[Variable]


@command("info args", Group.VALUES)
def info_args(debugger: Debugger, arguments: Nothing) -> Result[FrameArgumentList]:
    """The arguments of the selected frame."""
    variables, rows = listed_values(debugger.symbols.arguments(source_frame(debugger)))
    return Result(FrameArgumentList(variables), rows or "No arguments.")


class RegistersArguments(Record):
    names: Annotated[tuple[str, ...], Argument("NAME")] = ()


class Registers(Record):
    registers: list[Variable]


@command("info registers", Group.VALUES, aliases=["r"])
def info_registers(debugger: Debugger, arguments: RegistersArguments) -> Result[Registers]:
    """The registers, as the selected frame sees them."""
    known = {each.name: each for each in debugger.symbols.registers(debugger.frame)}
    names = [name.removeprefix("$") for name in arguments.names]
    if unknown := [name for name in names if name not in known]:
        raise BacksliceError(
            f"`{unknown[0]}` is not in `info registers`. Try `print ${unknown[0]}`."
        )
    variables, rows = listed_values([known[name] for name in names or known])
    return Result(Registers(variables), rows)


class Module(Record):
    path: str
    start: int
    end: int
    debug_info: bool


class Modules(Record):
    modules: list[Module]


@command("info modules", Group.VALUES, aliases=["sharedlibrary", "shared"])
def info_modules(debugger: Debugger, arguments: Nothing) -> Result[Modules]:
    """The program and the libraries that are loaded at the cursor."""
    modules = [
        Module(
            each.path, each.span.start, each.span.end, debugger.symbols.code.has_debug_info(each)
        )
        for each in debugger.timeline.modules()
    ]
    rows = ((hex(m.start), hex(m.end), "yes" if m.debug_info else "no", m.path) for m in modules)
    return Result(Modules(modules), columns(("From", "To", "Debug info", "Path"), rows))
