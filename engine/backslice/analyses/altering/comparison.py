"""How a branch's outcome differs from the original's."""

import difflib
import re
from dataclasses import dataclass
from itertools import islice

from backslice import model
from backslice.analyses.symptoms.expected_output import common_length
from backslice.replay.sandbox import Outcome

_CONTEXT = 3
_MOST_LINES = 1000
"""Of each side that are aligned, which takes quadratic time."""


@dataclass(frozen=True)
class Hit:
    """All that one detector found at one line."""

    rule: str
    file: str
    line: int
    message: str


@dataclass(frozen=True)
class HitChanges:
    gone: tuple[Hit, ...]
    new: tuple[Hit, ...]
    kept: tuple[Hit, ...]

    @classmethod
    def between(cls, original: list[Hit], altered: list[Hit]) -> "HitChanges":
        before, after = (
            {(h.rule, h.file, h.line): h for h in hits} for hits in (original, altered)
        )
        return cls(
            gone=tuple(hit for key, hit in before.items() if key not in after),
            new=tuple(hit for key, hit in after.items() if key not in before),
            kept=tuple(hit for key, hit in after.items() if key in before),
        )


@dataclass(frozen=True)
class Comparison:
    original: Outcome
    altered: Outcome
    hits: HitChanges | None
    """None if the detectors were not run."""

    @property
    def same_status(self) -> bool:
        return status(self.original) == status(self.altered)

    @property
    def stdout_diff(self) -> str:
        return diff(self.original.stdout, self.altered.stdout)

    @property
    def stderr_diff(self) -> str:
        return diff(self.original.stderr, self.altered.stderr)


def signal_name(outcome: Outcome) -> str | None:
    return model.signal_name(outcome.signal.number) if outcome.signal else None


def status(outcome: Outcome) -> str:
    if not outcome.finished:
        return "did not finish"
    if name := signal_name(outcome):
        return f"was killed by {name}"
    return f"exited with status {outcome.exit_code}"


def diff(original: bytes, altered: bytes) -> str:
    """In the unified format, without its heading. Empty if they are the same."""
    if original == altered:
        return ""
    before, after = original.splitlines(keepends=True), altered.splitlines(keepends=True)
    skipped = max(common_length(before, after) - _CONTEXT, 0)
    end = skipped + _MOST_LINES
    old, new = (
        [line.decode(errors="surrogateescape") for line in side[skipped:end]]
        for side in (before, after)
    )

    def renumbered(span: re.Match[str]) -> str:
        length = int(span[2] or 1)
        return f"{skipped + int(span[1]) + (length == 0)},{length}"

    rows = []
    for row in islice(difflib.unified_diff(old, new, n=_CONTEXT), 2, None):
        if row.startswith("@@"):
            row = re.sub(r"(\d+)(?:,(\d+))?", renumbered, row)
        rows.append(row if row.endswith(("\n", "\r")) else f"{row}\n\\ No newline\n")
    if before[end:] != after[end:]:
        rows.append(f"\\ Not compared beyond line {end}\n")
    return "".join(rows).encode(errors="surrogateescape").decode(errors="replace")
