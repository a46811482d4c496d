"""The result of `analyze` as text, JSON, SARIF, a page, and a finding for editors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from backslice.analyses.nulls.analysis import Analysis
from backslice.analyses.nulls.reports import RULE_SUMMARY, NullReport
from backslice.commands.views.checks import chain_lines, where
from backslice.commands.views.null_records import (
    LeftOut,
    NullFinding,
    NullFindings,
    PathStep,
    SourceLine,
)
from backslice.commands.views.sarif import mark_result, sarif_log
from backslice.findings.finding import Finding, Hop, Mark, Place
from backslice.rules.model import POSSIBLE_NULL, RuleSet

_HOPS_SHOWN = 16
_UNCONFIRMED_SHOWN = 20


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class NullView:
    def __init__(self, analysis: Analysis, rules: RuleSet | None) -> None:
        def is_shown(report: NullReport) -> bool:
            return not any(
                each.hides(POSSIBLE_NULL, place.function, place.file, place.line)
                for each in (rules.suppressions if rules else ())
                for place in report.stack
            )

        self.analysis = analysis
        self.confirmed = list(filter(is_shown, analysis.confirmed))
        self.unconfirmed = list(filter(is_shown, analysis.unconfirmed))
        self.suppressed = len(analysis.confirmed) - len(self.confirmed)
        self.suppressed += len(analysis.unconfirmed) - len(self.unconfirmed)
        self.warnings = [
            *(rules.warnings if rules else ()),
            *(
                f"{where(Place(str(each.file), 1)).removesuffix(':1')}: {each.message}"
                for each in analysis.problems
            ),
        ]

    def summary(self) -> str:
        analysis = self.analysis
        text = _counted(len(self.confirmed), "finding") if self.confirmed else "No findings"
        text += f" in {_counted(analysis.files, 'file')}"
        text += f", and {len(self.unconfirmed):,} unconfirmed" * bool(self.unconfirmed)
        text += f" ({self.suppressed:,} suppressed)" * bool(self.suppressed) + "."
        if analysis.refuted:
            text += f" Refuted {analysis.refuted:,} of {_counted(analysis.inferred, 'warning')}."
        if left_out := len({each.file for each in analysis.problems}):
            text += f" The result is partial: code in {_counted(left_out, 'file')} was left out."
        return text

    def text(self, in_full: bool) -> Iterator[str]:
        for report in self.confirmed:
            yield from _report_lines(report)
        if self.unconfirmed:
            yield "Unconfirmed: no feasible path was found within the budget, but one may exist."
        if in_full:
            for report in self.unconfirmed:
                yield from _report_lines(report, "unconfirmed")
        elif self.unconfirmed:
            for report in self.unconfirmed[:_UNCONFIRMED_SHOWN]:
                yield f"  {where(report.place)}: {report.message}"
            if more := len(self.unconfirmed[_UNCONFIRMED_SHOWN:]):
                yield f"  ... {more:,} more, which `--unconfirmed` shows"
            yield ""
        yield self.summary()

    def record(self) -> NullFindings:
        analysis = self.analysis
        return NullFindings(
            list(map(_record, self.confirmed)),
            list(map(_record, self.unconfirmed)),
            analysis.inferred,
            analysis.refuted,
            self.suppressed,
            analysis.files,
            bool(analysis.problems),
            [LeftOut(str(each.file), each.message) for each in analysis.problems],
        )

    def finding(self) -> Finding:
        marks = (
            Mark(
                each.place,
                f"{each.message} {each.assumption}".rstrip(),
                "warning",
                POSSIBLE_NULL,
                chains=each.chains,
            )
            for each in self.confirmed
        )
        return Finding(None, "analyze", "analyze", self.summary(), tuple(marks))

    def _all_marks(self) -> tuple[Mark, ...]:
        doubtful = (
            Mark(
                each.place,
                f"Unconfirmed: {each.message}",
                "hint",
                "unconfirmed",
                chains=each.chains,
            )
            for each in self.unconfirmed
        )
        return (*self.finding().marks, *doubtful)

    def sarif(self, root: Path) -> dict[str, Any]:
        results = [mark_result(POSSIBLE_NULL, mark, root) for mark in self._all_marks()]
        return sarif_log({POSSIBLE_NULL: RULE_SUMMARY}, results, self.warnings, root)

    def page(self) -> str:
        from backslice.analyses.projection import projecting, rendering

        page = projecting.project_finding(replace(self.finding(), marks=self._all_marks()))
        return rendering.render(replace(page, notices=[*self.warnings, *page.notices]))


def _report_lines(report: NullReport, label: str = POSSIBLE_NULL) -> Iterator[str]:
    yield f"{where(report.place)}: {label}: {report.message}"
    for chain in report.chains:
        yield f"  {chain.title}:"
        yield from chain_lines(chain, _HOPS_SHOWN)
    if report.assumption:
        yield f"  {report.assumption}"
    yield ""


def _step(hop: Hop) -> PathStep:
    return PathStep(hop.place.file, hop.place.line, hop.place.function, hop.note)


def _record(report: NullReport) -> NullFinding:
    place = report.place
    return NullFinding(
        *(place.file, place.line, place.function),
        POSSIBLE_NULL,
        report.message,
        [list(map(_step, chain.hops)) for chain in report.chains],
        list(map(_step, report.conditions)),
        [SourceLine(each.file, each.line, each.function) for each in report.stack],
        report.assumption,
    )
