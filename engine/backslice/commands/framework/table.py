"""Finds the command that a console line names, and completes or runs the line."""

import pkgutil
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from backslice.commands.framework.context import SessionContext
from backslice.commands.framework.declaring import DECLARED, Command, Group
from backslice.commands.framework.parameters import LONGEST_QUOTE, Completions, Parameter, Takes
from backslice.commands.framework.parsing import closest, split_line
from backslice.commands.framework.results import Nothing, Record, Result
from backslice.errors import BacksliceError

if TYPE_CHECKING:
    from backslice.session import Debugger

_WORD_AND_REST = re.compile(r"\s*([A-Za-z][\w-]*|\S*)(.*)", re.DOTALL)


def declared_in(*packages: str) -> list[Command]:
    """Imports every module of the packages, and returns all commands in the order of `help`."""
    for package in packages:
        for module in pkgutil.iter_modules(import_module(package).__path__):
            import_module(f"{package}.{module.name}")
    groups = list(Group)
    return sorted(DECLARED, key=lambda each: (groups.index(each.group), each.function.__module__))


class Table:
    """The console's commands, or one's subcommands, by name, alias or unambiguous prefix."""

    def __init__(self, parent: str, commands: Iterable[Command]) -> None:
        self._prefix = f"{parent} ".lstrip()
        self._by_name: dict[str, Command] = {}
        self._by_word: dict[str, Command] = {}
        for each in commands:
            above, _, name = each.name.rpartition(" ")
            if each.in_console and above == parent:
                assert self._by_word.keys().isdisjoint((name, *each.aliases)), each.name
                self._by_name[name] = each
                self._by_word |= dict.fromkeys((name, *each.aliases), each)

    def __iter__(self) -> Iterator[Command]:
        return iter(self._by_name.values())

    def words(self, prefix: str = "") -> list[str]:
        return sorted(name for name in self._by_name if name.startswith(prefix))

    def find(self, word: str) -> Command | None:
        candidates = [word] if word in self._by_word or not word else self.words(word)
        return self._by_word.get(candidates[0]) if len(candidates) == 1 else None

    def require(self, word: str) -> Command:
        if (found := self.find(word)) is not None:
            return found
        typed = self._prefix + word[:LONGEST_QUOTE]
        if word and (candidates := self.words(word)):
            raise BacksliceError(f"`{typed}` is ambiguous: {', '.join(candidates)}.")
        close = closest(word[:LONGEST_QUOTE], self.words())
        listing = f"`{f'help {self._prefix}'.strip()}` lists them."
        hint = f"Did you mean `{self._prefix}{close}`?" if close else listing
        raise BacksliceError(f"There is no command `{typed}`. {hint}")


@cache
def table(parent: str = "") -> Table:
    return Table(parent, declared_in("backslice.commands"))


def all_commands(with_subcommands: bool = False) -> list[Command]:
    """Those of the console."""
    return [
        each
        for parent in table()
        for each in (parent, *(table(parent.name) if with_subcommands else ()))
    ]


def resolve(line: str) -> tuple[Command, str]:
    """The command that the line begins with, and the text of its arguments."""
    word, rest = _split_word(line.strip().removeprefix(":"))
    found = table().require(word)
    word, after = _split_word(rest)
    subcommands = table(found.name)
    if word in subcommands.words() or (word and subcommands.words() and not found.parameters):
        return subcommands.require(word), after
    if word.isalpha() and subcommands.words() and found.parameters[0].type is int:
        raise BacksliceError(f"`{found.name}` takes one of: {', '.join(subcommands.words())}.")
    return found, rest


def find(line: str) -> Command | None:
    """Like `resolve`, for a line that may be no command. A wrong subcommand gives its parent."""
    with suppress(BacksliceError):
        return resolve(line)[0]
    return table().find(_split_word(line.strip().removeprefix(":"))[0])


def is_blank(line: str) -> bool:
    return line.strip().removeprefix(":")[:1] in ("", "#")


def execute(debugger: "Debugger", line: str) -> Result[Record]:
    """Runs one line. A leading `:` is allowed; a blank line or a `#` comment does nothing."""
    if is_blank(line):
        return Result(Nothing())
    command, text = resolve(line)
    return command.run(SessionContext(debugger), command.parse(text))


def complete(debugger: "Debugger", text: str) -> Completions:
    """Completes the text before the caret."""
    word, rest = _split_word(text.lstrip().removeprefix(":"))
    if not rest:
        return Completions(len(text) - len(word), table().words(word))
    with suppress(BacksliceError):
        command = table().require(word)
        word, after = _split_word(rest)
        if not after and (names := table(command.name).words(word)):
            return Completions(len(text) - len(word), names)
        if subcommand := table(command.name).find(word):
            command, rest = subcommand, after
        found = _complete_arguments(debugger, command, rest := rest.lstrip())
        return Completions(len(text) - len(rest) + found.start, found.words)
    return Completions(len(text), [])


def _complete_arguments(debugger: "Debugger", command: Command, text: str) -> Completions:
    words = [word.strip() for word in split_line(text)]
    last = words.pop() if words and not text[-1].isspace() else ""
    options = {word: each for each in command.parameters for word in each.spellings}
    arguments = [each for each in command.parameters if not each.spellings]
    offering = [each for each in arguments if each.about.complete or each.choices]
    if command.syntax:
        words, options = [], {}
    if words and words[-1] in options and options[words[-1]].type is not bool:
        return _complete_value(debugger, options[words[-1]], text)
    if options and (last.startswith("-") or not arguments):
        return Completions.of_last_word(text, list(options))
    if not offering:
        return Completions(len(text), [])
    return _complete_value(debugger, offering[min(len(words), len(offering) - 1)], text)


def _complete_value(debugger: "Debugger", parameter: Parameter, text: str) -> Completions:
    if parameter.about.complete is None:
        return Completions.of_last_word(text, parameter.choices)
    start = 0 if parameter.takes is Takes.TEXT else text.rfind(" ") + 1
    found = parameter.about.complete(debugger, text[start:])
    return Completions(start + found.start, found.words)


def _split_word(line: str) -> tuple[str, str]:
    match = _WORD_AND_REST.fullmatch(line)
    assert match is not None
    return match[1], match[2]
