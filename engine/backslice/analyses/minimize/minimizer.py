"""The whole job: choose the input, shrink it, confirm the result and write it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from backslice.analyses.ddmin import ddmin
from backslice.analyses.inputs.analysis import Analysis
from backslice.analyses.inputs.input_reads import STDIN, Catalog
from backslice.analyses.minimize import idthdd
from backslice.analyses.minimize.failures import Candidate, find_failure, whole_run
from backslice.analyses.minimize.files import check_output, choose_input, contents, write_output
from backslice.analyses.minimize.tester import Tester
from backslice.analyses.minimize.tree import decompose
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Range
from backslice.replay.sandbox import SetMemory, Substitute, Trials
from backslice.replay.sandbox.past.history import history_of
from backslice.session import Debugger


class Algorithm(StrEnum):
    IDTHDD = "idthdd"
    IDTHDD_STAR = "idthdd-star"
    DDMIN = "ddmin"


@dataclass(frozen=True)
class Request:
    input: str | None
    """A path, `-` for stdin, `argv[N]`, or None for the run's only input."""
    output: Path
    algorithm: Algorithm = Algorithm.IDTHDD
    rule: str | None = None
    check: str | None = None
    jobs: int | None = None
    force: bool = False


@dataclass(frozen=True)
class Minimized:
    source: str
    failure: str
    algorithm: Algorithm
    """The one that was used."""
    original_size: int
    size: int
    runs: int
    """Of candidates. The first run, on the whole input, and the confirmation are not counted."""
    confirmed: bool
    interrupted: bool
    notes: tuple[str, ...]


class Minimizer:
    def __init__(self, debugger: Debugger, request: Request) -> None:
        self._debugger = debugger
        self._request = request
        self._algorithm = request.algorithm
        self._notes: list[str] = []
        self._catalog = Catalog(debugger.timeline)
        self._input = choose_input(self._catalog, request.input, debugger.recording)
        check_output(request.output, self._catalog.inputs, debugger.recording, force=request.force)
        self._data = contents(self._input, self._notes)
        self._original = self._data[self._input.first :]
        self._failure = find_failure(debugger, self._data, request.rule, request.check)

    def run(self) -> Minimized:
        """The output always holds the best so far, however this ends."""
        timeline = self._debugger.timeline
        jobs = self._request.jobs or len(os.sched_getaffinity(0))
        confirmed = interrupted = False
        with Trials(timeline) as trials, ThreadPoolExecutor(jobs) as pool:

            def fails(batch: Sequence[bytes]) -> list[bool]:
                timeline.driver.report_progress(tester.runs, 0)
                return self._failure.recurs(list(map(self._substitute, batch)), trials, pool)

            tester = Tester(fails, lambda data: write_output(self._request.output, data), jobs)
            if tester.first_failing([self._original]) is None:
                raise self._does_not_repeat()
            try:
                self._shrink(tester)
                confirmed = self._confirm(tester.best or b"")
            except Cancelled:
                interrupted = True
        return Minimized(
            source=self._input.name,
            failure=self._failure.description,
            algorithm=self._algorithm,
            original_size=len(self._original),
            size=len(tester.best or b""),
            runs=tester.runs - 1,
            confirmed=confirmed,
            interrupted=interrupted,
            notes=tuple(self._notes),
        )

    def _substitute(self, data: bytes) -> Candidate:
        history = history_of(self._debugger.recording)
        if address := self._catalog.arguments.get(self._input):
            in_place = SetMemory(address, data.ljust(len(self._data) + 1, b"\0"))
            return Candidate(data, in_place, history.loaded)
        path = None if self._input.name == STDIN else self._input.path
        whole = self._data[: self._input.first] + data
        return Candidate(whole, Substitute(path, whole), history.before_use(path))

    def _does_not_repeat(self) -> BacksliceError:
        if self._request.check is not None:
            return BacksliceError(
                "The check command does not find the failure in the original run. It must exit "
                "with 0 for a run that has the failure, and with another status for the rest."
            )
        return BacksliceError(
            f"The failure ({self._failure.description}) does not repeat when the program runs "
            "again on the same input, so the input cannot be minimised. It may depend on how the "
            "input arrived, or on another process. `backslice inputs` still shows what mattered."
        )

    def _shrink(self, tester: Tester) -> None:
        if self._algorithm is not Algorithm.DDMIN and self._original:
            try:
                self._shrink_by_tree(tester)
            except _NoGuidance as reason:
                self._algorithm = Algorithm.DDMIN
                self._notes.append(f"Plain ddmin was used. {reason}")
        if self._algorithm is Algorithm.DDMIN:
            ddmin(self._original, tester)

    def _shrink_by_tree(self, tester: Tester) -> None:
        try:
            analysis = Analysis(self._debugger, self._catalog, self._failure.criterion())
        except Cancelled:
            raise
        except BacksliceError as error:
            raise _NoGuidance(error) from None
        if analysis.cancelled:
            raise Cancelled
        relevant = analysis.stretches_of(self._input)
        if not relevant:
            raise _NoGuidance("No dependence leads from this input to the failure.")
        whole = Range(self._input.first, len(self._data))
        kept = idthdd.drop_irrelevant(self._data, whole, relevant, tester)
        tree = decompose(analysis.graph, self._input, kept)
        idthdd.search(self._data, tree, tester, star=self._algorithm is Algorithm.IDTHDD_STAR)
        if tester.best == self._original:
            raise _NoGuidance("No part of the decomposition tree could be removed.")

    def _confirm(self, data: bytes) -> bool:
        """From the program's first instruction, and with nothing that the trials shared."""
        given = self._substitute(data)
        with whole_run(self._debugger, given, self._debugger.recording.start) as branch:
            self._notes += branch.outcome.notes
            return self._failure.is_in(branch, given)


class _NoGuidance(Exception):
    pass
