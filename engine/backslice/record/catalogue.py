"""What all the processes of a recording that is being made share: its manifest and its sources."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from backslice.errors import RecordingError
from backslice.format.manifest import Manifest, ProcessEntry, Segment
from backslice.format.saved_sources import save_sources
from backslice.model import Module

_MOST_WARNINGS = 20
_REST_FACTOR = 10
"""The manifest of a large tree is slow to save, so it gets this share of the time at most."""


class SourceSaver:
    """Saves each module's sources as soon as it appears, since the user may edit them meanwhile."""

    def __init__(self, folder: Path, notices: list[str]) -> None:
        self._folder = folder
        self._notices = notices
        self._seen: set[tuple[str, Path, bool]] = set()
        self._waiting: queue.SimpleQueue[list[Module]] = queue.SimpleQueue()

    def add(self, modules: Sequence[Module]) -> None:
        found = {(each.path, each.copy, each.is_program): each for each in modules}
        if new := [module for key, module in found.items() if key not in self._seen]:
            self._seen.update(found)
            self._waiting.put(new)

    def end(self) -> None:
        self._waiting.put([])

    def work(self) -> None:
        try:
            while modules := self._waiting.get():
                save_sources(self._folder, modules)
        except RecordingError as error:
            self._notices.append(str(error))


class Catalogue:
    def __init__(
        self, folder: Path, manifest: Manifest, on_warning: Callable[[str], None] | None = None
    ) -> None:
        self._on_warning = on_warning
        self.folder = folder
        self.manifest = manifest
        self.notices: list[str] = []
        self.limits_met: set[int] = set()
        self.sources = SourceSaver(folder, self.notices)
        self._first = manifest.processes[0].segments[0]
        self._lock = threading.RLock()
        self._stale = False
        self._rested_at = 0.0

    def enter(self, process: ProcessEntry, segment: Segment) -> None:
        """Lists a segment, once it holds something."""
        if segment is self._first:
            return
        with self._lock:
            process.segments.append(segment)
            if len(process.segments) == 1:
                self.manifest.processes.append(process)
            self.changed(segment)

    def warn(self, warning: str) -> None:
        with self._lock:
            warnings = self.manifest.warnings
            if warning not in warnings and len(warnings) < _MOST_WARNINGS:
                warnings.append(warning)
                self._stale = True
                if self._on_warning:
                    self._on_warning(warning)

    def changed(self, segment: Segment) -> None:
        """Raises OSError only for the first segment, which is saved at once."""
        self._stale = True
        if segment is self._first:
            self.save()
        else:
            self.save_if_rested()

    def save_if_rested(self) -> None:
        if time.monotonic() >= self._rested_at:
            with suppress(OSError):  # The last `save` will report it.
                self.save()

    def save(self) -> None:
        with self._lock:
            if not self._stale:
                return
            self._stale, begun = False, time.monotonic()
            try:
                self.manifest.save(self.folder)
            except OSError:
                self._stale = True
                raise
            finally:
                self._rested_at = begun + _REST_FACTOR * (time.monotonic() - begun)
