"""How commands are declared, found, completed and run."""

import difflib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rich.text import Text

from backslice.errors import BacksliceError
from backslice.session import Debugger, Stopped

MAX_LINE = 65_536
_WORD_AND_REST = re.compile(r"\s*([A-Za-z][\w-]*|\S*)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Result:
    text: Text = field(default_factory=Text)
    """For people. Build it with `render.text`, so that the program's own text stays inert."""
    data: dict[str, Any] = field(default_factory=dict)
    """The same for programs, as JSON."""
    stopped: Stopped | None = None
    """Set if the cursor moved."""
    quit: bool = False
    repeat: str | None = None
    """What Enter does next in a console, if that is not the same command again."""


@dataclass(frozen=True)
class Completions:
    start: int
    """The index in the text from which each word replaces it."""
    words: list[str]


Handler = Callable[[Debugger, str], Result]
Completer = Callable[[Debugger, str], Completions]


@dataclass(frozen=True)
class Command:
    name: str
    aliases: tuple[str, ...]
    arguments: str
    """As `help` shows them. Empty if the command takes none."""
    handler: Handler
    completer: Completer | None
    moves: bool
    """It may move the cursor."""
    repeats: bool
    """Enter runs it again."""

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".strip()

    @property
    def help(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    def run(self, debugger: Debugger, argument: str = "") -> Result:
        argument = argument.strip()
        if len(argument) > MAX_LINE:
            raise BacksliceError(f"A command may have at most {MAX_LINE:,} characters.")
        if argument and not self.arguments:
            raise BacksliceError(f"`{self.name}` takes no argument.")
        if not argument and self.arguments and not _is_optional(self.arguments):
            raise BacksliceError(f"`{self.name}` needs an argument: {self.usage}")
        return self.handler(debugger, argument)


def _is_optional(arguments: str) -> bool:
    depth = 0
    for character in arguments:
        if depth == 0 and character not in "[ .":
            return False
        depth += (character == "[") - (character == "]")
    return True


class Table:
    """Commands by name, alias or unambiguous prefix."""

    def __init__(self, prefix: str, listed_by: str) -> None:
        self._prefix = prefix
        self._listed_by = listed_by
        self._by_word: dict[str, Command] = {}

    def __iter__(self) -> Iterator[Command]:
        return iter(dict.fromkeys(self._by_word.values()))

    def register(
        self,
        name: str,
        arguments: str = "",
        *,
        aliases: Iterable[str] = (),
        complete: Completer | None = None,
        moves: bool = False,
        repeats: bool = False,
    ) -> Callable[[Handler], Handler]:
        """A decorator. The handler's docstring is the command's help."""

        def add(handler: Handler) -> Handler:
            words = (name, *aliases)
            assert self._by_word.keys().isdisjoint(words), words
            entry = Command(
                self._prefix + name, words[1:], arguments, handler, complete, moves, repeats
            )
            self._by_word.update(dict.fromkeys(words, entry))
            return handler

        return add

    def find(self, word: str) -> Command | None:
        if word in self._by_word:
            return self._by_word[word]
        candidates = self.words(word) if word else []
        return self._by_word[candidates[0]] if len(candidates) == 1 else None

    def require(self, word: str) -> Command:
        if (found := self.find(word)) is not None:
            return found
        typed = self._prefix + word[:80]
        if word and (candidates := self.words(word)):
            raise BacksliceError(f"`{typed}` is ambiguous: {', '.join(candidates)}.")
        close = difflib.get_close_matches(word[:80], self.words(""), 1)
        hint = f"Did you mean `{self._prefix}{close[0]}`?" if close else self._listed_by
        raise BacksliceError(f"There is no command `{typed}`. {hint}")

    def words(self, prefix: str) -> list[str]:
        names = (entry.name.removeprefix(self._prefix) for entry in self)
        return sorted(name for name in names if name.startswith(prefix))

    def execute(self, debugger: Debugger, line: str) -> Result:
        word, argument = split_word(line)
        return self.require(word).run(debugger, argument)

    def complete(self, debugger: Debugger, text: str) -> Completions:
        word, argument = split_word(text)
        if not argument:
            return Completions(len(text) - len(word), self.words(word))
        entry = self.find(word)
        if entry is None or entry.completer is None:
            return Completions(len(text), [])
        argument = argument.lstrip()
        try:
            found = entry.completer(debugger, argument)
        except BacksliceError:
            return Completions(len(text), [])
        return Completions(len(text) - len(argument) + found.start, found.words)


def split_word(line: str) -> tuple[str, str]:
    match = _WORD_AND_REST.fullmatch(line)
    assert match is not None
    return match[1], match[2]


COMMANDS = Table("", "`help` lists them.")
INFO_TOPICS = Table("info ", "`info` lists the topics.")
command = COMMANDS.register
info_topic = INFO_TOPICS.register


def execute(debugger: Debugger, line: str) -> Result:
    """Runs one line. A leading `:` is allowed; a blank line or a `#` comment does nothing."""
    line = line.strip().removeprefix(":")
    return COMMANDS.execute(debugger, line) if line and not line.startswith("#") else Result()


def find(text: str) -> Command | None:
    """The command that `text` begins with."""
    return COMMANDS.find(split_word(text.strip().removeprefix(":"))[0])


def complete(debugger: Debugger, text: str) -> Completions:
    """Completes the text before the caret."""
    rest = text.lstrip().removeprefix(":")
    found = COMMANDS.complete(debugger, rest)
    return Completions(len(text) - len(rest) + found.start, found.words)


def all_commands() -> list[Command]:
    return list(COMMANDS)
