"""Runs a command as a subcommand: parses the shell's words, and prints the result."""

import os
from pathlib import Path
from typing import Annotated

from backslice.cli.output import print_json, print_rich, print_text, report_error
from backslice.cli.subcommands import find_subcommand, indexed
from backslice.cli.terminal_context import TerminalContext
from backslice.commands import (
    Argument,
    Command,
    CommandLine,
    Nothing,
    Option,
    Record,
    Status,
    Takes,
)
from backslice.commands.framework.explaining import parameter_lines
from backslice.commands.framework.parameters import LONGEST_QUOTE, Parameter, parameters_of
from backslice.commands.framework.parsing import Parser, closest
from backslice.commands.views.cutting import cut_to_page
from backslice.errors import BacksliceError, Cancelled

Process = Annotated[
    int | None, Option("ID", "A process that `info` lists. Default: the one that failed.")
]


class _Common(Record):
    """What the command line adds to a command's own arguments."""

    recording: Annotated[
        Path | None, Argument("REC", "A recording's folder. Default: the workspace's latest.")
    ] = None
    process: Process = None
    json: Annotated[bool, Option(help="Print one JSON document.")] = False
    whole: Annotated[bool, Option(help="Do not cut a long text to a page.")] = False
    help: Annotated[bool, Option(short="-h")] = False


class Subcommand:
    def __init__(self, command: Command) -> None:
        assert command.command_line
        self.command = command
        self.settings: CommandLine = command.command_line
        recording, process, as_json, whole, self._help = parameters_of(_Common)
        own = command.parameters
        self._recording = [recording] * self.settings.takes_recording
        self.options: list[Parameter] = [
            *own,
            *[process] * self.settings.takes_recording,
            *[as_json] * (command.results != (Nothing,)),
            *[whole] * (command.results != (Nothing,) and command.may_be_cut),
        ]
        """All but REC and --help."""
        in_order = sorted(own, key=lambda each: each.takes in (Takes.REST, Takes.UNKNOWN))
        words = (each.usage for each in (*self._recording, *in_order))
        self.usage = " ".join(["backslice", command.name, *words])

    def explanation(self) -> str:
        rows = parameter_lines([*self._recording, *self.options])
        return "\n".join([f"Usage: {self.usage}", "", self.command.help, "", *rows]).rstrip()

    def run(self, words: list[str]) -> int:
        parser = Parser(self.command.name, self.usage, [*self.options, self._help])
        words = parser.read_options(words)
        if parser.values.get("help"):
            print_text(self.explanation())
            return Status.SUCCESS
        context = TerminalContext(self.settings.activity)
        if self._recording:
            context.process = parser.values.pop("process", None)
            if words and _starts_with_recording(words, parser.arguments):
                context.folder = Path(words.pop(0))
        as_json = parser.values.pop("json", False)
        is_whole = parser.values.pop("whole", False) or not self.command.may_be_cut
        parser.read_arguments(words)
        arguments = self.command.arguments(**{**self.settings.defaults, **parser.finish()})
        with context:
            result = self.command.run(context, arguments)
            text = None if as_json or result.rows == () else result.text
        if as_json:
            print_json(result.data)
        elif text:
            print_rich(text if is_whole else cut_to_page(text, "add --whole for all"))
        return result.status


def run(name: str, words: list[str]) -> int:
    """Returns the exit status."""
    if name == "--complete":
        from backslice.cli.completion import print_candidates

        return print_candidates(words)
    if (command := find_subcommand(name)) is None:
        close = closest(name[:LONGEST_QUOTE], [listed for listed, _, _ in indexed()])
        hint = f"Did you mean `{close}`?" if close else "`backslice --help` lists them."
        report_error(f"There is no command `{name[:LONGEST_QUOTE]}`. {hint}")
        return Status.ERROR
    subcommand = Subcommand(command)
    try:
        return subcommand.run(words)
    except Cancelled:
        return Status.INTERRUPTED
    except BacksliceError as error:
        report_error(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        report_error(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    return subcommand.settings.error_status


def _starts_with_recording(words: list[str], arguments: list[Parameter]) -> bool:
    """REC may be left out, so a first word that could also be an expression goes by its looks."""
    from backslice.format.manifest import MANIFEST

    first = words[0]
    # os.path answers False where pathlib would raise, for a name that is too long.
    if len(words) > len(arguments) or os.path.exists(Path(first, MANIFEST)):  # noqa: PTH110
        return True
    is_path = first.startswith(("/", "./", "../", ".backslice/")) or first.endswith("/")
    return is_path and len(words) > sum(each.required for each in arguments)
