"""The commands that set and change breakpoints and watchpoints."""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated, Self

from backslice.commands import (
    Argument,
    Deleted,
    Group,
    Nothing,
    Option,
    Record,
    Result,
    Syntax,
    Takes,
    command,
)
from backslice.commands.breakpoint_commands import commands_of
from backslice.commands.common import completers
from backslice.commands.common.locations import address_of, frame_for, function_named, with_file
from backslice.commands.framework.parameters import parse_number
from backslice.commands.views.text import columns
from backslice.errors import BacksliceError
from backslice.model import Range
from backslice.replay.timeline.probes import Access
from backslice.session import AtAddress, AtFunction, AtLine, Breakpoint, Debugger, Site, Watched
from backslice.session.locations import is_location, parse_location
from backslice.session.stop_records import AtEvent

CLAUSES = r"(?:(?:^|\s)hits\s+(?P<hits>[<>=%]*\s*\w+))?(?:\s*(?:^|\s)if\b(?P<condition>.*))?"
_BREAK = Syntax("[WHERE] [hits COUNT] [if CONDITION]", rf"(?P<where>.*?){CLAUSES}")
_WATCH = Syntax(
    "[-l] EXPR [hits COUNT] [if CONDITION]",
    rf"(?P<location>-l(?:ocation)?\s+)?(?P<expression>.*?){CLAUSES}",
)
_LOGPOINT = Syntax("WHERE MESSAGE", r'(?P<where>(?:"[^"]*"|\S)+)(?:\s+(?P<message>.+))?')
_WATCH_KINDS = {
    Access.WRITE: "Watchpoint",
    Access.READ: "Read watchpoint",
    Access.READ | Access.WRITE: "Access watchpoint",
}

_WHERE = Argument("WHERE", takes=Takes.TEXT, complete=completers.files_and_functions)
_NUMBER = Argument("N", noun="a breakpoint's number", least=1)


class BreakpointState(Record):
    id: int
    type: str
    where: str
    enabled: bool
    verified: bool
    condition: str | None
    hit_condition: str | None
    log: str | None
    sites: list[Site]

    @classmethod
    def of(cls, breakpoint: Breakpoint) -> Self:
        return cls(
            breakpoint.id,
            _kind(breakpoint).lower(),
            str(breakpoint.where),
            breakpoint.enabled,
            breakpoint.verified,
            breakpoint.condition,
            breakpoint.hit_condition,
            breakpoint.log,
            list(breakpoint.sites),
        )


class BreakpointList(Record):
    breakpoints: list[BreakpointState]


class Clauses(Record, kw_only=True):
    hits: Annotated[str | None, Argument("COUNT")] = None
    condition: Annotated[str | None, Argument("CONDITION")] = None

    def __post_init__(self) -> None:
        if self.condition == "":
            raise BacksliceError("A condition is missing after `if`.")


class BreakArguments(Clauses):
    where: Annotated[str, _WHERE] = ""


@command("break", Group.BREAKPOINTS, aliases=["b", "br"], syntax=_BREAK)
def break_(
    debugger: Debugger, arguments: BreakArguments, temporary: bool = False
) -> Result[BreakpointState]:
    """Stop at a line, a function or an instruction.

    WHERE is FILE:LINE[:COLUMN], LINE, FUNCTION, FILE:FUNCTION or *ADDRESS; without it, the
    current line. COUNT is N, >=N, >N, <=N, <N, or %N for every N-th. Hits are counted from the
    start of the run, so they are the same in both directions; only those that meet the
    condition count.

    On a function, also one without source, CONDITION may be `argN == V`, `ret == V` (or `!=`,
    `<` and so on), or `read|write|access ADDR [SIZE]`. The cursor then stops at the call site,
    before the call.
    """
    added = debugger.breakpoints.add(
        parse_where(debugger, arguments.where),
        condition=arguments.condition,
        hit_condition=arguments.hits,
        temporary=temporary,
    )
    return if_found(debugger, added)


@command("tbreak", Group.BREAKPOINTS, aliases=["tb"], syntax=_BREAK)
def tbreak(debugger: Debugger, arguments: BreakArguments) -> Result[BreakpointState]:
    """Like `break`, but delete the breakpoint once it has stopped the cursor."""
    return break_(debugger, arguments, temporary=True)


_NO_MESSAGE = "A logpoint needs a message, as in `logpoint main.c:12 i is {i}`."


class LogpointArguments(Record):
    where: Annotated[str, _WHERE]
    message: Annotated[str, Argument("MESSAGE", complaint=_NO_MESSAGE)]


@command("logpoint", Group.BREAKPOINTS, syntax=_LOGPOINT)
def logpoint(debugger: Debugger, arguments: LogpointArguments) -> Result[BreakpointState]:
    """Print a message each time the cursor passes, without stopping.

    Each {EXPR} in the message is replaced by its value. Write {{ and }} for braces.
    """
    where = parse_where(debugger, arguments.where)
    return if_found(debugger, debugger.breakpoints.add(where, log=arguments.message))


class WatchArguments(Clauses):
    expression: Annotated[str, Argument("EXPR", takes=Takes.TEXT, complete=completers.expressions)]
    location: Annotated[bool, Option(short="-l")] = False


@command("watch", Group.BREAKPOINTS, aliases=["wa"], syntax=_WATCH)
def watch(
    debugger: Debugger, arguments: WatchArguments, access: Access = Access.WRITE
) -> Result[BreakpointState]:
    """Stop when an instruction or a system call writes to a value.

    The bytes that EXPR occupies now are watched, whatever their number: `*p@100` is 100
    elements. A local variable is watched only during this call of its function; with -l, its
    address is watched for the whole run. Going forward the cursor stops just after the access,
    and going backward just before it. The condition always sees the new value.
    """
    breakpoints, expression = debugger.breakpoints, arguments.expression
    watched = breakpoints.locate(expression, frame_for(debugger, expression))
    if arguments.location:
        watched = replace(watched, scope=None)
    added = breakpoints.watch(
        watched, access, condition=arguments.condition, hit_condition=arguments.hits
    )
    sentence = f"{_kind(added)} {added.id}: {_where(added)}{_clauses(added)}"
    return Result(BreakpointState.of(added), sentence)


@command("rwatch", Group.BREAKPOINTS, aliases=["rw"], syntax=_WATCH)
def rwatch(debugger: Debugger, arguments: WatchArguments) -> Result[BreakpointState]:
    """Like `watch`, for reads."""
    return watch(debugger, arguments, Access.READ)


@command("awatch", Group.BREAKPOINTS, aliases=["aw"], syntax=_WATCH)
def awatch(debugger: Debugger, arguments: WatchArguments) -> Result[BreakpointState]:
    """Like `watch`, for both reads and writes."""
    return watch(debugger, arguments, Access.READ | Access.WRITE)


class ConditionArguments(Record):
    id: Annotated[int, _NUMBER]
    condition: Annotated[
        str, Argument("CONDITION", takes=Takes.TEXT, complete=completers.files_and_functions)
    ] = ""


@command("condition", Group.BREAKPOINTS, aliases=["cond"])
def condition(debugger: Debugger, arguments: ConditionArguments) -> Result[BreakpointState]:
    """Set the condition of breakpoint N, or remove it."""
    changed = debugger.breakpoints.change(arguments.id, condition=arguments.condition)
    state = f"stops only if {changed.condition}" if changed.condition else "is unconditional"
    return Result(BreakpointState.of(changed), f"Breakpoint {changed.id} {state}.")


class IgnoreArguments(Record):
    id: Annotated[int, _NUMBER]
    count: Annotated[int, Argument("COUNT", noun="a count")]


@command("ignore", Group.BREAKPOINTS)
def ignore(debugger: Debugger, arguments: IgnoreArguments) -> Result[BreakpointState]:
    """Pass breakpoint N the next COUNT times. It then ignores all earlier hits too."""
    id, count = arguments.id, arguments.count
    last = debugger.breakpoints.hits_passed(id) + count if count else 0
    changed = debugger.breakpoints.change(id, hit_condition=f">{last}" if count else None)
    return Result(BreakpointState.of(changed), f"Breakpoint {id} stops from its hit {last + 1} on.")


class BreakpointNumbers(Record):
    numbers: Annotated[tuple[str, ...], Argument("N", "A number, or a range such as 2-4.")] = ()

    def ids(self, debugger: Debugger) -> list[int]:
        """One that is wrong keeps all from being used."""
        known = [breakpoint.id for breakpoint in debugger.breakpoints]
        chosen: set[int] = set()
        for word in self.numbers:
            ends = [
                parse_number(each, _NUMBER.noun, 1) for each in re.split(r"\b-", word, maxsplit=1)
            ]
            if len(ends) == 2:
                chosen.update(id for id in known if ends[0] <= id <= ends[1])
            else:
                chosen.add(debugger.breakpoints[ends[0]].id)
        return sorted(chosen) if self.numbers else known


@command("delete", Group.BREAKPOINTS, aliases=["d", "del"])
def delete(debugger: Debugger, arguments: BreakpointNumbers) -> Result[Deleted]:
    """Delete breakpoints and watchpoints: all of them, unless numbers are given."""
    ids = arguments.ids(debugger)
    for id in ids:
        debugger.breakpoints.delete(id)
    return Result(Deleted(ids))


@command("disable", Group.BREAKPOINTS, aliases=["dis"])
def disable(debugger: Debugger, arguments: BreakpointNumbers) -> Result[BreakpointList]:
    """Switch breakpoints off, and keep them."""
    return enable(debugger, arguments, enabled=False)


@command("enable", Group.BREAKPOINTS, aliases=["en"])
def enable(
    debugger: Debugger, arguments: BreakpointNumbers, enabled: bool = True
) -> Result[BreakpointList]:
    """Switch breakpoints back on."""
    changed = [debugger.breakpoints.change(id, enabled=enabled) for id in arguments.ids(debugger)]
    return Result(BreakpointList([*map(BreakpointState.of, changed)]))


@command("info breakpoints", Group.BREAKPOINTS, aliases=["b", "watchpoints"])
def info_breakpoints(debugger: Debugger, arguments: Nothing) -> Result[BreakpointList]:
    """Breakpoints and watchpoints."""
    breakpoints = list(debugger.breakpoints)
    rows = (
        (
            b.id,
            _kind(b).lower(),
            "yes" if b.enabled else "no",
            _where(b) + _clauses(b) + _runs(debugger, b),
        )
        for b in breakpoints
    )
    return Result(
        BreakpointList([*map(BreakpointState.of, breakpoints)]),
        columns(("Num", "Type", "Enabled", "What"), rows) or "No breakpoints or watchpoints.",
    )


def parse_where(debugger: Debugger, text: str) -> AtLine | AtFunction | AtAddress:
    if not text:
        place = debugger.frame.place
        return AtLine(place.file, place.line) if place else AtAddress(debugger.frame.pc)
    if text.startswith("*"):
        return AtAddress(address_of(debugger, text[1:]))
    text = with_file(debugger, text)
    if is_location(text):
        location = parse_location(text)
        if location.instance is not None:
            raise BacksliceError(f"A breakpoint takes no `#`. Use `goto {text}`, or add `hits N`.")
        return AtLine(location.file, location.line, location.column)
    return function_named(text)


def if_found(debugger: Debugger, added: Breakpoint) -> Result[BreakpointState]:
    # Only a live program can still load a library that has the place.
    if not added.verified and not debugger.timeline.live:
        debugger.breakpoints.delete(added.id)
        raise BacksliceError(added.message)
    joint = ":" if isinstance(added.where, AtEvent) else " at"
    sentence = f"{_kind(added)} {added.id}{joint} {_where(added)}{_clauses(added)}"
    return Result(BreakpointState.of(added), [*filter(None, [sentence, added.message])])


def _kind(breakpoint: Breakpoint) -> str:
    if breakpoint.access is not None:
        return _WATCH_KINDS[breakpoint.access]
    if breakpoint.log is not None:
        return "Logpoint"
    kind = "catchpoint" if isinstance(breakpoint.where, AtEvent) else "breakpoint"
    return f"{'temporary ' * breakpoint.temporary}{kind}".capitalize()


def _where(breakpoint: Breakpoint) -> str:
    where, sites = breakpoint.where, breakpoint.sites
    if isinstance(where, Watched):
        return f"{where} ({_span(where.span)})"
    if isinstance(where, AtEvent) and breakpoint.verified:
        return str(where)
    if not sites:
        return f"{where} (pending)"
    return _site(sites[0]) + (f" ({len(sites)} sites)" if len(sites) > 1 else "")


def _span(span: Range) -> str:
    size = span.end - span.start
    return f"{size} byte{'s' * (size != 1)} at {span.start:#x}"


def _site(site: Site) -> str:
    at = f"{PurePath(site.file).name}:{site.line}" if site.file else f"{site.address:#x}"
    return f"{at} in {site.function}" if site.function else at


def _clauses(breakpoint: Breakpoint) -> str:
    clauses = {"hits": breakpoint.hit_condition, "if": breakpoint.condition, "log": breakpoint.log}
    return "".join(f", {word} {text}" for word, text in clauses.items() if text)


def _runs(debugger: Debugger, breakpoint: Breakpoint) -> str:
    lines = commands_of(debugger, breakpoint.id)
    return f", runs {'; '.join(lines)}" if lines else ""
