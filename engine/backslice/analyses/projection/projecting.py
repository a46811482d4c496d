"""Puts a page together from findings and, where there is one, the run that is being debugged."""

import shlex
from collections import deque
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from backslice.analyses.detectors.masking import EnvironmentMask
from backslice.analyses.projection.excerpts import Excerpts
from backslice.analyses.projection.masked_pages import masked, masked_for_run
from backslice.analyses.projection.page_content import Excerpt, Page, View
from backslice.analyses.projection.quoted_files import SourceFiles
from backslice.analyses.projection.stacks import Moment, Stacks
from backslice.analyses.projection.views import Subject, Viewer, subjects
from backslice.errors import BacksliceError
from backslice.findings.finding import Finding, Run
from backslice.findings.store import FindingError, load, stored_paths
from backslice.format.saved_sources import saved_source, saved_sources
from backslice.session import Cause, Debugger
from backslice.session.stops import describe_end

MAX_VIEWS = 100
MAX_MOMENTS = 1_000
"""Each one costs a seek and a backtrace."""

_OUTPUT_BYTES = 16_000


def stored_findings(workspace: Path, run: Run) -> tuple[list[Finding], list[str]]:
    """The run's findings, and what is wrong with the files that cannot be read."""
    findings, problems = [], []
    for path in stored_paths(workspace):
        try:
            finding = load(path)
        except FindingError as error:
            problems.append(str(error))
        else:
            if finding is not None and run.same_history(finding.run):
                findings.append(finding)
    return findings, problems


def read_finding(path: Path) -> Finding:
    if (finding := load(path)) is None:
        raise BacksliceError(
            f"There is no finding {path}. If it was cleared, repeat the command that made it."
        )
    return finding


def project_finding(finding: Finding, rank: int = 0, debugger: Debugger | None = None) -> Page:
    """The page of one finding, open at its mark of that rank. The debugger may be another run's."""
    if rank and rank >= len(finding.marks):
        raise BacksliceError(
            f"The finding has no mark {rank}: it has {len(finding.marks)}, from 0."
        )
    every = subjects(finding)
    selected = rank if len(every) > 1 else 0
    skipped = max(0, selected - MAX_VIEWS + 1)
    is_open = debugger is not None and debugger.run.same_history(finding.run)
    maker = _Maker(debugger if is_open else None)
    maker.add(every[skipped:], first=selected - skipped, skipped=skipped)
    page = maker.page(finding.title, selected - skipped)
    return page if is_open else masked_for_run(page, finding.run)


def project_run(
    debugger: Debugger,
    findings: Sequence[Finding] = (),
    notices: Sequence[str] = (),
    title: str = "",
) -> Page:
    """The page of the stack at the cursor, and of some findings of the same run."""
    maker = _Maker(debugger)
    maker.notices += notices
    maker.add_cursor(title or debugger.stopped.description or "The stack at the cursor")
    maker.add([subject for finding in findings for subject in subjects(finding)])
    return maker.page(Path(debugger.recording.argv[0]).name)


class _Maker:
    def __init__(self, debugger: Debugger | None) -> None:
        self.notices: list[str] = []
        self._debugger = debugger
        self._stacks = None if debugger is None else Stacks(debugger)
        self._files = SourceFiles()
        self._every: list[Excerpt] = []
        self._excerpts = Excerpts(self._files, self._every)
        self._views: list[View] = []
        self._rebuilt: list[str] = []
        if debugger is not None and self._stacks is not None:
            self.notices += debugger.recording.warnings
            folder = debugger.recording.folder
            if not debugger.symbols.code.project_ranges():
                self.notices.append("The program has no debug information: rebuild it with `-g`.")
            for source in saved_sources(folder):
                file = self._stacks.local_path(source.path)
                self._files.add(file, saved_source(folder, source.path))
                if source.newer_than_binary:
                    self._rebuilt.append(file)

    def add_cursor(self, title: str) -> None:
        assert self._debugger is not None and self._stacks is not None
        debugger, stopped = self._debugger, self._debugger.stopped
        viewer = Viewer(self._excerpts, {}, can_travel=True)
        if calls := self._stacks.at_cursor():
            moment = debugger.clock, debugger.thread
            self._views.append(
                viewer.of_cursor(title, calls, moment, stopped.cause is Cause.SIGNAL)
            )

    def add(self, wanted: list[Subject], first: int = 0, skipped: int = 0) -> None:
        """`first` is the one that is served first, should there be too many moments."""
        shown = wanted[:MAX_VIEWS]
        if left_out := skipped + len(wanted) - len(shown):
            self.notices.append(f"{left_out:,} more findings are left out of this page.")
        moments: dict[Moment, None] = {}
        for subject in [*shown[first:], *shown[:first]]:
            self._files.add_from(subject.finding)
            moments |= dict.fromkeys(subject.moments())
        stacks = self._stacks.at_moments(islice(moments, MAX_MOMENTS)) if self._stacks else {}
        viewer = Viewer(self._excerpts, stacks, can_travel=self._debugger is not None)
        self._views += map(viewer.of, shown)

    def page(self, title: str, selected: int = 0) -> Page:
        quoted = {excerpt.file for excerpt in self._every}
        self._excerpts.finish()
        notices = self.notices + self._files.notices()
        notices += (
            f"{file} was edited after the program was built, so its lines may not be those "
            "that ran. Rebuild the program, and record it again."
            for file in self._rebuilt
            if file in quoted
        )
        facts, output = _describe(self._debugger) if self._debugger else ([], "")
        page = Page(title, facts, output, notices, self._views, selected, self._every)
        return masked(page, EnvironmentMask.of(self._debugger.timeline)) if self._debugger else page


def _describe(debugger: Debugger) -> tuple[list[tuple[str, str]], str]:
    recording = debugger.recording
    ending = describe_end(debugger.timeline).description
    facts = [
        ("Command", shlex.join(recording.argv)[:2000]),
        ("Outcome", ending.removesuffix(" This is the end of history.")),
        ("Instructions", f"{recording.end - recording.start:,}"),
        ("Threads", str(recording.thread_count)),
        ("Recording", str(recording.folder.absolute())),
    ]
    if debugger.run.branch is not None:
        facts.append(("Branch", debugger.run.branch))
    tail = b"".join(deque((each.data[-_OUTPUT_BYTES:] for each in recording.output()), 1000))
    return facts, tail[-_OUTPUT_BYTES:].decode(errors="surrogateescape")
