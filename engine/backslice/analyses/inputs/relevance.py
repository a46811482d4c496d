"""The answer of `inputs`: which bytes matter to a value, and in which roles."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from backslice.analyses.inputs.input_reads import Input
from backslice.analyses.inputs.labels import Role, roles_in
from backslice.analyses.slicing.answers import Criterion, Hop


class Stretch(NamedTuple):
    """Neighbouring bytes that are relevant in just the same ways."""

    input: Input
    start: int
    end: int
    labels: int
    mappings: tuple[tuple[Role, tuple[Hop, ...]], ...] = ()

    @property
    def rank(self) -> int:
        """The lower, the more it tells."""
        return self.labels & -self.labels


@dataclass(frozen=True)
class Relevant:
    """Bytes in one role. Other records may name them in other roles."""

    input: Input
    start: int
    end: int
    role: Role
    exact: bool
    mapping: tuple[Hop, ...]
    """The constants that came to stand for the bytes, in turn."""


@dataclass(frozen=True)
class Relevance:
    criterion: Criterion
    stretches: tuple[Stretch, ...]
    """Disjoint, and in order within each input."""
    partial: bool = False
    notes: tuple[str, ...] = ()

    def by_role(self) -> Iterator[Relevant]:
        for role in Role:
            last: Relevant | None = None
            for each in self.stretches:
                exact = dict(roles_in(each.labels)).get(role)
                if exact is None:
                    continue
                mapping, start = dict(each.mappings).get(role, ()), each.start
                same = each.input, start, exact, mapping
                if last and (last.input, last.end, last.exact, last.mapping) == same:
                    start = last.start
                elif last:
                    yield last
                last = Relevant(each.input, start, each.end, role, exact, mapping)
            if last:
                yield last
