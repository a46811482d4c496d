"""Keeps translated files and the results of blocks between runs, each with what it depends on.

It is in the user's own cache, where a project cannot plant a file. Its version is the digest of the
analysis's source, so no other version's results are ever read.
"""

import os
import pickle
import tempfile
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from backslice.analyses.nulls.database import digest_of
from backslice.workspace import cache_folder

MOST_PROJECTS = 16


class Cache:
    def __init__(self, project: object, *, is_used: bool = True) -> None:
        sources = sorted(Path(__file__).parent.rglob("*.py"))
        self._version = digest_of(b"".join(each.read_bytes() for each in sources))
        self._path = cache_folder() / "nulls" / digest_of(ascii(project).encode()).hex()
        self._is_used = is_used
        self._old: dict[Hashable, tuple[Mapping[str, object], bytes]] = {}
        self._kept: dict[Hashable, tuple[Mapping[str, object], bytes]] = {}
        self._is_changed = False
        with suppress(OSError):
            content = self._path.read_bytes() if is_used else b""
            seal, body = content[:16], content[16:]
            if seal == digest_of(self._version + body):
                self._old = pickle.loads(body)

    def get(self, job: Hashable, current: Callable[[str], object]) -> Any:
        """The job's outcome, if all that it depended on is as it was. Otherwise None."""
        found = self._old.get(job)
        if found is None or any(current(name) != value for name, value in found[0].items()):
            return None
        self._kept[job] = found
        return pickle.loads(found[1])

    def put(self, job: Hashable, depends_on: Mapping[str, object], outcome: object) -> None:
        self._kept[job] = self._old[job] = depends_on, pickle.dumps(outcome)
        self._is_changed = True

    def save(self) -> None:
        """Keeps what this run used. Without a cache the next run is only slower."""
        if not self._is_used or not self._is_changed:
            return
        body, folder = pickle.dumps(self._kept), self._path.parent
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with os.fdopen(descriptor, "wb") as file:
                file.write(digest_of(self._version + body) + body)
            Path(draft).replace(self._path)
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-MOST_PROJECTS]:
                old.unlink()
