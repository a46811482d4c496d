"""The JSON of `analyze`."""

from backslice.commands import Record


class SourceLine(Record):
    file: str
    line: int
    function: str


class PathStep(SourceLine):
    note: str


class NullFinding(SourceLine):
    rule: str
    message: str
    chains: list[list[PathStep]]
    """The first goes from the use back to the origin. A second has the conditions before that."""
    conditions: list[PathStep]
    """Those of the whole path, in the order in which they are met."""
    stack: list[SourceLine]
    """At the use, innermost first."""
    assumption: str
    """What the path takes for granted about how it is entered, if anything."""


class LeftOut(Record):
    file: str
    message: str


class NullFindings(Record):
    findings: list[NullFinding]
    unconfirmed: list[NullFinding]
    inferred: int
    """How many warnings inference alone has."""
    refuted: int
    suppressed: int
    files: int
    """How many were analysed."""
    partial: bool
    problems: list[LeftOut]
