"""The stored form of every result that an editor shows.

Slices, chains, detector hits, altered lines, script items and inputs all have this one shape, so
a reader needs no change for a new kind. Within a format, fields are only ever added, each with a
default; readers ignore fields that they do not know, and accept any word for a kind or severity.
"""

from typing import Annotated

import msgspec
from msgspec.structs import replace

from backslice.model import ThreadId, Time

FORMAT = 2
"""Format 2 differs from 1 only in that a finding may have no run."""

_Position = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class _Record(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class Run(_Record, frozen=True):
    """The history in which a finding's clocks have their meaning."""

    recording: str
    """The recording's unique id."""
    folder: str
    """Where the recording was, to tell the user what to open."""
    process: int
    branch: str | None = None
    """None is the original run."""

    def same_history(self, other: "Run | None") -> bool:
        """A recording may have moved since a finding was stored, so its folder does not count."""
        return other is not None and self == replace(other, folder=self.folder)


class Place(_Record, frozen=True):
    """A line, or a span, of a file as it was when the run was recorded."""

    file: str
    """An absolute path."""
    line: _Position
    """From 1. With 0, as for code without source, the place is listed but marks nothing."""
    column: _Position = 0
    """In bytes, from 1. With 0, the whole line is meant."""
    end_line: _Position = 0
    """With 0, the span ends on `line`."""
    end_column: _Position = 0
    """The first byte after the span. With 0, the span runs to the end of its last line."""
    function: str = ""
    text: str | None = None
    """The line as recorded, by which a reader tells that it has changed. `publish` fills it in."""


class Value(_Record, frozen=True):
    name: str
    value: str


class Action(_Record, frozen=True):
    """Something that the user can click."""

    title: str
    command: str
    """A line for the console, such as `goto 1234`."""


class Dependence(_Record, frozen=True):
    """An edge to the earlier execution of `place` that supplied something."""

    kind: str
    """copy, compute, address or control."""
    place: Place
    variable: str = ""
    value: str | None = None
    clock: Time | None = None
    thread: ThreadId | None = None


class Hop(_Record, frozen=True):
    place: Place
    variable: str = ""
    value: str | None = None
    clock: Time | None = None
    thread: ThreadId | None = None
    note: str = ""
    callers: tuple[Place, ...] | None = None
    """Innermost first, where there is no run that could tell them."""


class Chain(_Record, frozen=True):
    """The way that a value came, from its use back to its origin."""

    hops: tuple[Hop, ...]
    end: str = ""
    """Why it goes no further: constant, computed, input, never written..."""
    title: str = ""
    omitted: int = 0
    """How many hops are left out, just before the last one."""


class Stack(_Record, frozen=True):
    """A call stack, innermost frame first."""

    title: str
    """Such as "allocated" or "freed"."""
    frames: tuple[Place, ...]
    clock: Time | None = None
    thread: ThreadId | None = None
    omitted: int = 0
    """How many outer frames are left out."""


class Mark(_Record, frozen=True):
    """One diagnostic. Its clock, values and dependences are those of one sample execution."""

    place: Place
    message: str
    severity: str = "information"
    """error, warning, information or hint."""
    code: str = ""
    """A rule's name, say. If empty, the finding's kind is used."""
    distance: int | None = None
    """How many dependences lie between this line and the criterion."""
    count: int = 1
    """How many executions, or repeated hits, this mark stands for."""
    clock: Time | None = None
    thread: ThreadId | None = None
    values: tuple[Value, ...] = ()
    dependences: tuple[Dependence, ...] = ()
    chains: tuple[Chain, ...] = ()
    stacks: tuple[Stack, ...] = ()
    actions: tuple[Action, ...] = ()
    omitted: int = 0
    """How many values, dependences, chains, stacks and actions are left out."""


class Source(_Record, frozen=True):
    file: str
    copy: str
    """The recording's copy of the file, against which a reader follows edits."""


class Finding(_Record, frozen=True):
    """One result. A later one with the same run, kind and name replaces it."""

    run: Run | None
    """None for a result that comes from the source alone."""
    kind: str
    """slice, chain, check..."""
    name: str
    title: str
    """A one-line summary."""
    marks: tuple[Mark, ...]
    """In order of rank. The summary and the finding's actions are shown at the first."""
    actions: tuple[Action, ...] = ()
    partial: bool = False
    """The work is still going on, or was cancelled."""
    omitted: int = 0
    """How many marks are left out."""
    clearable: bool = True
    """Whether the user may dismiss it."""
    on_clear: str | None = None
    """A console line to run when it is dismissed, if its run is being debugged."""
    sources: tuple[Source, ...] = ()
    """`publish` fills this in."""
