"""Lists the lines at which two runs part, and says how much of them that covers."""

import time
from dataclasses import dataclass
from pathlib import PurePath

from backslice.analyses.altering.comparison import status
from backslice.analyses.comparing import wording
from backslice.analyses.comparing.alignment import Mismatch, Parting, Side, align
from backslice.analyses.comparing.deeds import Deed, Deeds
from backslice.analyses.comparing.sites import Action, Sites
from backslice.analyses.comparing.sources import Sources, file_pairs, own_files
from backslice.analyses.comparing.threads import paired_threads
from backslice.analyses.slicing.code_map import Line
from backslice.analyses.symptoms.expected_output import common_length
from backslice.errors import BacksliceError, Cancelled
from backslice.model import ThreadId, Time
from backslice.replay.sandbox import outcome_of
from backslice.session import Debugger
from backslice.session.cursor import excursion
from backslice.symbols.descriptions import Place

_MOST_THREADS_NAMED = 8


@dataclass(frozen=True)
class Moment:
    line: Line
    thread: ThreadId
    clock: Time


@dataclass(frozen=True)
class Difference:
    kind: wording.Kind
    ours: Moment
    theirs: Moment
    message: str


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    """The first of each kind on each line, earliest first."""
    more: bool
    is_complete: bool
    """False if a part of the runs that was not compared may hold others, or earlier ones."""
    is_interrupted: bool
    notes: list[str]


class _OutOfTime(Exception):
    pass


def require_same_program(first: Debugger, second: Debugger) -> None:
    """Two builds count as one program if they have a source file's name in common."""
    programs = [PurePath(each.recording.argv[0]).name for each in (first, second)]
    for program, run in zip(programs, (first, second), strict=True):
        if not own_files(run):
            raise BacksliceError(f"`{program}` has no debug information: rebuild it with `-g`.")
    if not any(file_pairs(first, second)):
        raise BacksliceError(
            f"`{second.recording.folder.name}` is a run of another program: `{programs[1]}` has no "
            f"source file in common with `{programs[0]}`. Record the same program."
        )


def compare(
    first: Debugger, second: Debugger, most: int, seconds: float, *, with_values: bool
) -> Comparison:
    require_same_program(first, second)
    runs, numbers = (first, second), dict[object, int]()
    accesses = {Action.WRITE} if with_values else set()
    if with_values and all(run.recording.thread_count > 1 for run in runs):
        accesses.add(Action.READ)
    sites = [Sites(run, Sources(*runs, is_second=run is second), numbers, accesses) for run in runs]
    pairs = paired_threads(first.recording, second.recording)
    collector = _Collector(first, most + 1, time.monotonic() + seconds)
    gaps, is_interrupted = _unpaired(runs, pairs), False
    with (
        excursion(first.timeline),
        Deeds(first, sites[0], (pair[0] for pair in pairs), collector.pause) as ours,
        Deeds(second, sites[1], (pair[1] for pair in pairs), collector.pause) as theirs,
    ):
        try:
            while pairs:
                collector.follow((Side(ours, pairs[0][0]), Side(theirs, pairs[0][1])))
                for deeds, thread in zip((ours, theirs), pairs.pop(0), strict=True):
                    deeds.forget(thread)
        except (_OutOfTime, Cancelled) as reason:
            is_interrupted = isinstance(reason, Cancelled)
            gaps.append(_unfinished(runs, [pair[0] for pair in pairs], collector, is_interrupted))
    found, notes = collector.earliest(), [*collector.notes, *gaps, *_outcomes(runs)]
    is_complete = not gaps and not collector.notes
    return Comparison(found[:most], len(found) > most, is_complete, is_interrupted, notes)


class _Collector:
    def __init__(self, first: Debugger, most: int, deadline: float) -> None:
        self._timeline, self._most, self._deadline = first.timeline, most, deadline
        self._found: dict[tuple[wording.Kind, Place], Difference] = {}
        self._cutoff = first.recording.end + 1
        """Enough has been found before this clock."""
        self.reached: tuple[Deed, Deed] | None = None
        """In the threads that are being followed."""
        self.notes: list[str] = []

    def earliest(self) -> list[Difference]:
        return sorted(self._found.values(), key=lambda each: each.ours.clock)

    def pause(self) -> None:
        clock = self.reached[0].clock if self.reached else 0
        self._timeline.driver.report_progress(clock, self._timeline.recording.end)
        self._timeline.driver.check_interrupt()
        if time.monotonic() > self._deadline:
            raise _OutOfTime

    def follow(self, sides: tuple[Side, Side]) -> None:
        self.reached = None
        for step in align(*sides):
            if isinstance(step, Mismatch):
                self._add(sides, step.deeds, step)
            elif not isinstance(step, Parting):
                self.reached = step
                if step[0].clock > self._cutoff:
                    return
            elif step.last:
                self._add(sides, step.last, step)
            else:
                self.notes.append(f"Thread {sides[0].thread} starts with other code in each run.")

    def _add(
        self, sides: tuple[Side, Side], deeds: tuple[Deed, Deed], step: Mismatch | Parting
    ) -> None:
        ours, theirs = (
            Moment(wording.meaning(side, deed).line, side.thread, deed.clock)
            for side, deed in zip(sides, deeds, strict=True)
        )
        kind = wording.kind_of(sides, step)
        known = self._found.get((kind, ours.line.place))
        if ours.clock > self._cutoff or (known and known.ours.clock <= ours.clock):
            return
        self.pause()
        if message := wording.describe(sides, step):
            self._found[kind, ours.line.place] = Difference(kind, ours, theirs, message)
            if len(self._found) >= self._most:
                self._cutoff = self.earliest()[self._most - 1].ours.clock


def _unpaired(runs: tuple[Debugger, Debugger], pairs: list[tuple[ThreadId, ThreadId]]) -> list[str]:
    notes = []
    for index, (name, run) in enumerate(zip(("first", "second"), runs, strict=True)):
        threads = {thread.id for thread, _, _ in run.recording.notes.thread_lives()}
        if alone := sorted(threads - {pair[index] for pair in pairs}):
            notes.append(f"The {name} run's {_threads(alone)} had no counterpart to compare with.")
        if len(run.recording.processes) > 1:
            notes.append(f"Of the {name} run, only process {run.recording.process} was compared.")
    return notes


def _unfinished(
    runs: tuple[Debugger, Debugger], threads: list[ThreadId], collector: _Collector, by_user: bool
) -> str:
    reached = collector.reached[0].clock if collector.reached else runs[0].recording.start
    subject = f"Thread {threads[0]}" if runs[0].recording.thread_count > 1 else "The first run"
    return (
        f"{subject} was compared only up to clock {reached} of {runs[0].recording.end}"
        + (f", and {_threads(threads[1:])} not at all" if threads[1:] else "")
        + ("." if by_user else ". Raise --seconds to go further.")
    )


def _threads(threads: list[ThreadId]) -> str:
    named, rest = threads[:_MOST_THREADS_NAMED], len(threads) - _MOST_THREADS_NAMED
    listed = ", ".join(map(str, named)) + (f" and {rest} more" if rest > 0 else "")
    return f"thread{'s' * (len(threads) > 1)} {listed}"


def _outcomes(runs: tuple[Debugger, Debugger]) -> list[str]:
    """Libraries can make these differ, although the program's own code does the same."""
    ours, theirs = (outcome_of(run.recording) for run in runs)
    notes = []
    if status(ours) != status(theirs):
        notes.append(f"The first run {status(ours)}, and the second {status(theirs)}.")
    for name, texts in (
        ("output", (ours.stdout, theirs.stdout)),
        ("error", (ours.stderr, theirs.stderr)),
    ):
        if texts[0] != texts[1]:
            line = common_length(*(each.splitlines(keepends=True) for each in texts)) + 1
            notes.append(f"Their standard {name} first differs on line {line}.")
    return notes
