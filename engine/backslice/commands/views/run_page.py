"""The page of a whole run, which is of use before any question has been asked of it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from backslice.analyses.detectors.check import check
from backslice.analyses.explain.explainer import explain
from backslice.analyses.explain.hangs import was_stopped
from backslice.analyses.explain.question import Question
from backslice.analyses.projection.page_content import Page
from backslice.analyses.projection.projecting import project_run, stored_findings
from backslice.analyses.slicing import wording
from backslice.analyses.slicing.session import NAMED_EDGES
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.finder import Symptoms
from backslice.commands.views import checks, explanations, slice_findings
from backslice.errors import BacksliceError, Cancelled, Divergence
from backslice.findings.finding import Finding
from backslice.rules import load_rules
from backslice.session import Debugger, Direction
from backslice.session.own_frames import project_frame


def summarize_run(debugger: Debugger, workspace: Path, *, analyze: bool) -> Page:
    """Call it with the cursor at the run's end. What it finds is not stored."""
    findings, notices = stored_findings(workspace, debugger.run)
    stopped = debugger.stopped
    for analysis in (_suspected, _detected, _crash_explained) if analyze else ():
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
    findings.sort(key=lambda finding: (finding.kind != "explain", finding.kind != "check"))
    return project_run(debugger, findings, notices, title)


def _suspected(debugger: Debugger, stored: list[Finding], notices: list[str]) -> Iterator[Finding]:
    symptoms, is_hang = debugger.state(Symptoms), was_stopped(debugger.recording)
    if all(finding.kind != "explain" for finding in stored) and (is_hang or symptoms.failures(1)):
        question = Question(None if is_hang else symptoms.failure(), seconds=10, trials=100)
        explanation = explain(debugger, question)
        if explanation.is_interrupted:
            raise Cancelled
        yield explanations.as_finding(debugger, explanation)


def _detected(debugger: Debugger, stored: list[Finding], notices: list[str]) -> Iterator[Finding]:
    # A stored result wins: it may have been made with the user's own rules and suppressions.
    if not any(finding.kind == "check" for finding in stored):
        checked = check(debugger, load_rules().select())
        notices += checked.warnings
        yield checks.as_finding(checked, debugger.run)


def _crash_explained(
    debugger: Debugger, stored: list[Finding], notices: list[str]
) -> Iterator[Finding]:
    if debugger.recording.fatal_signal is None:
        return
    slicer, run, sources = debugger.state(Slicer.of), debugger.run, debugger.symbols.sources
    criterion = slicer.crash()
    subject = wording.subject(criterion)
    is_explained = any(m.chains and m.clock == criterion.clock for f in stored for m in f.marks)
    if (criterion.storage or criterion.target) and not is_explained:
        chain = slicer.chain(criterion, through_arithmetic=True)
        yield from _if_new(slice_findings.chain_finding(run, subject, [chain], sources), stored)
    found = slicer.with_names(slicer.slice(criterion), NAMED_EDGES)
    title = f"Slice of {subject}: {wording.counted(len(found.lines), 'line')}"
    finding = slice_findings.slice_finding(run, 0, found, sources)
    yield from _if_new(replace(finding, title=title), stored)


def _if_new(finding: Finding, stored: list[Finding]) -> Iterator[Finding]:
    def content(each: Finding) -> object:
        hops = [hop.clock for mark in each.marks for chain in mark.chains for hop in chain.hops]
        return each.kind, [(mark.place.line, mark.clock) for mark in each.marks], hops

    if finding.marks and content(finding) not in map(content, stored):
        yield finding
