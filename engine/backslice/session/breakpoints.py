"""The user's breakpoints and watchpoints, under one numbering."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from backslice.errors import BacksliceError
from backslice.replay.timeline.probes import Access
from backslice.replay.timeline.timeline import Timeline
from backslice.session import watches
from backslice.session.call_conditions import is_call_condition, parse_call_condition
from backslice.session.calls import CallTrap, has_parameter
from backslice.session.catchpoints import EventTrap, ExceptionTrap
from backslice.session.hit_counter import HitCounter
from backslice.session.stop_records import AtEvent, AtFunction, Breakpoint, Watched, Where
from backslice.session.traps import CodeTrap, ForeseenTrap, Trap
from backslice.symbols.descriptions import Frame
from backslice.symbols.errors import EvaluationError
from backslice.symbols.expressions import checked
from backslice.symbols.symbols import Symbols


class Breakpoints:
    def __init__(
        self,
        timeline: Timeline,
        symbols: Symbols,
        selected_frame: Callable[[], Frame],
        changed: Callable[[Breakpoint], None],
    ) -> None:
        self._timeline = timeline
        self._symbols = symbols
        self._selected_frame = selected_frame
        self._changed = changed
        self._traps: dict[int, Trap] = {}
        self._tallies: dict[int, HitCounter] = {}
        self._last_id = 0
        self._modules_seen = len(timeline.recording.modules())

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter([trap.breakpoint for trap in self._traps.values()])

    def __getitem__(self, id: int) -> Breakpoint:
        if id not in self._traps:
            raise BacksliceError(f"There is no breakpoint {id}. `info breakpoints` lists them.")
        return self._traps[id].breakpoint

    def add(
        self,
        where: Where,
        *,
        condition: str | None = None,
        hit_condition: str | None = None,
        log: str | None = None,
        temporary: bool = False,
    ) -> Breakpoint:
        """If `where` names no code yet, the breakpoint is pending and its message says why."""
        return self._install(
            Breakpoint(self._last_id + 1, where, None, condition, hit_condition, log, temporary)
        )

    def watch(
        self,
        target: str | Watched,
        access: Access = Access.WRITE,
        *,
        condition: str | None = None,
        hit_condition: str | None = None,
    ) -> Breakpoint:
        watched = self.locate(target) if isinstance(target, str) else target
        if not 0 <= watched.span.start < watched.span.end < 2**64:
            raise BacksliceError(f"`{watched}` is not a range of addresses that can be watched.")
        return self._install(
            Breakpoint(self._last_id + 1, watched, access, condition, hit_condition)
        )

    def locate(self, expression: str, frame: Frame | None = None) -> Watched:
        """The bytes that `expression` stands for now."""
        frame = frame or self._selected_frame()
        return watches.locate(self._timeline, self._symbols, expression, frame)

    def change(self, id: int, **fields: Any) -> Breakpoint:
        changed = replace(self[id], **fields)
        if fields.keys() == {"enabled"}:
            self._traps[id].breakpoint = changed
            return changed
        return self._install(changed)

    def delete(self, id: int) -> None:
        del self._traps[self[id].id], self._tallies[id]

    def hits_passed(self, id: int) -> int:
        """How often the breakpoint was hit, from the start of the run to the cursor."""
        trap = self._traps[self[id].id]
        return trap.passed() if isinstance(trap, ForeseenTrap) else self._tallies[id].passed()

    def armed(self) -> list[tuple[Trap, HitCounter]]:
        """For motions: the enabled breakpoints, resolved in every library loaded so far."""
        if (count := len(self._timeline.recording.modules())) != self._modules_seen:
            for trap in list(self._traps.values()):
                if isinstance(trap, CodeTrap | CallTrap):
                    self._resolve_again(trap)
            self._modules_seen = count
        traps = self._traps.items()
        return [(trap, self._tallies[id]) for id, trap in traps if trap.breakpoint.enabled]

    def follow(self, timeline: Timeline) -> None:
        """Changes to another branch, in which hits have to be found and counted anew."""
        self._timeline = timeline
        self._modules_seen = -1
        for trap in list(self._traps.values()):
            breakpoint = trap.breakpoint
            if isinstance(trap, CodeTrap | ForeseenTrap):
                self._keep(trap.on(timeline))
            else:
                self._keep(watches.WatchTrap(timeline, self._symbols, breakpoint))

    def use_up(self, breakpoint: Breakpoint) -> None:
        """For motions: the cursor stopped at this breakpoint."""
        if breakpoint.temporary:
            self.delete(breakpoint.id)
            self._changed(replace(breakpoint, deleted=True))

    def _resolve_again(self, trap: CodeTrap | CallTrap) -> None:
        before = trap.breakpoint
        try:
            fresh = (
                trap.on(self._timeline)
                if isinstance(trap, CallTrap)
                else type(trap)(self._timeline, self._symbols, before)
            )
        except EvaluationError as error:
            trap.breakpoint = replace(before, message=str(error))
        else:
            if fresh.breakpoint.sites != before.sites:
                self._keep(fresh)
        if self[before.id] != before:
            self._changed(self[before.id])

    def _install(self, breakpoint: Breakpoint) -> Breakpoint:
        condition, hit_condition = breakpoint.condition or "", breakpoint.hit_condition or ""
        breakpoint = replace(
            breakpoint,
            condition=condition.strip() or None,
            hit_condition=hit_condition.strip() or None,
            log=breakpoint.log or None,
        )
        if isinstance(breakpoint.where, Watched):
            if breakpoint.condition:
                frame = self._selected_frame()
                self._symbols.code.compile(breakpoint.condition, frame.pc, frame.module)
            return self._keep(watches.WatchTrap(self._timeline, self._symbols, breakpoint))
        return self._keep(self._code_trap(breakpoint))

    def _code_trap(self, breakpoint: Breakpoint) -> Trap:
        timeline, symbols, text = self._timeline, self._symbols, breakpoint.condition or ""
        if isinstance(breakpoint.where, AtEvent):
            kind = EventTrap if breakpoint.where.is_logged else ExceptionTrap
            if text:
                checked(text)
            return kind(timeline, symbols, breakpoint)
        if not isinstance(breakpoint.where, AtFunction) or not is_call_condition(text):
            return CodeTrap(timeline, symbols, breakpoint)
        if text.startswith("arg"):  # The function may have a parameter of that very name.
            with suppress(EvaluationError):
                trap = CodeTrap(timeline, symbols, breakpoint)
                if any(site.file for site in trap.breakpoint.sites):
                    return trap
        if text.startswith("ret") and has_parameter(symbols.code, breakpoint.where, "ret"):
            return CodeTrap(timeline, symbols, breakpoint)
        if breakpoint.log is not None:
            raise BacksliceError("A condition on a call cannot have a log message.")
        condition = parse_call_condition(text, symbols, self._selected_frame())
        return CallTrap(timeline, symbols, breakpoint, condition)

    def _keep(self, trap: Trap) -> Breakpoint:
        id = trap.breakpoint.id
        self._traps[id], self._tallies[id] = trap, HitCounter(self._timeline, trap)
        self._last_id = max(self._last_id, id)
        return trap.breakpoint
