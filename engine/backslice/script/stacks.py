"""Return addresses, from replays of their own that follow every call (native/script/stacks.c)."""

import struct
from collections.abc import Iterable

from backslice.format.layout import C, Headers
from backslice.format.manifest import SavedSnapshot
from backslice.record.channel import ToolGone
from backslice.replay.timeline.driver import LEG, Driver
from backslice.replay.timeline.replay import Replay, Replays
from backslice.replay.timeline.timeline import Timeline

_H = Headers("script/protocol.h")
_BUDGET = 512 << 20

Moment = tuple[int, int]
"""A clock and a thread."""


class _FollowingReplays(Replays):
    def start(self, snapshot: SavedSnapshot | None = None) -> Replay:
        replay = super().start(snapshot)
        replay.ask(_H.REQUEST_FOLLOW_STACKS)
        return replay


class _FollowingDriver(Driver):
    """Its progress and its interrupts are the timeline's."""

    uses_snapshots = False

    def __init__(self, main: Driver) -> None:
        super().__init__(main.recording, _BUDGET)
        self.replays.close()
        self.replays = _FollowingReplays(main.recording)
        self._main = main

    def check_interrupt(self) -> None:
        self._main.check_interrupt()

    def report_progress(self, done: int, total: int) -> None:
        self._main.report_progress(done, total)


class Stacks:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._driver: _FollowingDriver | None = None
        self._cursor: Replay | None = None

    @property
    def replayed(self) -> int:
        return self._driver.replays.replayed if self._driver else 0

    def close(self) -> None:
        if self._driver:
            self._driver.close()

    def read(self, moments: Iterable[Moment]) -> dict[Moment, bytes]:
        """The return slots at each moment, for `decode`."""
        ordered = sorted(set(moments))
        try:
            return {moment: self._read(*moment) for moment in ordered}
        except ToolGone:
            assert self._driver is not None
            self._driver.replays.end_all()
            return {moment: self._read(*moment) for moment in ordered}

    @staticmethod
    def decode(slots: bytes) -> Iterable[tuple[int, int]]:
        """The address and the content of each, outermost first."""
        return struct.iter_unpack("<QQ", slots)

    def _read(self, clock: int, thread: int) -> bytes:
        driver = self._driver = self._driver or _FollowingDriver(self._timeline.driver)
        driver.check_interrupt()
        cursor = self._cursor
        if cursor is None or cursor.closed or not 0 <= clock - cursor.clock < LEG:
            reached = driver.reach(clock, cursor)
            if cursor:
                cursor.close()
            cursor = self._cursor = reached
        elif cursor.clock < clock:
            driver.run_to(cursor, clock)
        driver.replays.verified = max(
            driver.replays.verified, self._timeline.driver.replays.verified
        )
        driver.vouch_for(cursor)
        return bytes(cursor.ask(_H.REQUEST_RETURN_SLOTS, C["ThreadQuery"].pack(thread=thread)))
