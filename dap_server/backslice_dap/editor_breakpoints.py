"""The editor's breakpoints. They exist before any debugger does, and outlast a restart."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from backslice.errors import BacksliceError
from backslice.replay.timeline.probes import Access
from backslice.session import AtAddress, AtFunction, AtLine, Breakpoint, Debugger, Watched
from backslice.symbols.descriptions import Place

from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.framing import Json

Locate = Callable[[Place], Json]
"""Gives a place's `source` and `line`."""


@dataclass(frozen=True)
class Wanted:
    where: AtLine | AtFunction | AtAddress | Watched | str
    """A string says why the editor's description cannot be used."""
    condition: str | None = None
    hit_condition: str | None = None
    log: str | None = None
    access: Access = Access.WRITE
    position: Json = field(default_factory=dict, compare=False)
    """The `source`, `line` and `column` of a source breakpoint, as the editor gave them."""


@dataclass
class _Entry:
    id: int
    wanted: Wanted
    number: int | None = None
    """The debugger's own id, once it has accepted the breakpoint."""
    problem: str | None = None
    told: Json | None = None
    """What the editor last heard of it."""


class EditorBreakpoints:
    """Kept in groups, each of which a request replaces as a whole."""

    def __init__(self, connection: Connection, locate: Locate) -> None:
        self._connection = connection
        self._locate = locate
        self._ids = itertools.count(1)
        self._groups: dict[str, list[_Entry]] = {}
        self._debugger: Debugger | None = None

    def replace(self, group: str, wanted: Sequence[Wanted]) -> list[Json]:
        old = list(self._groups.get(group, ()))
        new = [self._keep_or_make(old, each) for each in wanted]
        self._groups[group] = new
        existing = self._existing()
        for entry in old:
            if self._debugger and entry.number in existing:
                self._debugger.breakpoints.delete(existing[entry.number].id)
        for entry in new:
            if entry.number not in existing:
                self._install(entry)
        existing = self._existing()
        answers = [self._describe(entry, existing) for entry in new]
        for entry, answer in zip(new, answers, strict=True):
            entry.told = answer
        return answers

    def attach(self, debugger: Debugger) -> None:
        self._debugger = debugger
        for entry in self._entries():
            self._install(entry)
        self.announce_changes()

    def detach(self) -> None:
        self._debugger = None
        for entry in self._entries():
            entry.number = None
            if isinstance(entry.wanted.where, Watched):
                entry.wanted = Wanted("It watched memory of an earlier run: set it again.")

    def announce_changes(self) -> None:
        """Tell the editor what was resolved, and what a console command changed or deleted."""
        existing = self._existing()
        for entries in self._groups.values():
            for entry in [entry for entry in entries if entry.told]:
                if entry.number is not None and entry.number not in existing:
                    entries.remove(entry)
                    self._announce("removed", {"id": entry.id, "verified": False})
                elif (description := self._describe(entry, existing)) != entry.told:
                    entry.told = description
                    self._announce("changed", description)

    def ids_of(self, numbers: Sequence[int]) -> list[int]:
        return [entry.id for entry in self._entries() if entry.number in numbers]

    def _keep_or_make(self, old: list[_Entry], wanted: Wanted) -> _Entry:
        for entry in old:
            if entry.wanted == wanted:
                old.remove(entry)
                entry.wanted = wanted
                return entry
        return _Entry(next(self._ids), wanted)

    def _install(self, entry: _Entry) -> None:
        wanted, where = entry.wanted, entry.wanted.where
        entry.number = entry.problem = None
        if isinstance(where, str):
            entry.problem = where
        elif self._debugger:
            breakpoints = self._debugger.breakpoints
            condition, hits = wanted.condition, wanted.hit_condition
            try:
                entry.number = (
                    breakpoints.watch(where, wanted.access, condition=condition, hit_condition=hits)
                    if isinstance(where, Watched)
                    else breakpoints.add(
                        where, condition=condition, hit_condition=hits, log=wanted.log
                    )
                ).id
            except BacksliceError as error:
                entry.problem = str(error)

    def _describe(self, entry: _Entry, existing: dict[int, Breakpoint]) -> Json:
        description = {"id": entry.id, "verified": False, **entry.wanted.position}
        if entry.problem:
            return description | {"reason": "failed", "message": entry.problem}
        if entry.number not in existing:
            return description | {"reason": "pending", "message": "Nothing is being debugged yet."}
        installed = existing[entry.number]
        if not installed.verified:
            return description | {"reason": "pending", "message": installed.message or ""}
        if not installed.enabled:
            return description | {"message": "Disabled in the debug console."}
        description["verified"] = True
        if installed.message:
            description["message"] = installed.message
        for site in installed.sites[:1]:
            description["instructionReference"] = hex(site.address)
            if site.file and site.line:
                description |= self._position(entry.wanted, Place(site.file, site.line))
        return description

    def _position(self, wanted: Wanted, place: Place) -> Json:
        found = self._locate(place)
        if not wanted.position or not found:
            return found
        position = {"line": found["line"]}
        if "column" in wanted.position and found["line"] != wanted.position["line"]:
            position["column"] = found["column"]
        if (
            "sourceReference" in found["source"]
            and "sourceReference" not in wanted.position["source"]
        ):
            position["message"] = "The file is not as it was recorded: this is the recorded line."
        return position

    def _existing(self) -> dict[int, Breakpoint]:
        return {each.id: each for each in self._debugger.breakpoints} if self._debugger else {}

    def _entries(self) -> Iterator[_Entry]:
        return itertools.chain.from_iterable(self._groups.values())

    def _announce(self, reason: str, description: Json) -> None:
        self._connection.event("breakpoint", {"reason": reason, "breakpoint": description})
