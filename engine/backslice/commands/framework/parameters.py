"""Describes the fields of a command's arguments, and turns what the user typed into their values.

A field is a `bool`, `int`, `float`, `str`, `Path`, `Literal` or `StrEnum`. It may be optional
(`X | None`) or repeated (`tuple[X, ...]`), and is annotated with an `Argument` or an `Option`.
"""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, EnumMeta, auto
from functools import cache
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Self, Union, get_args, get_origin

import msgspec

from backslice.commands.framework.results import Record
from backslice.errors import BacksliceError

if TYPE_CHECKING:
    from backslice.session import Debugger

LONGEST_QUOTE = 80
"""Characters of the user's own text that an error repeats."""
_LARGEST_NUMBER = 1 << 62


@dataclass(frozen=True)
class Completions:
    start: int
    """The index in the text from which each word replaces it."""
    words: list[str]

    @classmethod
    def of_last_word(cls, text: str, candidates: list[str]) -> Self:
        start = text.rfind(" ") + 1
        return cls(start, sorted({word for word in candidates if word.startswith(text[start:])}))


Completer = Callable[["Debugger", str], Completions]


class Takes(Enum):
    """How much of the line an argument takes."""

    WORD = auto()
    TEXT = auto()
    """All that is not an option, as it was typed: a C expression keeps its quotes and blanks."""
    REST = auto()
    """Its first word and all that follow, even options: they belong to another program."""
    UNKNOWN = auto()
    """All words but the command's own options."""


@dataclass(frozen=True)
class _Description:
    placeholder: str = ""
    """What stands for the value in the usage, such as FILE. A flag has none."""
    help: str = ""
    _: KW_ONLY
    noun: str = ""
    """What errors call the value, such as "a clock"."""
    complaint: str = ""
    """The error, if the value is missing or is none of the choices."""
    least: int = 0
    most: int = _LARGEST_NUMBER
    complete: Completer | None = None
    typed_only: bool = False
    """It runs code or destroys a file, so a line from a stored finding may not use it."""


@dataclass(frozen=True, kw_only=True)
class Argument(_Description):
    """A value that is known by its position."""

    takes: Takes = Takes.WORD


@dataclass(frozen=True, kw_only=True)
class Option(_Description):
    """A value that is known by its name: the field `max_depth` is `--max-depth`."""

    short: str = ""
    bare: object = None
    """What the option means when it is given no value, if that is allowed."""
    positional: bool = False
    """In a console, its name may be left out."""


@dataclass(frozen=True)
class Parameter:
    """One field of a command's arguments."""

    field: str
    key: str
    """Its name in JSON."""
    about: Argument | Option
    type: Any
    """Of one value."""
    repeated: bool
    required: bool
    default: object

    @property
    def option(self) -> str:
        return "--" + self.key.replace("_", "-")

    @property
    def spellings(self) -> list[str]:
        """Empty for an argument. A flag that is not off by default can be negated."""
        if isinstance(self.about, Argument):
            return []
        negation = f"--no-{self.option[2:]}" * (self.type is bool and self.default is not False)
        return [each for each in (self.about.short, self.option, negation) if each]

    @property
    def takes(self) -> Takes:
        return self.about.takes if isinstance(self.about, Argument) else Takes.WORD

    @property
    def choices(self) -> list[str]:
        if isinstance(self.type, EnumMeta):
            return list(map(str, self.type))
        return list(get_args(self.type)) if get_origin(self.type) is Literal else []

    @property
    def placeholder(self) -> str:
        text = self.about.placeholder or "|".join(self.choices)
        is_optional = isinstance(self.about, Option) and self.about.bare is not None
        return f"[{text}]" if is_optional else text

    @property
    def usage(self) -> str:
        name = self.spellings[-1 if self.default is True else 0] if self.spellings else ""
        text = f"{name} {self.placeholder}".strip()
        return (text if self.required else f"[{text}]") + "..." * self.repeated

    def value_of(self, text: str) -> object:
        about, quoted = self.about, f"`{text[:LONGEST_QUOTE]}`"
        name = self.option if self.spellings else self.placeholder
        noun = about.noun or f"a value for {name}"
        if "\0" in text and (self.takes is not Takes.TEXT or self.type is Path):
            raise BacksliceError(f"{name} cannot hold a null character.")
        if self.choices and text not in self.choices:
            complaint = about.complaint or f"{quoted} is not {noun}."
            raise BacksliceError(f"{complaint} Use one of: {', '.join(self.choices)}.")
        if self.type is int:
            return parse_number(text, noun, about.least, about.most)
        try:
            if self.type is float and not float(text) >= about.least:
                raise ValueError
            if self.type is Path:
                return Path(text).expanduser()
        except ValueError:
            raise BacksliceError(f"{quoted} is not {noun}: give {about.least} or more.") from None
        except RuntimeError:
            raise BacksliceError(f"{quoted} names a home folder that does not exist.") from None
        return text if get_origin(self.type) is Literal else self.type(text)


def parse_number(text: str, noun: str, least: int = 0, most: int = _LARGEST_NUMBER) -> int:
    digits = text.replace(",", "").replace("_", "")
    if re.fullmatch(r"-?[0-9]{1,19}", digits) and least <= int(digits) <= most:
        return int(digits)
    limit = f", {least} or more" if least > 0 else ""
    if most < _LARGEST_NUMBER:
        limit = f" from {least} to {most:,}"
    raise BacksliceError(f"`{text[:LONGEST_QUOTE]}` is not {noun}: give a whole number{limit}.")


@cache
def parameters_of(arguments: type[Record]) -> tuple[Parameter, ...]:
    found = []
    for field in msgspec.structs.fields(arguments):
        kind, about = get_args(field.type)
        repeated = get_origin(kind) is tuple
        if repeated or get_origin(kind) in (Union, UnionType):
            kind = get_args(kind)[0]
        name, key = field.name, field.encode_name
        found.append(Parameter(name, key, about, kind, repeated, field.required, field.default))
    return tuple(found)
