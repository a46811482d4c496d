"""Checks a whole recording: the pass, the reports, their chains, and the editor's copy."""

from dataclasses import replace
from pathlib import Path

from backslice.debugger import Debugger
from backslice.detectors.detection import Detection
from backslice.detectors.records import Checked
from backslice.detectors.reports import summarize
from backslice.detectors.views import as_finding
from backslice.findings.store import FindingError, publish, withdraw
from backslice.rules.records import RuleSet


def check(debugger: Debugger, rules: RuleSet, *, chains: bool = True) -> Checked:
    with Detection(debugger.recording, rules) as detection:
        return conclude(debugger, detection, chains=chains)


def conclude(debugger: Debugger, detection: Detection, *, chains: bool = True) -> Checked:
    """Takes the pass to the end of the recording, and reports all that it has found."""
    timeline, rules = debugger.timeline, detection.rules
    detection.advance(progress=timeline.progress, check_interrupt=timeline.driver.check_interrupt)
    reports, suppressed = summarize(detection.groups, rules, debugger.symbols.code)
    warnings = detection.warnings
    summaries = {name: rule.summary for name, rule in rules.rules.items()}
    return Checked(summaries, tuple(reports), suppressed, tuple(warnings))


def show_in_editors(debugger: Debugger, checked: Checked, workspace: Path) -> Checked:
    """A failure to do so becomes one more warning."""
    run, sources = debugger.run, debugger.symbols.sources
    try:
        if checked.reports:
            finding = as_finding(checked, run)
            publish(workspace, finding, recorded=lambda file: sources.find(file).saved)
        else:
            withdraw(workspace, run, "check", "check")
    except FindingError as error:
        return replace(checked, warnings=(*checked.warnings, str(error)))
    return checked
