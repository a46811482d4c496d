"""Reports as text, as JSON, and as a finding for editors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from backslice.analyses.detectors.hit_records import Checked, Report, ShownAccess, Site
from backslice.commands.views import editors
from backslice.findings.finding import Action, Chain, Finding, Hop, Mark, Place, Run, Stack
from backslice.session import Debugger, Feature

_FRAMES_SHOWN = 4
_HOPS_SHOWN = 10


def summary(checked: Checked) -> str:
    count = len(checked.reports)
    text = f"{count or 'No'} finding{'s' * (count != 1)}"
    if checked.suppressed:
        text += f" ({checked.suppressed:,} hit{'s' * (checked.suppressed != 1)} suppressed)"
    return text


def as_text(checked: Checked) -> str:
    return "\n\n".join([*map(report_text, checked.reports), f"{summary(checked)}."])


def report_text(report: Report) -> str:
    repeats = f", the first of {report.count:,}" if report.count > 1 else ""
    lines = [
        f"{_where(report.place)}: {report.rule}: {report.message}",
    ]
    if not report.race:
        lines.append(f"  At clock {report.clock} in thread {report.thread}{repeats}:")
        lines += _stack_lines(report.stack)
    for shown, which, more in zip(
        report.race, ("This", "The earlier"), (repeats, ""), strict=False
    ):
        lines.append(f"  {which} {access_title(shown)}, at clock {shown.access.clock}{more}:")
        lines += _stack_lines(shown.stack)
        lines += [f"    `{each.name}` was locked at {_where(each.taken)}" for each in shown.locks]
    for title, sites in (("Allocated", report.allocated), ("Freed", report.freed)):
        if sites:
            lines += [f"  {title}:", *_stack_lines(sites)]
    for chain in report.chains:
        lines += [f"  {chain.title}:", *_chain_lines(chain)]
    return "\n".join(lines)


def access_title(shown: ShownAccess) -> str:
    locks = ", ".join(f"`{each.name}`{' for reading' * each.shared}" for each in shown.locks)
    return f"{shown.access.kind} by thread {shown.access.thread}, holding {locks or 'no lock'}"


def _where(place: Place) -> str:
    path, here = Path(place.file), Path.cwd()
    if not place.line:
        return path.name or "?"
    return f"{path.relative_to(here) if path.is_relative_to(here) else path}:{place.line}"


def _stack_lines(sites: Sequence[Site]) -> Iterator[str]:
    """The innermost frame, and the first few that are the programmer's own."""
    own = [site for site in sites[1:] if site.is_own or not any(each.is_own for each in sites)]
    for site in [*sites[:1], *own[: _FRAMES_SHOWN - 1]]:
        place = site.place if site.is_own else Place(site.library, 0)
        yield f"    {site.place.function} ({_where(place)})"


def hop_text(hop: Hop) -> str:
    return " = ".join(filter(None, [hop.variable, hop.value])) or hop.note


def _chain_lines(chain: Chain) -> Iterator[str]:
    shown = [*chain.hops[:-1][: _HOPS_SHOWN - 1], *chain.hops[-1:]]
    omitted = chain.omitted + len(chain.hops) - len(shown)
    for hop in shown:
        if hop is shown[-1] and omitted:
            yield f"    ... {omitted:,} more"
        end = f"({chain.end})" if hop is shown[-1] and chain.end else ""
        parts = (f"{_where(hop.place)} in {hop.place.function}", hop_text(hop), end)
        yield "    " + "  ".join(filter(None, parts))


def as_json(checked: Checked) -> dict[str, Any]:
    return {
        "rules": list(checked.rules),
        "findings": [report_json(report) for report in checked.reports],
        "suppressed": checked.suppressed,
        "warnings": list(checked.warnings),
    }


def report_json(report: Report) -> dict[str, Any]:
    def places(sites: Sequence[Site]) -> list[dict[str, Any]] | None:
        return [_place_json(site.place) for site in sites] or None

    return {
        "rule": report.rule,
        "message": report.message,
        **_place_json(report.place),
        "clock": report.clock,
        "thread": report.thread,
        "count": report.count,
        "stack": places(report.stack),
        "allocated": places(report.allocated),
        "freed": places(report.freed),
        "chains": [[_hop_json(hop) for hop in chain.hops] for chain in report.chains],
        "chain_titles": [chain.title for chain in report.chains],
        "chain_ends": [chain.end for chain in report.chains],
        "accesses": [_access_json(each) for each in report.race] or None,
    }


def _access_json(shown: ShownAccess) -> dict[str, Any]:
    return {
        "access": shown.access.kind,
        **_place_json(shown.place),
        "clock": shown.access.clock,
        "thread": shown.access.thread,
        "stack": [_place_json(site.place) for site in shown.stack],
        "locks": [
            {"name": each.name, "shared": each.shared, **_place_json(each.taken)}
            for each in shown.locks
        ],
    }


def _place_json(place: Place) -> dict[str, Any]:
    return {"file": place.file, "line": place.line, "function": place.function}


def _hop_json(hop: Hop) -> dict[str, Any]:
    moment = {"clock": hop.clock, "thread": hop.thread}
    return _place_json(hop.place) | moment | {"variable": hop.variable, "value": hop.value}


class ShownReports(Feature):
    """The reports that editors show for the current branch."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._reports: dict[object, Report] = {}

    def replace_with(self, checked: Checked) -> None:
        self._reports.clear()
        self.add(checked)

    def add(self, checked: Checked) -> None:
        self._reports |= {report.identity: report for report in checked.reports}
        everything = replace(checked, reports=tuple(self._reports.values()))
        editors.publish(self._debugger, as_finding(everything, self._debugger.run))


def as_finding(checked: Checked, run: Run) -> Finding:
    marks = tuple(_mark(report) for report in checked.reports)
    return Finding(run, "check", "check", summary(checked), marks)


def _mark(report: Report) -> Mark:
    block = report.hit.block if report.hit else None
    occasions = (block.allocated, block.freed) if block else (None, None)
    stacks = [
        Stack(access_title(each), _places(each.stack), each.access.clock, each.access.thread)
        for each in report.race
    ] or [Stack("called", _places(report.stack), report.clock, report.thread)]
    actions = [Action("Go to this moment", f"goto {report.clock}")]
    for earlier in (each.access for each in report.race[1:]):
        actions.append(Action(f"Go to the earlier {earlier.kind}", f"goto {earlier.clock}"))
    for title, sites, occasion in zip(
        ("allocated", "freed"), (report.allocated, report.freed), occasions, strict=True
    ):
        if sites and occasion:
            stacks.append(Stack(title, _places(sites), occasion.clock, occasion.thread))
    return Mark(
        report.place,
        report.message,
        severity="error",
        code=report.rule,
        count=report.count,
        clock=report.clock,
        thread=report.thread,
        chains=report.chains,
        stacks=tuple(stacks),
        actions=tuple(actions),
    )


def _places(sites: Sequence[Site]) -> tuple[Place, ...]:
    """An editor can open only the programmer's own."""
    return tuple(site.place for site in [each for each in sites if each.is_own] or sites)
