"""Which of the functions at an address a snapshot is of.

In optimised code, a function or a line often starts with the code of a call inlined into it.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from backslice.symbols.descriptions import Place, Scope

Focus = Callable[[Sequence[Scope]], int]
"""Picks a level of the inline stack, whose innermost is 0."""

_BRACKETED = re.compile(r"<[^<>]*>|\([^()]*\)|\[abi:\w+\]")


def innermost(scopes: Sequence[Scope]) -> int:
    return 0


def outermost(scopes: Sequence[Scope]) -> int:
    return len(scopes) - 1


def on_line(place: Place) -> Focus:
    return lambda scopes: next((n for n, each in enumerate(scopes) if each.place == place), 0)


def on_function(name: str) -> Focus:
    def focus(scopes: Sequence[Scope]) -> int:
        named = [n for n, each in enumerate(scopes) if _is_named(each.function or "", name)]
        return named[-1] if named else outermost(scopes)

    return focus


@lru_cache(maxsize=1024)
def _is_named(function: str, name: str) -> bool:
    """Either may leave out the outer classes and namespaces."""
    return all(map(str.__eq__, reversed(_path(function)), reversed(_path(name))))


def _path(name: str) -> list[str]:
    while _BRACKETED.search(name):
        name = _BRACKETED.sub("", name)
    return re.sub(r"^[^:]*:(?!:)|\bconst$|\s", "", name).split("::")  # without a `FILE:`
