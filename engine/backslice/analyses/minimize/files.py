"""The input to shrink, and the file that takes the result."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from backslice.analyses.inputs.input_reads import MAX_BYTES, STDIN, Catalog, Input
from backslice.errors import BacksliceError
from backslice.format.recording import Recording

_SYSTEM_FOLDERS = ("/usr/", "/etc/", "/lib/", "/proc/", "/sys/")
_LISTED = 8


def choose_input(catalog: Catalog, wanted: str | None, recording: Recording) -> Input:
    """By default the only file or stdin, or with none of those, the only argument."""
    arguments = list(catalog.arguments)
    usable = [each for each in catalog.inputs if each.substitutable]
    own = [each for each in usable if not each.name.startswith(_SYSTEM_FOLDERS)]
    if wanted is None:
        found = (own or arguments) if len(own or arguments) == 1 else []
    elif re.fullmatch(r"argv\[\d+\]", wanted):
        found = [each for each in arguments if each.name == wanted]
    elif wanted == "-":
        found = [each for each in usable if each.name == STDIN]
    else:
        paths = [os.path.realpath(Path(base, wanted)) for base in (Path.cwd(), recording.cwd)]
        found = [e for path in paths for e in usable if e.path and os.path.realpath(e.path) == path]
    if found:
        return found[0]
    if not (own := own + arguments):
        raise BacksliceError(
            "The run had no file, stdin or argument, so there is no input to minimise. "
            "`backslice fast-forward` shortens a run that is fed through sockets."
        )
    choices = ", ".join("- (stdin)" if e.name == STDIN else e.name for e in own[:_LISTED])
    if wanted is None:
        raise BacksliceError(f"Say which input to minimise with `--input`: {choices}.")
    name = "stdin" if wanted == "-" else wanted[:200]
    raise BacksliceError(f"The run did not read {name}. Its inputs are: {choices}.")


def contents(found: Input, notes: list[str]) -> bytes:
    """As the program saw it. Only what it never read is taken from the file as it is now."""
    if found.size > MAX_BYTES:
        raise BacksliceError(
            f"{found.name} has over {MAX_BYTES >> 20} MiB, which is more than can be minimised. "
            "`backslice inputs` shows which part of it matters: record a run on that part."
        )
    if (data := found.on_disk()) is not None:
        return data
    if any(part is None for _, _, part in found.known.walk(0, found.size)):
        notes.append(f"{found.name} has changed: zeros stand for the bytes that were never read.")
    return found.read(0, found.size)


def check_output(path: Path, inputs: Sequence[Input], recording: Recording, *, force: bool) -> None:
    real = Path(os.path.realpath(path))
    used = [*(e.path for e in inputs if e.path), *(each.path for each in recording.modules())]
    if any(real == Path(os.path.realpath(each)) for each in used):
        raise BacksliceError(f"{path} is a file that the run used. Name another for the result.")
    if real.is_relative_to(os.path.realpath(recording.folder)):
        raise BacksliceError(f"{path} is inside the recording. Name a file outside it.")
    if not real.parent.is_dir():
        raise BacksliceError(f"There is no folder {path.parent}. Create it, or name another.")
    if real.exists() and not real.is_file():
        raise BacksliceError(f"{path} is not an ordinary file. Name a new file for the result.")
    if real.exists() and not force:
        raise BacksliceError(f"{path} exists. Name another file, or add `--force` to replace it.")


def write_output(path: Path, data: bytes) -> None:
    """At once or not at all. Like a recording, it is private: it holds the program's input."""
    real, draft = Path(os.path.realpath(path)), None
    try:
        descriptor, draft = tempfile.mkstemp(".tmp", ".backslice-", real.parent)
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
        Path(draft).replace(real)
    except OSError as error:
        if draft:
            with suppress(OSError):
                Path(draft).unlink()
        raise BacksliceError(f"Cannot write {path}: {error.strerror}.") from None
