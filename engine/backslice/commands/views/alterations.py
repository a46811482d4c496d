"""Outcomes, comparisons and alterations as JSON and as lines of text."""

from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from backslice.analyses.altering.comparison import Comparison, signal_name, status
from backslice.analyses.altering.labels import Label, Made
from backslice.replay.sandbox import Outcome

_MOST_DIFF_LINES = 40
_LONGEST_LINE = 400


def alteration_data(label: Label, made: Made | None = None) -> dict[str, Any]:
    return {
        "kind": label.kind,
        "description": label.description,
        "file": label.file,
        "line": label.line,
        "column": label.column,
        "fired": None if made is None or made.fired is None else len(made.fired),
    }


def status_data(outcome: Outcome) -> dict[str, Any]:
    return {
        "exit": outcome.exit_code,
        "signal": signal_name(outcome),
        "finished": outcome.finished,
        "status": status(outcome),
    }


def outcome_data(outcome: Outcome) -> dict[str, Any]:
    return status_data(outcome) | {
        "message": outcome.message,
        "stdout": outcome.stdout.decode(errors="replace"),
        "stderr": outcome.stderr.decode(errors="replace"),
        "notes": list(outcome.notes),
        "files": sorted(outcome.written),
    }


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    stdout, stderr, hits = comparison.stdout_diff, comparison.stderr_diff, comparison.hits
    return {
        "original": status_data(comparison.original),
        "same_status": comparison.same_status,
        "same_output": not stdout and not stderr,
        "stdout_diff": stdout,
        "stderr_diff": stderr,
        "detectors": {kind: list(each) for kind, each in asdict(hits).items()} if hits else None,
    }


def made_text(made: Made) -> str:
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
