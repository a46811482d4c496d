"""Breakpoints and watchpoints"""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from backslice.commands import arguments, render
from backslice.commands.inspecting import address_of
from backslice.commands.table import Result, command, info_topic
from backslice.errors import BacksliceError
from backslice.model import Range
from backslice.replay.timeline.probes import Access
from backslice.session import AtAddress, AtFunction, AtLine, Breakpoint, Debugger, Site, Watched
from backslice.session.locations import is_location, parse_location
from backslice.session.stop_records import Where

_CLAUSES = re.compile(
    r"(?P<target>.*?)(?:(?:^|\s)hits\s+(?P<hits>[<>=%]*\s*\w+))?"
    r"(?:\s*(?:^|\s)if\b(?P<condition>.*))?",
    re.DOTALL,
)
_FILE_AND_FUNCTION = re.compile(r"(?P<file>[^:]+\.\w+):(?P<name>[^:\d].*)")
_BREAK_ARGUMENTS = "[WHERE] [hits COUNT] [if CONDITION]"
_WATCH_ARGUMENTS = "[-l] EXPR [hits COUNT] [if CONDITION]"
_WATCH_KINDS = {
    Access.WRITE: "Watchpoint",
    Access.READ: "Read watchpoint",
    Access.READ | Access.WRITE: "Access watchpoint",
}


@command("break", _BREAK_ARGUMENTS, aliases=["b", "br"], complete=arguments.files_and_functions)
def break_(debugger: Debugger, argument: str) -> Result:
    """Stop at a line, a function or an instruction.

    WHERE is FILE:LINE[:COLUMN], LINE, FUNCTION, FILE:FUNCTION or *ADDRESS; without it, the
    current line. COUNT is N, >=N, >N, <=N, <N, or %N for every N-th. Hits are counted from the
    start of the run, so they are the same in both directions; only those that meet the
    condition count.

    On a function, also one without source, CONDITION may be `argN == V`, `ret == V`, or
    `read|write|access ADDR [SIZE]`. The cursor then stops at the call site, before the call.
    """
    target, options = _split_clauses(argument)
    return _add(debugger, target, **options)


@command("tbreak", _BREAK_ARGUMENTS, aliases=["tb"], complete=arguments.files_and_functions)
def tbreak(debugger: Debugger, argument: str) -> Result:
    """Like `break`, but delete the breakpoint once it has stopped the cursor."""
    target, options = _split_clauses(argument)
    return _add(debugger, target, temporary=True, **options)


@command("logpoint", "WHERE MESSAGE", complete=arguments.files_and_functions)
def logpoint(debugger: Debugger, argument: str) -> Result:
    """Print a message each time the cursor passes, without stopping.

    Each {EXPR} in the message is replaced by its value. Write {{ and }} for braces.
    """
    match = re.fullmatch(r'((?:"[^"]*"|\S)+)\s+(.+)', argument, re.DOTALL)
    if match is None:
        raise BacksliceError("A logpoint needs a message, as in `logpoint main.c:12 i is {i}`.")
    return _add(debugger, match[1], log=match[2])


@command("watch", _WATCH_ARGUMENTS, aliases=["wa"], complete=arguments.expressions)
def watch(debugger: Debugger, argument: str) -> Result:
    """Stop when an instruction or a system call writes to a value.

    The bytes that EXPR occupies now are watched, whatever their number: `*p@100` is 100
    elements. A local variable is watched only during this call of its function; with -l, its
    address is watched for the whole run. Going forward the cursor stops just after the access,
    and going backward just before it. The condition always sees the new value.
    """
    return _watch(debugger, argument, Access.WRITE)


@command("rwatch", _WATCH_ARGUMENTS, aliases=["rw"], complete=arguments.expressions)
def rwatch(debugger: Debugger, argument: str) -> Result:
    """Like `watch`, for reads."""
    return _watch(debugger, argument, Access.READ)


@command("awatch", _WATCH_ARGUMENTS, aliases=["aw"], complete=arguments.expressions)
def awatch(debugger: Debugger, argument: str) -> Result:
    """Like `watch`, for both reads and writes."""
    return _watch(debugger, argument, Access.READ | Access.WRITE)


@command("condition", "N [CONDITION]", aliases=["cond"], complete=arguments.files_and_functions)
def condition(debugger: Debugger, argument: str) -> Result:
    """Set the condition of breakpoint N, or remove it."""
    number, _, expression = argument.partition(" ")
    changed = debugger.breakpoints.change(_id(number), condition=expression)
    state = f"stops only if {changed.condition}" if changed.condition else "is unconditional"
    return Result(render.text(f"Breakpoint {changed.id} {state}."), _data(changed))


@command("ignore", "N COUNT")
def ignore(debugger: Debugger, argument: str) -> Result:
    """Pass breakpoint N the next COUNT times. It then ignores all earlier hits too."""
    number, _, rest = argument.partition(" ")
    id, count = _id(number), arguments.parse_number(rest.strip(), "a count")
    last = debugger.breakpoints.hits_passed(id) + count if count else 0
    changed = debugger.breakpoints.change(id, hit_condition=f">{last}" if count else None)
    sentence = f"Breakpoint {id} stops from its hit {last + 1} on."
    return Result(render.text(sentence), _data(changed))


@command("delete", "[N]...", aliases=["d", "del"])
def delete(debugger: Debugger, argument: str) -> Result:
    """Delete breakpoints and watchpoints: all of them, unless numbers are given."""
    ids = _ids(debugger, argument)
    for id in ids:
        debugger.breakpoints.delete(id)
    return Result(data={"deleted": ids})


@command("disable", "[N]...", aliases=["dis"])
def disable(debugger: Debugger, argument: str) -> Result:
    """Switch breakpoints off, and keep them."""
    return _switch(debugger, argument, False)


@command("enable", "[N]...", aliases=["en"])
def enable(debugger: Debugger, argument: str) -> Result:
    """Switch breakpoints back on."""
    return _switch(debugger, argument, True)


@info_topic("breakpoints", aliases=["b", "watchpoints"])
def info_breakpoints(debugger: Debugger, argument: str) -> Result:
    """Breakpoints and watchpoints."""
    breakpoints = list(debugger.breakpoints)
    rows = (
        (str(b.id), _kind(b).lower(), "yes" if b.enabled else "no", _where(b) + _clauses(b))
        for b in breakpoints
    )
    table = render.columns(("Num", "Type", "Enabled", "What"), rows)
    return Result(
        table if breakpoints else render.text("No breakpoints or watchpoints."),
        {"breakpoints": [_data(each) for each in breakpoints]},
    )


def _split_clauses(argument: str) -> tuple[str, dict[str, Any]]:
    match = _CLAUSES.fullmatch(argument)
    assert match is not None
    if match["condition"] is not None and not match["condition"].strip():
        raise BacksliceError("A condition is missing after `if`.")
    options = {"condition": match["condition"], "hit_condition": match["hits"]}
    return match["target"].strip(), options


def _parse_where(debugger: Debugger, text: str) -> Where:
    if not text:
        place = debugger.frame.place
        return AtLine(place.file, place.line) if place else AtAddress(debugger.frame.pc)
    if text.startswith("*"):
        return AtAddress(address_of(debugger, text[1:]))
    text = arguments.with_file(debugger, text)
    if is_location(text):
        location = parse_location(text)
        if location.instance is not None:
            raise BacksliceError(f"A breakpoint takes no `#`. Use `goto {text}`, or add `hits N`.")
        return AtLine(location.file, location.line, location.column)
    match = _FILE_AND_FUNCTION.fullmatch(text)
    return AtFunction(match["name"], match["file"]) if match else AtFunction(text)


def _add(debugger: Debugger, target: str, **options: Any) -> Result:
    added = debugger.breakpoints.add(_parse_where(debugger, target), **options)
    # Only a live program can still load a library that has the place.
    if not added.verified and not debugger.timeline.live:
        debugger.breakpoints.delete(added.id)
        raise BacksliceError(added.message)
    sentence = f"{_kind(added)} {added.id} at {_where(added)}{_clauses(added)}"
    return Result(render.lines(filter(None, [sentence, added.message])), _data(added))


def _watch(debugger: Debugger, argument: str, access: Access) -> Result:
    target, options = _split_clauses(argument)
    expression = re.sub(r"^-l(ocation)?\s+", "", target)
    watched = debugger.breakpoints.locate(expression, arguments.frame_for(debugger, expression))
    if expression != target:
        watched = replace(watched, scope=None)
    added = debugger.breakpoints.watch(watched, access, **options)
    sentence = f"{_kind(added)} {added.id}: {_where(added)}{_clauses(added)}"
    return Result(render.text(sentence), _data(added))


def _switch(debugger: Debugger, argument: str, enabled: bool) -> Result:
    ids = _ids(debugger, argument)
    changed = [debugger.breakpoints.change(id, enabled=enabled) for id in ids]
    return Result(data={"breakpoints": [_data(each) for each in changed]})


def _id(text: str) -> int:
    return arguments.parse_number(text, "a breakpoint's number", least=1)


def _ids(debugger: Debugger, argument: str) -> list[int]:
    """Takes numbers and ranges such as `2-4`. One that is wrong keeps all from being used."""
    known = [breakpoint.id for breakpoint in debugger.breakpoints]
    chosen: list[int] = []
    for word in argument.split():
        first, dash, last = word.partition("-")
        if dash and first:
            chosen += [id for id in known if _id(first) <= id <= _id(last)]
        else:
            chosen.append(debugger.breakpoints[_id(word)].id)
    return sorted(set(chosen)) if argument else known


def _kind(breakpoint: Breakpoint) -> str:
    if breakpoint.access is not None:
        return _WATCH_KINDS[breakpoint.access]
    if breakpoint.log is not None:
        return "Logpoint"
    return "Temporary breakpoint" if breakpoint.temporary else "Breakpoint"


def _where(breakpoint: Breakpoint) -> str:
    where, sites = breakpoint.where, breakpoint.sites
    if isinstance(where, Watched):
        return f"{where} ({_span(where.span)})"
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


def _data(breakpoint: Breakpoint) -> dict[str, Any]:
    return {
        "id": breakpoint.id,
        "type": _kind(breakpoint).lower(),
        "where": str(breakpoint.where),
        "enabled": breakpoint.enabled,
        "verified": breakpoint.verified,
        "condition": breakpoint.condition,
        "hit_condition": breakpoint.hit_condition,
        "log": breakpoint.log,
        "sites": [
            {"address": s.address, "file": s.file, "line": s.line, "function": s.function}
            for s in breakpoint.sites
        ],
    }
