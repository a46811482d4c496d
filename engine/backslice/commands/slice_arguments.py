"""The arguments of the slicing commands: a raw C expression, with options around it."""

import re
import shlex
from dataclasses import dataclass

from backslice.commands import arguments
from backslice.commands.table import Completions
from backslice.errors import BacksliceError
from backslice.session import Debugger, Location, parse_location

KINDS = ("full", "data", "value")
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
_OPTION = re.compile(rf"(?:^|\s)--([a-z][\w-]*)(?:(?:=|\s+)(?!--)({_WORD}))?")


@dataclass(frozen=True)
class Question:
    expression: str
    options: dict[str, list[str]]

    def last(self, name: str) -> str | None:
        return self.options[name][-1] if name in self.options else None

    def location(self, debugger: Debugger) -> Location | None:
        at = self.last("at")
        return None if at is None else parse_location(arguments.with_file(debugger, at))


def parse_question(text: str, *known: str) -> Question:
    options: dict[str, list[str]] = {}
    for name, value in _OPTION.findall(text):
        if name not in known:
            choices = ", ".join(f"--{each}" for each in known)
            raise BacksliceError(f"There is no option `--{name[:40]}` here. There is: {choices}.")
        if not value:
            raise BacksliceError(f"`--{name}` needs a value.")
        options.setdefault(name, []).append(unquote(value))
    return Question(_OPTION.sub(" ", text).strip(), options)


def unquote(word: str) -> str:
    try:
        return " ".join(shlex.split(word)) if word.startswith(("'", '"')) else word
    except ValueError:
        raise BacksliceError("A quotation mark is not closed.") from None


def split_id(text: str) -> tuple[int | None, str]:
    """A leading number is a slice's."""
    first, _, rest = text.strip().partition(" ")
    if not re.fullmatch(r"[0-9]+", first):
        return None, text.strip()
    return arguments.parse_number(first, "a slice's number"), rest.strip()


def only_id(text: str) -> int | None:
    return arguments.parse_number(text, "a slice's number") if text else None


def complete_question(debugger: Debugger, text: str) -> Completions:
    before, _, last = text.rpartition(" ")
    if before.endswith("--at"):
        return arguments.files(debugger, text)
    if before.endswith("--kind"):
        return arguments.words(text, list(KINDS))
    if last.startswith("-"):
        return arguments.words(text, ["--at", "--kind", "--prune"])
    return arguments.expressions(debugger, text)
