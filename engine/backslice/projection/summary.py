"""The page of a whole run, which is of use before any question has been asked of it."""

from collections.abc import Iterator
from pathlib import Path

from backslice.debugger import Debugger, Direction
from backslice.debugger.cursor import project_frame
from backslice.detectors import views
from backslice.detectors.check import check
from backslice.errors import BacksliceError, Cancelled, Divergence
from backslice.findings.records import Finding
from backslice.projection.projecting import project_run, stored_findings
from backslice.projection.records import Page
from backslice.rules import load_rules


def summarize_run(debugger: Debugger, workspace: Path, *, analyze: bool) -> Page:
    """Moves the cursor to the run's end. Nothing is stored, and no stored finding is replaced."""
    findings, notices = stored_findings(workspace, debugger.run)
    stopped = debugger.goto_end()
    for analysis in (_detected,) if analyze else ():
        try:
            findings += list(analysis(debugger, findings, notices))
        except (Cancelled, Divergence):
            raise
        except BacksliceError as error:
            notices.append(str(error))

    title = stopped.description.removesuffix(" This is the end of history.")
    if stopped.signal is None and project_frame(debugger.symbols, stopped.thread) is None:
        debugger.step_into(Direction.BACKWARD)
        if project_frame(debugger.symbols, debugger.thread) is None:
            debugger.goto_end()
        else:
            title += " This is the last of its own code to run."
    findings.sort(key=lambda finding: finding.kind != "check")
    return project_run(debugger, findings, notices, title)


def _detected(debugger: Debugger, stored: list[Finding], notices: list[str]) -> Iterator[Finding]:
    # A stored result wins: it may have been made with the user's own rules and suppressions.
    if not any(finding.kind == "check" for finding in stored):
        checked = check(debugger, load_rules().select())
        notices += checked.warnings
        yield views.as_finding(checked, debugger.run)
