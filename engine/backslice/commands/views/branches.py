"""Branches, their alterations and their outcomes, as records for programs and as text."""

from pathlib import PurePath
from typing import Self

from backslice.analyses.altering.branches import Node
from backslice.analyses.altering.comparison import Comparison, Hit, signal_name, status
from backslice.analyses.altering.labels import Label, MadeAlteration, made_in
from backslice.commands import Record, Row
from backslice.commands.views.text import BOLD, FAINT
from backslice.replay.sandbox import Outcome
from backslice.session import Debugger

_MOST_DIFF_LINES = 40
_LONGEST_LINE = 400
_DIFF_STYLES = {"+": "green", "-": "red", "@": FAINT}


class Alteration(Record):
    kind: str
    description: str
    file: str | None
    line: int | None
    column: int | None
    fired: int | None
    """How many instances it altered."""

    @classmethod
    def of(cls, label: Label, made: MadeAlteration | None) -> Self:
        fired = None if made is None or made.fired is None else len(made.fired)
        return cls(label.kind, label.description, label.file, label.line, label.column, fired)


class Branch(Record):
    id: int
    parent: int | None
    clock: int
    title: str
    status: str
    current: bool
    alterations: list[Alteration]

    @classmethod
    def of(cls, debugger: Debugger, node: Node) -> Self:
        return cls(
            node.id,
            node.parent.id if node.parent else None,
            node.branch.clock if node.branch else node.branch_state.timeline.recording.start,
            node.title,
            "is running" if node.branch_state.timeline.live else status(node.outcome),
            node.branch_state is debugger.branch_state,
            [Alteration.of(each.label, each) for each in made_of(node)],
        )


class RunEnding(Record):
    exit: int | None
    signal: str | None
    finished: bool
    status: str


class RunOutcome(RunEnding):
    message: str | None
    stdout: str
    stderr: str
    notes: list[str]
    files: list[str]
    """Those that it wrote, in the sandbox only."""

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        return cls(
            *_ending(outcome),
            outcome.message,
            outcome.stdout.decode(errors="replace"),
            outcome.stderr.decode(errors="replace"),
            list(outcome.notes),
            sorted(outcome.written),
        )


class DetectorChanges(Record):
    gone: list[Hit]
    new: list[Hit]
    kept: list[Hit]


class Differences(Record):
    """Between a branch and the original run."""

    original: RunEnding
    same_status: bool
    same_output: bool
    stdout_diff: str
    stderr_diff: str
    detectors: DetectorChanges | None

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        stdout, stderr, hits = comparison.stdout_diff, comparison.stderr_diff, comparison.hits
        return cls(
            RunEnding(*_ending(comparison.original)),
            comparison.same_status,
            not stdout and not stderr,
            stdout,
            stderr,
            DetectorChanges(list(hits.gone), list(hits.new), list(hits.kept)) if hits else None,
        )


def _ending(outcome: Outcome) -> tuple[int | None, str | None, bool, str]:
    return outcome.exit_code, signal_name(outcome), outcome.finished, status(outcome)


def made_of(node: Node) -> list[MadeAlteration]:
    return list(made_in(node.branch_state.timeline.recording))


def compared_rows(node: Node, comparison: Comparison) -> list[Row]:
    heading = f"Branch {node.id}: {'; '.join(map(made_text, made_of(node)))}"
    lines = comparison_lines(comparison)
    return [(heading, BOLD), *((line, _DIFF_STYLES.get(line[:1], "")) for line in lines)]


def made_text(made: MadeAlteration) -> str:
    if made.fired is None:
        return made.label.description
    count = len(made.fired)
    lifted = ", then lifted" if made.lifted else ""
    return f"{made.label.description} ({count} instance{'s' * (count != 1)} altered{lifted})"


def comparison_lines(comparison: Comparison) -> list[str]:
    original, altered = comparison.original, comparison.altered
    if not original.finished:
        lines = [f"It {status(altered)}. The original has not finished."]
    elif comparison.same_status:
        lines = [f"It {status(altered)}, like the original."]
    else:
        lines = [f"It {status(altered)}. The original {status(original)}."]
    if altered.message:
        lines.append(altered.message)
    diffs = {"stdout": comparison.stdout_diff, "stderr": comparison.stderr_diff}
    if not any(diffs.values()):
        lines.append("The output is the same.")
    for stream, diff in diffs.items():
        if rows := diff.removesuffix("\n").split("\n") if diff else []:
            lines.append(f"Its {stream} differs (- original, + branch):")
            lines += (row[:_LONGEST_LINE] for row in rows[:_MOST_DIFF_LINES])
            if len(rows) > _MOST_DIFF_LINES:
                lines.append(f"... and {len(rows) - _MOST_DIFF_LINES} more lines")
    if hits := comparison.hits:
        lines += [
            f"Detector hit {word}: {hit.rule} at {PurePath(hit.file).name}:{hit.line}"
            for word, group in (("gone", hits.gone), ("new", hits.new), ("kept", hits.kept))
            for hit in group
        ] or ["The detectors find nothing in either."]
    if altered.written:
        lines.append(f"Written only in the sandbox: {', '.join(sorted(altered.written)[:10])}")
    return [*lines, *altered.notes]
