"""The little languages of breakpoints: hit conditions and log messages."""

import re
from dataclasses import dataclass

from backslice.errors import BacksliceError

_HIT_CONDITION = re.compile(r"\s*(==|=|>=|>|<=|<|%)?\s*([0-9]{1,18})\s*")
_MESSAGE_PART = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[^{}]+|[{}]")


@dataclass(frozen=True)
class HitCondition:
    """Accepts the hits numbered `first`, `first + stride`, ... up to `last`, counted from 1."""

    first: int
    last: int | None = None
    stride: int = 1

    def after(self, number: int) -> int | None:
        """The first accepted hit that comes later than hit `number`."""
        strides = max(0, (number - self.first) // self.stride + 1)
        found = self.first + strides * self.stride
        return found if self.last is None or found <= self.last else None

    def up_to(self, number: int) -> int | None:
        """The last accepted hit that comes no later than hit `number`."""
        if self.last is not None:
            number = min(number, self.last)
        return number - (number - self.first) % self.stride if number >= self.first else None


def parse_hit_condition(text: str) -> HitCondition:
    match = _HIT_CONDITION.fullmatch(text)
    if match is None:
        raise BacksliceError(
            f"`{text}` is not a hit condition. Write N, >=N, >N, <=N, <N, or %N for every N-th."
        )
    operator, n = match[1], int(match[2])
    condition = {
        ">=": HitCondition(max(n, 1)),
        ">": HitCondition(n + 1),
        "<=": HitCondition(1, n),
        "<": HitCondition(1, n - 1),
        "%": HitCondition(n, None, n),
    }.get(operator, HitCondition(n, n))
    if condition.first < 1 or condition.after(0) is None:
        raise BacksliceError(f"No hit can meet `{text.strip()}`: hits are counted from 1.")
    return condition


@dataclass(frozen=True)
class LogMessage:
    """Text with `{expressions}` in it. There is one more literal than there are expressions."""

    literals: tuple[str, ...]
    expressions: tuple[str, ...]

    def fill(self, values: list[str]) -> str:
        return "".join(a + b for a, b in zip(self.literals, [*values, ""], strict=True))


def parse_log_message(text: str) -> LogMessage:
    literals, expressions = [""], []
    for match in _MESSAGE_PART.finditer(text):
        if match[1] and match[1].strip():
            expressions.append(match[1].strip())
            literals.append("")
        else:
            literals[-1] += {"{{": "{", "}}": "}"}.get(match[0], match[0])
    return LogMessage(tuple(literals), tuple(expressions))
