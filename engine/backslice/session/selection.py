"""Why the cursor is where it is, and which thread and frame the user is looking at."""

from dataclasses import replace
from typing import NamedTuple

from backslice.errors import BacksliceError
from backslice.model import ThreadId
from backslice.replay.timeline.timeline import Timeline
from backslice.session.stop_records import Stopped
from backslice.symbols.descriptions import Frame
from backslice.symbols.symbols import Symbols


class RestingPlace(NamedTuple):
    """Where a motion came to rest."""

    stopped: Stopped
    hidden: int = 0
    """How many inlined frames of the stopped thread have not been stepped into yet."""


class Selection:
    symbols: Symbols
    timeline: Timeline
    stopped: Stopped
    thread: ThreadId
    frame_level: int
    _hidden: int

    def frames(
        self, thread: ThreadId | None = None, limit: int | None = None, start: int = 0
    ) -> list[Frame]:
        """The stack as the user sees it: without inlined calls that are only about to begin."""
        thread = thread or self.thread
        return self.symbols.stack(thread, self.hidden_frames(thread) + start, limit)

    def hidden_frames(self, thread: ThreadId) -> int:
        return self._hidden if thread == self.stopped.thread else 0

    @property
    def frame(self) -> Frame:
        return self.symbols.frame(self.thread, self.hidden_frames(self.thread) + self.frame_level)

    def select_thread(self, thread: ThreadId) -> None:
        if not self._is_alive(thread):
            raise BacksliceError(f"There is no thread {thread} now. `info threads` lists them.")
        self.thread, self.frame_level = thread, 0

    def select_frame(self, level: int) -> None:
        if level < 0 or not self.frames(limit=1, start=level):
            raise BacksliceError(f"There is no frame {level}. `backtrace` lists them.")
        self.frame_level = level

    def _select(self, rest: RestingPlace) -> None:
        if not self._is_alive(rest.stopped.thread):
            rest = RestingPlace(replace(rest.stopped, thread=self.timeline.current_thread))
        self.stopped, self._hidden = rest
        self.thread, self.frame_level = self.stopped.thread, 0

    def _is_alive(self, thread: ThreadId) -> bool:
        return any(each.id == thread for each in self.timeline.threads())
