"""Finds the reads of a global pointer that may come before it is first set.

Only they can see the null that it starts with, which is therefore kept in a cell of its own.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from backslice.analyses.nulls import ir

_ALL = -1


def start_cell(name: str) -> str:
    return f"{name} at the start"


class Startup:
    """A set of globals is a number, with a bit for each."""

    def __init__(self, functions: Mapping[str, ir.Function], names: Collection[str]) -> None:
        self._functions, self._names = functions, frozenset(names)
        self._bits = {name: 1 << index for index, name in enumerate(names)}
        self._sets = dict.fromkeys(functions, _ALL)
        """What each function has set whenever it returns."""
        self._before: dict[str, list[tuple[ir.Load | ir.Call, int]]] = {}
        """What it has set before each of its calls, and each read of such a global."""
        callers: dict[str, set[str]] = defaultdict(set)
        pending = dict.fromkeys(functions if names else ())
        while pending:
            key, _ = pending.popitem()
            if (sets := self._follow(key)) != self._sets[key]:
                self._sets[key] = sets
                pending |= dict.fromkeys(sorted(callers[key]))
            for step, _ in self._before[key]:
                for name in step.targets if isinstance(step, ir.Call) else ():
                    callers[name].add(key)

    def early_reads(self, entries: Iterable[str]) -> Iterator[tuple[ir.Load, str]]:
        unset = dict.fromkeys(entries if self._bits else (), _ALL)
        pending = list(unset)
        while pending:
            for step, known in self._before[key := pending.pop()]:
                for name in (*step.targets, *step.callbacks) if isinstance(step, ir.Call) else ():
                    if name in self._functions and unset[key] & ~known & ~unset.get(name, 0):
                        unset[name] = unset.get(name, 0) | unset[key] & ~known
                        pending.append(name)
        for key, at_entry in unset.items():
            for step, known in self._before[key]:
                if isinstance(step, ir.Load):
                    names = (n for n in step.cells if self._bits.get(n, 0) & at_entry & ~known)
                    yield from ((step, name) for name in list(names))

    def _follow(self, key: str) -> int:
        blocks, at_return = self._functions[key].blocks, _ALL
        at_start, pending = {0: 0}, {0: None}
        before: dict[int, tuple[ir.Load | ir.Call, int]] = {}
        while pending:
            index, _ = pending.popitem()
            block, known, loaded = blocks[index], at_start[index], {}
            for step in block.instructions:
                if isinstance(step, ir.Load) and not self._names.isdisjoint(step.cells):
                    before[id(step)] = step, known
                    loaded[step.register] = self._bit_at(step.address)
                elif isinstance(step, ir.Store) and step.scalar.kind == "pointer":
                    known |= self._bit_at(step.address)
                elif isinstance(step, ir.Call):
                    before[id(step)] = step, known
                    known |= self._set_by(step)
            if isinstance(block.exit, ir.Return):
                at_return &= known
            tested, if_nonnull = _test(block.exit)
            for target in block.successors:
                there = known | (loaded.get(tested, 0) if target == if_nonnull else 0)
                if (there := there & at_start.get(target, _ALL)) != at_start.get(target):
                    at_start[target], pending[target] = there, None
        self._before[key] = list(before.values())
        return at_return

    def _bit_at(self, address: ir.Expr) -> int:
        match address:
            case ("global", name):
                return self._bits.get(name, 0)
        return 0

    def _set_by(self, call: ir.Call) -> int:
        known = _ALL if call.targets else 0
        for name in call.targets:
            known &= self._sets.get(name, 0)
        return known


def _test(how: ir.Exit) -> tuple[str, int | None]:
    """The register that a branch tests, and where it leads only if that is not zero."""
    if not isinstance(how, ir.Branch) or how.yes == how.no:
        return "", None
    tested, is_zero = ir.tested_by(how.condition)
    return tested if isinstance(tested, str) else "", how.no if is_zero else how.yes
