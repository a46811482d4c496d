"""The EditHAMT of Khoo, Foster and Hicks: an immutable multimap that is built as it is read.

A map is a single edit, or two histories joined. A join is also the root of a lazy array mapped
trie: its slot for some bits of a hash holds the join of just those edits whose keys have the bits,
and is filled on first use. At the bottom of the trie the joins are one hash's edit list. Nothing
looks at the older side of a join while the newer side has the answer.
"""

from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import Any, TypeAlias

from backslice.script.lazy import Lazy

_SLOT_BITS = 5
_HASH_BITS = 30
_SLOT_MASK = (1 << _SLOT_BITS) - 1
_ANY = object()


class _Action(Enum):
    ADD = auto()
    REMOVE_ALL = auto()
    REMOVE_LATEST = auto()


def _hash(key: Hashable) -> int:
    """Addresses, the usual keys, differ in few bits until they are mixed."""
    return (hash(key) * 0x9E3779B97F4A7C15 & (1 << 64) - 1) >> 64 - _HASH_BITS


class _Edit:
    """It stands for itself at every level of the trie."""

    __slots__ = ("action", "hash", "key", "value")

    def __init__(self, action: _Action, key: Hashable, value: object) -> None:
        self.action, self.key, self.value, self.hash = action, key, value, _hash(key)


class _Join:
    __slots__ = ("_newer", "_older", "slots")

    def __init__(self, older: "_Side", newer: "_Side") -> None:
        self._older, self._newer = older, newer
        self.slots: dict[int, _Node] = {}

    def older(self) -> "_Node":
        self._older = node = _resolve(self._older)
        return node

    def newer(self) -> "_Node":
        self._newer = node = _resolve(self._newer)
        return node


_Node: TypeAlias = _Edit | _Join | None
_Side: TypeAlias = _Node | Lazy[Any] | tuple[_Join, int, int]
"""The tuple is a slot of the older side of a join one level up: the join, shift and slot."""


def _resolve(side: _Side) -> _Node:
    while isinstance(side, Lazy):
        side = _side(side.force())
    if isinstance(side, tuple):
        join, shift, slot = side
        return _child(join.older(), shift, slot)
    return side


def _child(node: _Node, shift: int, slot: int) -> _Node:
    """Fills the slot in each join on the way. A history is far deeper than Python's stack."""
    waiting: list[tuple[_Join, bool]] = []
    while True:
        while isinstance(node, _Join) and slot not in node.slots:
            waiting.append((node, True))
            node = node.newer()
        if isinstance(node, _Join):
            found = node.slots[slot]
        else:
            found = node if node and node.hash >> shift & _SLOT_MASK == slot else None
        while waiting:
            join, from_newer = waiting.pop()
            if from_newer and found is None:
                waiting.append((join, False))
                node = join.older()
                break
            if from_newer and join._older is not None:
                found = _Join((join, shift, slot), found)
            join.slots[slot] = found
        else:
            return found


def _edits(node: _Node) -> Iterator[_Edit]:
    """Newest first."""
    joins: list[_Join] = []
    while True:
        while isinstance(node, _Join):
            joins.append(node)
            node = node.newer()
        if node is not None:
            yield node
        if not joins:
            return
        node = joins.pop().older()


def _side(source: "Source") -> _Side:
    if isinstance(source, edithamt):
        return source._root
    if source is None or isinstance(source, Lazy):
        return source
    raise TypeError(f"An edithamt, a lazy one or None is needed here, not {source!r}.")


class edithamt:
    """A set, map, multiset or multimap that is the history of its edits.

    Wherever one is taken as an argument, a lazy value of one, or None for the empty one, will do.
    """

    __slots__ = ("_root",)

    def __init__(self) -> None:
        self._root: _Node = None

    def contains(self, k: Hashable) -> bool:
        return any(True for _ in self.find_multi(k))

    __contains__ = contains

    def find(self, k: Hashable) -> Any:
        """The latest value that is bound to the key, or None."""
        return next(self.find_multi(k), None)

    def find_multi(self, k: Hashable) -> Iterator[Any]:
        """Each value that is bound to the key, latest first."""
        node, hashed = self._root, _hash(k)
        for shift in range(0, _HASH_BITS, _SLOT_BITS):
            node = _child(node, shift, hashed >> shift & _SLOT_MASK)
        removals: list[object] = []
        for edit in _edits(node):
            if not (edit.key is k or edit.key == k):
                continue
            if edit.action is _Action.REMOVE_ALL:
                return
            if edit.action is _Action.REMOVE_LATEST:
                removals.append(edit.value)
            elif not _use_up(removals, edit.value):
                yield edit.value

    def __repr__(self) -> str:
        return "edithamt.empty()" if self._root is None else "<edithamt>"

    @staticmethod
    def empty() -> "edithamt":
        return edithamt()

    @staticmethod
    def add(lazy_eh: "Source", k: Hashable) -> "edithamt":
        """Binds the key to itself."""
        return _edited(lazy_eh, _Edit(_Action.ADD, k, k))

    @staticmethod
    def addkeyvalue(lazy_eh: "Source", k: Hashable, v: object) -> "edithamt":
        return _edited(lazy_eh, _Edit(_Action.ADD, k, v))

    @staticmethod
    def remove(lazy_eh: "Source", k: Hashable) -> "edithamt":
        """Removes every binding of the key."""
        return _edited(lazy_eh, _Edit(_Action.REMOVE_ALL, k, _ANY))

    @staticmethod
    def removeone(lazy_eh: "Source", k: Hashable) -> "edithamt":
        """Removes the latest binding of the key."""
        return _edited(lazy_eh, _Edit(_Action.REMOVE_LATEST, k, _ANY))

    @staticmethod
    def removekeyvalue(lazy_eh: "Source", k: Hashable, v: object) -> "edithamt":
        """Removes the latest binding of the key to that value."""
        return _edited(lazy_eh, _Edit(_Action.REMOVE_LATEST, k, v))

    @staticmethod
    def concat(lazy_eh1: "Source", lazy_eh2: "Source") -> "edithamt":
        """The edits of the first, and then those of the second."""
        return _rooted(_Join(_side(lazy_eh1), _side(lazy_eh2)))


Source: TypeAlias = edithamt | Lazy[Any] | None


def _use_up(removals: list[object], value: object) -> bool:
    """Of the later removals that could take a binding, the earliest does. It was noted last."""
    for index in reversed(range(len(removals))):
        if removals[index] is _ANY or removals[index] is value or removals[index] == value:
            del removals[index]
            return True
    return False


def _edited(source: Source, edit: _Edit) -> edithamt:
    return _rooted(edit if source is None else _Join(_side(source), edit))


def _rooted(root: _Node) -> edithamt:
    made = edithamt()
    made._root = root
    return made
