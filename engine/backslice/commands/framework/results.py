"""What goes into a command, and what comes out."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, dataclass_transform

import msgspec

if TYPE_CHECKING:
    from rich.text import Text

    from backslice.session import Stopped

Row: TypeAlias = "str | tuple[str, str] | Text"
"""A line of text: plain, with one style, or made by `views.text`. It is never read as markup."""


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Record(msgspec.Struct, frozen=True):
    """A command's arguments or its result. The fields' names are the keys of the JSON."""


class Nothing(Record):
    """For a command that takes no arguments, or that has no result for programs."""


class Deleted(Record):
    deleted: list[int]
    """Their numbers."""


class Status(IntEnum):
    """The exit statuses of the command line."""

    SUCCESS = 0
    NO = 1
    ERROR = 2
    INTERRUPTED = 130


R = TypeVar("R", bound=Record, covariant=True)


@dataclass(frozen=True)
class Result(Generic[R]):
    record: R
    """For programs."""
    rows: "str | Iterable[Row]" = ()
    """For people. A generator is run only if someone wants the text."""
    stopped: "Stopped | None" = None
    """Set if the cursor moved."""
    status: int = Status.SUCCESS
    quit: bool = False
    repeat: str | None = None
    """What Enter does next in a console, if that is not the same command again."""

    @cached_property
    def data(self) -> dict[str, Any]:
        """The record as JSON."""
        return dict(msgspec.to_builtins(self.record))

    @cached_property
    def text(self) -> "Text":
        from backslice.commands.views.text import lines

        return lines([self.rows] if isinstance(self.rows, str) else self.rows)
