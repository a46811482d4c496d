"""Lets the recordings of a workspace keep one copy of each library between them.

They are hard links, so each folder stays whole when another is deleted, or when it is copied.
`.backslice/libraries/` holds no data: only a symbolic link to one recording's copy of each file.
"""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

from backslice.format.manifest import FILES, Manifest
from backslice.workspace import STATE_FOLDER, find_workspace


def share_with_workspace(folder: Path, manifest: Manifest) -> None:
    """Replaces a finished recording's files with links to equal ones in its workspace.

    Sharing only saves space, so whatever fails is left as it was.
    """
    with suppress(OSError):
        state = find_workspace(folder.absolute()) / STATE_FOLDER
        if state.stat().st_uid != os.getuid():
            return
        known = state / "libraries"
        known.mkdir(exist_ok=True)
        for link in known.iterdir():
            if not link.exists():
                link.unlink(missing_ok=True)
        for number in list(manifest.files):
            with suppress(OSError):
                _share(folder.resolve() / FILES / str(number), known.resolve() / str(number))


def _share(copy: Path, link: Path) -> None:
    """A file's number stands for one version of it, but only equal contents prove that."""
    if not link.exists() or not _replace_if_equal(copy, link.resolve()):
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(copy, link.parent))


def _replace_if_equal(copy: Path, earlier: Path) -> bool:
    if earlier.stat().st_uid != os.getuid() or not filecmp.cmp(copy, earlier, shallow=False):
        return False
    draft = copy.with_suffix(".shared")
    try:
        draft.hardlink_to(earlier)
        draft.replace(copy)
    except OSError:  # It is on another file system, or has all the links that it can have.
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True
