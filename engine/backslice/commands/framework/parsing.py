"""The one parser of arguments: for a shell's words, a console's line, and a request's JSON."""

import re
import shlex
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backslice.commands.framework.parameters import LONGEST_QUOTE, Option, Parameter, Takes
from backslice.errors import BacksliceError

MAX_LINE = 65_536

_WORD = re.compile(r"""\s*(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|\S)+""", re.DOTALL)
_OPTION = re.compile(r"(--[a-z][\w-]*)(?:=(.*))?|(-[A-Za-z])(.+)?", re.DOTALL)


@dataclass(frozen=True)
class Syntax:
    """For a console command that is spelled as in gdb, such as `print/x n` or `break f if n`."""

    usage: str
    pattern: str
    """A regular expression with a group for each field. A flag is set if its group matches."""


class Parser:
    """Collects the values of one use of a command. `finish` returns them by field."""

    def __init__(self, name: str, usage: str, parameters: Sequence[Parameter]) -> None:
        self._name, self._usage, self._parameters = name, usage, parameters
        self._options = {word: each for each in parameters for word in each.spellings}
        self._is_typed = False
        """The words come from a console, so they still have their quotes and leading blanks."""
        self.arguments = [each for each in parameters if not each.spellings]
        self.values: dict[str, Any] = {}

    def read_line(self, line: str, syntax: Syntax | None = None) -> None:
        if len(line) > MAX_LINE:
            raise BacksliceError(f"A command may have at most {MAX_LINE:,} characters.")
        if line and syntax:
            match = re.fullmatch(syntax.pattern, line, re.DOTALL)
            if match is None:
                raise self._misspelled("That is not understood.")
            for parameter in self._parameters:
                if (text := match[parameter.field]) is not None:
                    self._store(parameter, True if parameter.type is bool else text.strip())
            return
        self._is_typed = True
        self.arguments += (each for each in self._parameters if _may_be_unnamed(each))
        words = split_line(line)
        self.read_arguments(self.read_options(words) if self._options else words)

    def read_options(self, words: Iterable[str]) -> list[str]:
        """Takes the options, and returns the other words."""
        pending, others = deque(words), list[str]()
        takes = {each.takes for each in self.arguments}
        while pending:
            word = pending.popleft()
            match = _OPTION.fullmatch(word.lstrip() if self._is_typed else word)
            name, attached = (match[1] or match[3], match[2] or match[4]) if match else ("", None)
            if word.strip() == "--" and not (self._is_typed and Takes.TEXT in takes):
                break
            # Another program's option, such as gdb's `-help`, may begin like a short one of ours.
            if name in self._options and not (
                Takes.UNKNOWN in takes and word[1] != "-" and attached
            ):
                self._read_option(name, "" if word.strip() == f"{name}=" else attached, pending)
            elif match and Takes.UNKNOWN not in takes and (match[1] or Takes.TEXT not in takes):
                raise self._unknown_option(name)
            else:
                others.append(word)
                if Takes.REST in takes:
                    break
        return [*others, *pending]

    def read_arguments(self, words: Iterable[str]) -> None:
        pending = deque(words)
        for parameter in self.arguments:
            is_leading_number = parameter.type is int and parameter is not self.arguments[-1]
            if is_leading_number and not parameter.required and not _starts_with_number(pending):
                continue  # It is left out, as in `prune [ID] NAME`.
            if pending and self._is_typed and parameter.takes is Takes.TEXT:
                is_one_path = parameter.type is Path and len(pending) == 1
                text = self._unquoted(pending[0]) if is_one_path else "".join(pending).strip()
                self._store(parameter, text)
                return
            while pending and (parameter.repeated or parameter.field not in self.values):
                self._store(parameter, self._unquoted(pending.popleft()))
        if pending and not self._parameters:
            raise BacksliceError(f"`{self._name}` takes no argument.")
        if pending:
            raise self._misspelled(f"`{pending[0].strip()[:LONGEST_QUOTE]}` is one word too many.")

    def read_json(self, document: Mapping[str, object]) -> None:
        by_key = {each.key: each for each in self._parameters}
        for key, given in document.items():
            if (parameter := by_key.get(key)) is None:
                known = f" There is: {', '.join(by_key)}." if by_key else ""
                raise BacksliceError(f"`{self._name}` takes no `{key[:LONGEST_QUOTE]}`.{known}")
            values = given if parameter.repeated and isinstance(given, list) else [given]
            for value in values if given is not None else ():
                if type(value) not in ((bool,) if parameter.type is bool else (str, int, float)):
                    raise BacksliceError(f"`{key}` has the wrong type.")
                self._store(parameter, value if parameter.type is bool else str(value))

    def finish(self) -> dict[str, Any]:
        for each in self._parameters:
            if each.required and self.values.get(each.field, "") == "":
                missing = f"`{self._name}` needs an argument: {self._usage}"
                if each.spellings:
                    missing = f"Name {each.placeholder} with {each.spellings[0]}: {self._usage}"
                raise BacksliceError(each.about.complaint or missing)
        return self.values

    def _read_option(self, name: str, attached: str | None, pending: deque[str]) -> None:
        parameter = self._options[name]
        assert isinstance(parameter.about, Option)
        if parameter.type is bool:
            if attached is not None:
                raise self._misspelled(f"`{name}` takes no value.")
            self._store(parameter, name in (parameter.option, parameter.about.short))
            return
        is_alone = attached is None and (not pending or pending[0].lstrip().startswith("-"))
        if is_alone and parameter.about.bare is not None:
            self.values[parameter.field] = parameter.about.bare
            return
        if attached is None:
            attached = pending.popleft() if pending else ""
        if not (text := self._unquoted(attached)):
            raise self._misspelled(f"`{name}` needs a value.")
        self._store(parameter, text)

    def _store(self, parameter: Parameter, given: object) -> None:
        value = parameter.value_of(given) if isinstance(given, str) else given
        earlier = self.values.get(parameter.field, ())
        self.values[parameter.field] = (*earlier, value) if parameter.repeated else value

    def _unquoted(self, word: str) -> str:
        try:
            return " ".join(shlex.split(word)) if self._is_typed else word
        except ValueError:
            raise self._misspelled("The quotes are not closed.") from None

    def _misspelled(self, problem: str) -> BacksliceError:
        return BacksliceError(f"{problem} Write it as: {self._usage}")

    def _unknown_option(self, name: str) -> BacksliceError:
        name = name[:LONGEST_QUOTE]
        if close := closest(name.lstrip("-"), [each.lstrip("-") for each in self._options]):
            meant = f"--{close}" if len(close) > 1 else f"-{close}"
            return BacksliceError(f"`{name}` is not an option. Did you mean `{meant}`?")
        return BacksliceError(f"There is no option `{name}`. Use: {self._usage}")


def split_line(line: str) -> list[str]:
    """The words as they were typed, each with its quotes and the blanks before it."""
    return _WORD.findall(line.rstrip())


def closest(word: str, candidates: Iterable[str]) -> str | None:
    import difflib  # Only a mistake needs it.

    return next(iter(difflib.get_close_matches(word, list(candidates), 1, cutoff=0.7)), None)


def _may_be_unnamed(parameter: Parameter) -> bool:
    return isinstance(parameter.about, Option) and parameter.about.positional


def _starts_with_number(words: deque[str]) -> bool:
    return bool(words and re.fullmatch(r"-?[0-9][0-9,_]*", words[0].strip()))
