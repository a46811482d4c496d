"""The findings of every workspace that the editor has a folder or a file in.

The folders are polled. That costs a few `stat` calls, and unlike inotify it works on network
mounts, before `.backslice/` exists, and after it is deleted and made again.
"""

from collections.abc import Callable
from pathlib import Path

from backslice.errors import BacksliceError
from backslice.findings import store
from backslice.findings.finding import Finding
from backslice.workspace import STATE_FOLDER, find_workspace

from backslice_lsp.documents import Document, Documents, Stamp, real_path, stamp_of
from backslice_lsp.shown_finding import Entry, Shown, Spot


class Catalog:
    def __init__(self, documents: Documents, warn: Callable[[str], None]) -> None:
        self._documents = documents
        self._warn = warn
        self._read: dict[Path, tuple[Stamp, Finding | None]] = {}
        self._reported: set[Path] = set()
        self.shown: dict[Path, Shown] = {}
        """By the path of the finding's file."""

    def workspaces(self) -> list[Path]:
        opened = (document.path.parent for document in self._documents.opened.values())
        folders = dict.fromkeys((*self._documents.folders, *opened))
        return list(dict.fromkeys(map(find_workspace, folders)))

    def entries(self, path: Path) -> list[Entry]:
        return [entry for shown in self.shown.values() for entry in shown.entries.get(path, ())]

    def spots(self, document: Document) -> list[tuple[Entry, Spot]]:
        entries = self.entries(document.path)
        return [(entry, entry.shown.spot(entry.place, document)) for entry in entries]

    def scan(self) -> set[Path]:
        """Catches up with the disk, and returns the source files whose marks have changed."""
        found = {path: root for root in self.workspaces() for path in store.stored_paths(root)}
        self._read = {path: self._finding(path) for path in found}
        self._reported &= found.keys()
        before, self.shown = self.shown, {}
        earlier = self._of_earlier_runs(found)
        for path, (stamp, finding) in self._read.items():
            if finding is None or (finding.run and stamp_of(Path(finding.run.folder)) is None):
                continue  # Its recording is gone, so it leads nowhere.
            known = before.get(path)
            if (
                known is None
                or known.finding is not finding
                or known.is_earlier != (path in earlier)
            ):
                known = Shown(path, found[path], finding, self._documents, stamp, path in earlier)
            self.shown[path] = known
        changed = set(before.values()) ^ set(self.shown.values())
        return {file for shown in changed for file in shown.entries}

    def _of_earlier_runs(self, workspaces: dict[Path, Path]) -> set[Path]:
        """The findings about runs that nobody has asked about since a newer one was recorded."""
        latest = {root: _latest_run(root) for root in set(workspaces.values())}
        runs, current = {}, set()
        for path, (stamp, finding) in self._read.items():
            if stamp and finding and finding.run:
                folder, since = latest[workspaces[path]]
                runs[path] = finding.run.recording
                if stamp[1] >= since or real_path(finding.run.folder) == folder:
                    current.add(finding.run.recording)
        return {path for path, recording in runs.items() if recording not in current}

    def _finding(self, path: Path) -> tuple[Stamp, Finding | None]:
        stamp = stamp_of(path)
        if path in self._read and self._read[path][0] == stamp:
            return self._read[path]
        try:
            finding = store.load(path)
        except BacksliceError as error:
            if path not in self._reported:
                self._reported.add(path)
                self._warn(f"Skipped a finding: {error}")
            return stamp, None
        self._reported.discard(path)
        return stamp, finding


def _latest_run(workspace: Path) -> tuple[Path | None, int]:
    """Its folder, and since when it has been the latest."""
    link = workspace / STATE_FOLDER / "latest"
    try:
        return real_path(link), link.lstat().st_mtime_ns
    except OSError:
        return None, 0
