"""What a page holds. It travels inside the page with the scripts that read it, so it may change."""

import msgspec

from backslice.findings.finding import Value
from backslice.model import ThreadId, Time


class Block(msgspec.Struct, frozen=True):
    """Whenever a line from `first` to `last` is shown, so are the lines in `kept`."""

    first: int
    last: int
    kept: tuple[int, ...]


class Definition(msgspec.Struct, frozen=True):
    excerpt: int
    line: int
    is_local: bool = False


Piece = tuple[str, str] | tuple[str, str, tuple[Definition, ...]]
"""Part of a line: its syntactic class, its text and, for a name, where that may be defined."""


class Excerpt(msgspec.Struct):
    """A function, another definition, or just some lines."""

    file: str
    first: int
    lines: list[list[Piece]]
    blocks: tuple[Block, ...] = ()


class Note(msgspec.Struct, frozen=True):
    """What one execution of a line saw."""

    text: str = ""
    values: tuple[Value, ...] = ()
    hop: int | None = None
    """Its number along a chain, from 1 at the origin."""
    count: int = 1
    clock: Time | None = None
    thread: ThreadId | None = None


class Line(msgspec.Struct):
    number: int
    nearness: int | None = None
    """From 0, for the line that the path is about, to 3. None if the path only calls from here."""
    notes: list[Note] = []
    calls: list["Box"] = []


class Box(msgspec.Struct):
    """A function as it was reached through one series of calls."""

    function: str
    file: str
    excerpt: int | None
    """None for code without source."""
    thread: ThreadId | None = None
    arguments: tuple[Value, ...] = ()
    lines: list[Line] = []
    is_earlier: bool = False
    """It was called before the execution whose values stand beside the calling line."""


class Total(msgspec.Struct, frozen=True):
    """The lines of one function that are too far from a slice's criterion to be drawn."""

    function: str
    file: str
    line: int
    lines: int
    executions: int


class Path(msgspec.Struct, frozen=True):
    title: str
    caption: str
    boxes: list[Box]
    """The outermost calls."""
    loose: list[Box]
    """Lines whose callers are not known, by function."""
    totals: tuple[Total, ...] = ()


class View(msgspec.Struct, frozen=True):
    label: str
    """A word or two, such as a rule's name."""
    title: str
    where: str
    is_error: bool
    paths: list[Path]
    checklist: tuple[str, ...]
    can_travel: bool
    """Its clocks are those of the run that is being debugged."""
    notices: tuple[str, ...] = ()


class Page(msgspec.Struct, frozen=True):
    title: str
    facts: list[tuple[str, str]]
    output: str
    """The end of what the program printed."""
    notices: list[str]
    views: list[View]
    selected: int
    excerpts: list[Excerpt]
