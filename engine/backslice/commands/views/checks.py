"""Reports as text, as records for programs, and as a finding for editors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from backslice.analyses.detectors.hit_records import Checked, Report, ShownAccess, Site
from backslice.commands import Record
from backslice.commands.views import editors
from backslice.findings.finding import Action, Chain, Finding, Hop, Mark, Place, Run, Stack
from backslice.session import Debugger, Feature

_FRAMES_SHOWN = 4
_HOPS_SHOWN = 10
_CONSEQUENCES_SHOWN = 8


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
        f"{where(report.place)}: {report.rule}: {report.message}",
    ]
    if not report.race:
        lines.append(f"  At clock {report.clock} in thread {report.thread}{repeats}:")
        lines += _stack_lines(report.stack)
    for shown, which, more in zip(
        report.race, ("This", "The earlier"), (repeats, ""), strict=False
    ):
        lines.append(f"  {which} {access_title(shown)}, at clock {shown.access.clock}{more}:")
        lines += _stack_lines(shown.stack)
        lines += [f"    `{each.name}` was locked at {where(each.taken)}" for each in shown.locks]
    for title, sites in (("Allocated", report.allocated), (_release(report).title(), report.freed)):
        if sites:
            lines += [f"  {title}:", *_stack_lines(sites)]
    for chain in report.chains:
        lines += [f"  {chain.title}:", *chain_lines(chain)]
    if report.consequences:
        others = report.consequences[:_CONSEQUENCES_SHOWN]
        lines += ["  The same bug also causes:"]
        lines += [
            f"    {where(each.place)} in {each.place.function}  {each.rule}" for each in others
        ]
        if omitted := len(report.consequences) - len(others):
            lines.append(f"    ... {omitted:,} more")
    return "\n".join(lines)


def _release(report: Report) -> str:
    hit = report.hit
    return "freed" if not hit or hit.block else "unmapped" if hit.unmapped else "destroyed"


def access_title(shown: ShownAccess) -> str:
    locks = ", ".join(f"`{each.name}`{' for reading' * each.shared}" for each in shown.locks)
    return f"{shown.access.kind} by thread {shown.access.thread}, holding {locks or 'no lock'}"


def where(place: Place) -> str:
    path, here = Path(place.file), Path.cwd()
    if not place.line:
        return path.name or "?"
    return f"{path.relative_to(here) if path.is_relative_to(here) else path}:{place.line}"


def _stack_lines(sites: Sequence[Site]) -> Iterator[str]:
    """The innermost frame, and the first few that are the programmer's own."""
    own = [site for site in sites[1:] if site.is_own or not any(each.is_own for each in sites)]
    for site in [*sites[:1], *own[: _FRAMES_SHOWN - 1]]:
        place = site.place if site.is_own else Place(site.library, 0)
        yield f"    {site.place.function} ({where(place)})"


def hop_text(hop: Hop) -> str:
    return " = ".join(filter(None, [hop.variable, hop.value])) or hop.note


def chain_lines(chain: Chain, most: int = _HOPS_SHOWN) -> Iterator[str]:
    shown = [*chain.hops[:-1][: most - 1], *chain.hops[-1:]]
    omitted = chain.omitted + len(chain.hops) - len(shown)
    for hop in shown:
        if hop is shown[-1] and omitted:
            yield f"    ... {omitted:,} more"
        end = f"({chain.end})" if hop is shown[-1] and chain.end else ""
        parts = (f"{where(hop.place)} in {hop.place.function}", hop_text(hop), end)
        yield "    " + "  ".join(filter(None, parts))


class CodePlace(Record):
    """Without debug information its line is 0, and its file is the program or library."""

    file: str
    line: int
    function: str


class ChainStep(CodePlace):
    clock: int | None
    thread: int | None
    variable: str
    value: str | None


class HeldLock(CodePlace):
    name: str
    shared: bool


class RacingAccess(CodePlace):
    access: str
    clock: int
    thread: int
    stack: list[CodePlace]
    locks: list[HeldLock]


class Consequence(CodePlace):
    rule: str
    message: str
    clock: int


class RuleFinding(CodePlace):
    """One bug, told by its first hit. Stacks are innermost first."""

    rule: str
    message: str
    clock: int
    thread: int
    count: int
    stack: list[CodePlace] | None
    allocated: list[CodePlace] | None
    freed: list[CodePlace] | None
    chains: list[list[ChainStep]]
    """Each goes from the use back to the origin."""
    chain_titles: list[str]
    chain_ends: list[str]
    accesses: list[RacingAccess] | None
    """The two halves of a data race."""
    consequences: list[Consequence]
    """The other errors that the same bug causes."""


class Findings(Record):
    rules: list[str]
    """Those that ran."""
    findings: list[RuleFinding]
    suppressed: int
    """A count of hits."""
    warnings: list[str]


def as_record(checked: Checked) -> Findings:
    findings = [_rule_finding(report) for report in checked.reports]
    return Findings(list(checked.rules), findings, checked.suppressed, list(checked.warnings))


def _rule_finding(report: Report) -> RuleFinding:
    chains = [
        [ChainStep(*_at(h.place), h.clock, h.thread, h.variable, h.value) for h in chain.hops]
        for chain in report.chains
    ]
    return RuleFinding(
        *_at(report.place),
        report.rule,
        report.message,
        report.clock,
        report.thread,
        report.count,
        _stack(report.stack) or None,
        _stack(report.allocated) or None,
        _stack(report.freed) or None,
        chains,
        [chain.title for chain in report.chains],
        [chain.end for chain in report.chains],
        [_racing_access(each) for each in report.race] or None,
        [Consequence(*_at(c.place), c.rule, c.message, c.clock) for c in report.consequences],
    )


def _racing_access(shown: ShownAccess) -> RacingAccess:
    access, stack = shown.access, _stack(shown.stack)
    locks = [HeldLock(*_at(each.taken), each.name, each.shared) for each in shown.locks]
    return RacingAccess(*_at(shown.place), access.kind, access.clock, access.thread, stack, locks)


def _stack(sites: Sequence[Site]) -> list[CodePlace]:
    return [CodePlace(*_at(site.place)) for site in sites]


def _at(place: Place) -> tuple[str, int, str]:
    return place.file, place.line, place.function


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
    occasions = (block.allocated if block else None, report.hit.release if report.hit else None)
    stacks = [
        Stack(access_title(each), _places(each.stack), each.access.clock, each.access.thread)
        for each in report.race
    ] or [Stack("called", _places(report.stack), report.clock, report.thread)]
    actions = [Action("Go to this moment", f"goto {report.clock}")]
    for earlier in (each.access for each in report.race[1:]):
        actions.append(Action(f"Go to the earlier {earlier.kind}", f"goto {earlier.clock}"))
    for title, sites, occasion in zip(
        ("allocated", _release(report)), (report.allocated, report.freed), occasions, strict=True
    ):
        if sites and occasion:
            stacks.append(Stack(title, _places(sites), occasion.clock, occasion.thread))
    stacks += (
        Stack(f"also causes {each.rule}", _places(each.stack), each.clock, each.thread)
        for each in report.consequences[:_CONSEQUENCES_SHOWN]
    )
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
