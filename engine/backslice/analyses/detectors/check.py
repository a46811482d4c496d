"""Checks a whole recording: the pass, the reports and their chains."""

from collections.abc import Collection
from dataclasses import replace

from msgspec import structs

from backslice.analyses.detectors.bugs import failure_first, joined
from backslice.analyses.detectors.detection import Detection
from backslice.analyses.detectors.hit_records import Checked, Report
from backslice.analyses.detectors.masking import EnvironmentMask
from backslice.analyses.detectors.reports import doubts, summarize
from backslice.errors import BacksliceError, Cancelled
from backslice.findings.finding import Chain
from backslice.rules import load_rules
from backslice.rules.model import RuleSet
from backslice.session import Debugger

MOST_EXPLAINED = 50


def check(debugger: Debugger, rules: RuleSet, *, chains: bool = True) -> Checked:
    with Detection(debugger.recording, rules) as detection:
        return conclude(debugger, detection, chains=chains)


def conclude(
    debugger: Debugger, detection: Detection, *, chains: bool = True, only: Collection[str] = ()
) -> Checked:
    """Takes the pass to the end of the recording, and reports what it has found."""
    timeline = debugger.timeline
    detection.advance(progress=timeline.progress, check_interrupt=timeline.driver.check_interrupt)
    rules = detection.rules.select(sorted(only)) if only else detection.rules
    groups = [group for group in detection.groups if group.hits[0].clause.rule in rules.rules]
    reports, suppressed = summarize(groups, rules, debugger.symbols.code)
    summaries = {name: rule.summary for name, rule in rules.rules.items()}
    warnings = (*detection.warnings, *doubts(groups, rules, debugger.symbols.code))
    checked = Checked(summaries, tuple(reports), suppressed, warnings)
    built_in = load_rules().rules
    checked = replace(checked, reports=tuple(joined(reports, built_in)))
    checked = explained(debugger, checked, rules) if chains else _masked(debugger, checked)
    bugs = joined(checked.reports, built_in)  # their chains show more of what they have in common
    try:
        bugs = failure_first(debugger, bugs, slices=chains)
    except Cancelled:
        raise
    except BacksliceError:  # as without debug information, of which there is a warning already
        bugs = failure_first(debugger, bugs, slices=False)
    return replace(checked, reports=tuple(bugs))


def explained(debugger: Debugger, checked: Checked, rules: RuleSet) -> Checked:
    """With chains. Each can cost a replay, so only the first reports get them."""
    if not any(report.hit and report.hit.clause.locators for report in checked.reports):
        return _masked(debugger, checked)
    from backslice.analyses.detectors.chains import Explainer

    first, rest = checked.reports[:MOST_EXPLAINED], checked.reports[MOST_EXPLAINED:]
    warnings = list(checked.warnings)
    if rest:
        warnings.append(
            f"Only the first {MOST_EXPLAINED} findings have chains: fix or suppress those, or "
            "check one rule at a time."
        )
    try:
        first = tuple(Explainer(debugger, rules).explain(first))
    except Cancelled:
        raise
    except BacksliceError as error:
        warnings.append(f"The findings have no chains. {error}")
    return _masked(debugger, replace(checked, reports=(*first, *rest), warnings=tuple(warnings)))


def _masked(debugger: Debugger, checked: Checked) -> Checked:
    """Findings get shared, so they show none of the text of the program's environment."""
    if not checked.reports:
        return checked
    mask = EnvironmentMask.of(debugger.timeline)

    def chain(shown: Chain) -> Chain:
        hops = (
            structs.replace(hop, value=hop.value and mask.value(hop.value)) for hop in shown.hops
        )
        return structs.replace(shown, hops=tuple(hops))

    def report(shown: Report) -> Report:
        return replace(
            shown,
            message=mask.value(shown.message),
            chains=tuple(map(chain, shown.chains)),
            consequences=tuple(map(report, shown.consequences)),
        )

    return replace(checked, reports=tuple(map(report, checked.reports)))
