"""The decorators that make a function a command. docs/development.md has an example."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from backslice.commands.framework.context import Context
from backslice.commands.framework.parameters import Option, Parameter, parameters_of
from backslice.commands.framework.parsing import Parser, Syntax
from backslice.commands.framework.results import Record, Result

if TYPE_CHECKING:
    from backslice.session import Debugger

_OnDebugger = TypeVar("_OnDebugger", bound=Callable[["Debugger", Any], Result[Record]])
_OnContext = TypeVar("_OnContext", bound=Callable[[Context, Any], Result[Record]])


class Group(Enum):
    """The headings of `help` and of the reference, in their order."""

    RECORDING = "Recordings"
    DEBUGGING = "Opening a debugger"
    MOVING = "Running and stepping"
    MOMENTS = "Moments in time"
    BREAKPOINTS = "Breakpoints and watchpoints"
    STACK = "Frames and threads"
    VALUES = "Values, memory and source"
    ASKING = "Asking why"
    DETECTING = "Finding bugs"
    ALTERING = "Altering the run"
    SHRINKING = "Smaller inputs and shorter recordings"
    PAGES = "Pages and scripts"
    GENERAL = "Backslice itself"


@dataclass(frozen=True)
class CommandLine:
    """Makes a command a subcommand of `backslice`."""

    activity: str = "Working"
    """The label of the progress bar."""
    takes_recording: bool = True
    """Adds `[REC]` and `--process`."""
    needs_cursor: bool | Callable[[Any], bool] = True
    """Whether, with these arguments, the run must first be replayed to its end."""
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Those that differ from the console's."""
    error_status: int = 2


@dataclass(frozen=True, eq=False)
class Command:
    name: str
    """Two words for a subcommand, such as `info locals`."""
    group: Group
    function: Callable[..., Result[Record]]
    run: Callable[[Context, Any], Result[Record]]
    in_console: bool
    command_line: CommandLine | None
    aliases: tuple[str, ...] = ()
    syntax: Syntax | None = None
    moves: bool = False
    repeats: bool = False
    whole: bool = False

    @property
    def may_be_cut(self) -> bool:
        """Whether a front end cuts its text to a page. With `--limit`, it makes its own pages."""
        has_pages = any(each.field == "limit" for each in self.parameters)
        return not (self.whole or has_pages or self.group is Group.GENERAL)

    @property
    def arguments(self) -> type[Record]:
        found: type[Record] = list(self.function.__annotations__.values())[1]
        return found

    @property
    def results(self) -> tuple[type[Record], ...]:
        """The types that its record can have. Nearly all commands have one."""
        (record,) = get_args(self.function.__annotations__["return"])
        return get_args(record) or (record,)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return parameters_of(self.arguments)

    @property
    def help(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    @property
    def usage(self) -> str:
        """As it is typed in a console."""
        words = [self.syntax.usage] if self.syntax else map(_usage_in_console, self.parameters)
        return " ".join([self.name, *words])

    def parse(self, given: str | Mapping[str, object]) -> Record:
        """Takes what follows the name in a console, or a JSON object."""
        parser = Parser(self.name, self.usage, self.parameters)
        if isinstance(given, str):
            parser.read_line(given.strip(), self.syntax)
        else:
            parser.read_json(given)
        return self.arguments(**parser.finish())


def _usage_in_console(parameter: Parameter) -> str:
    is_unnamed = isinstance(parameter.about, Option) and parameter.about.positional
    return f"[{parameter.placeholder}]" if is_unnamed else parameter.usage


DECLARED: list[Command] = []
"""Those of the modules that have been imported so far."""


def command(
    name: str,
    group: Group,
    *,
    aliases: Iterable[str] = (),
    syntax: Syntax | None = None,
    moves: bool = False,
    repeats: bool = False,
    whole: bool = False,
    command_line: CommandLine | None = None,
) -> Callable[[_OnDebugger], _OnDebugger]:
    """Declares a command that works on a debugger, for the consoles and as a DAP request.

    `moves` says that it may move the cursor, and `repeats` that Enter runs it again. `whole`
    says that the user has chosen how long its text is, so that it is never cut.
    """

    def declare(function: _OnDebugger) -> _OnDebugger:
        def run(context: Context, arguments: Record) -> Result[Record]:
            needs = command_line is not None and command_line.needs_cursor
            at_end = needs if isinstance(needs, bool) else needs(arguments)
            return function(context.debugger(at_end), arguments)

        typing = (tuple(aliases), syntax, moves, repeats, whole)
        DECLARED.append(Command(name, group, function, run, True, command_line, *typing))
        return function

    return declare


def standalone(
    name: str, group: Group, command_line: CommandLine, *, in_console: bool = False
) -> Callable[[_OnContext], _OnContext]:
    """Declares a subcommand of `backslice` that opens a recording itself, or needs none."""

    def declare(function: _OnContext) -> _OnContext:
        DECLARED.append(Command(name, group, function, function, in_console, command_line))
        return function

    return declare
