"""How a branch's outcome differs from the original's."""

import difflib
import signal
from collections.abc import Sequence
from dataclasses import dataclass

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
    if outcome.signal is None:
        return None
    try:
        return signal.Signals(outcome.signal.number).name
    except ValueError:
        return f"SIG{outcome.signal.number}"


def status(outcome: Outcome) -> str:
    if not outcome.finished:
        return "did not finish"
    if name := signal_name(outcome):
        return f"was killed by {name}"
    return f"exited with status {outcome.exit_code}"


def common_length(one: Sequence[object], other: Sequence[object]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def diff(original: bytes, altered: bytes) -> str:
    """In the unified format, without its heading. Empty if they are the same."""
    if original == altered:
        return ""
    before, after = original.splitlines(keepends=True), altered.splitlines(keepends=True)
    skipped = max(common_length(before, after) - _CONTEXT, 0)
    end = skipped + _MOST_LINES
    rows = []
    matcher = difflib.SequenceMatcher(None, before[skipped:end], after[skipped:end])
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = group[0], group[-1]
        rows.append(f"@@ -{skipped + a + 1},{a_end - a} +{skipped + b + 1},{b_end - b} @@\n")
        for kind, a, a_end, b, b_end in group:
            rows += _marked(" " if kind == "equal" else "-", before[skipped + a : skipped + a_end])
            if kind != "equal":
                rows += _marked("+", after[skipped + b : skipped + b_end])
    if before[end:] != after[end:]:
        rows.append(f"\\ Not compared beyond line {end}\n")
    return "".join(rows)


def _marked(mark: str, lines: list[bytes]) -> list[str]:
    texts = (line.decode(errors="replace") for line in lines)
    return [mark + t + ("" if t.endswith(("\n", "\r")) else "\n\\ No newline\n") for t in texts]
