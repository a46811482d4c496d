"""Relevant inputs as diagnostics on the input itself."""

import hashlib
import re
from bisect import bisect_right
from pathlib import Path

from backslice.analyses.inputs.input_reads import MAX_BYTES, Input
from backslice.analyses.inputs.labels import Role, roles_in
from backslice.analyses.inputs.relevance import Relevance, Stretch
from backslice.analyses.slicing.wording import subject
from backslice.commands.views import editors
from backslice.commands.views import input_wording as wording
from backslice.errors import BacksliceError
from backslice.findings import finding as stored
from backslice.findings.limits import MAX_MARKS
from backslice.findings.store import private_folder
from backslice.session import Debugger

_KIND = "inputs"
_LINE_END = re.compile(rb"\r\n|\r|\n")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class _Document:
    """The file that an editor opens for an input: the user's own, or else a copy."""

    def __init__(self, found: Input, folder: Path, recording: str) -> None:
        on_disk = found.on_disk()
        data = on_disk or found.read(0, MAX_BYTES, b" ")
        digest = hashlib.sha256(ascii((recording, found.name)).encode()).hexdigest()[:8]
        name = re.sub(r"[^A-Za-z0-9.]+", "-", Path(found.name).name)[-60:]
        self.copy = folder / f"{digest}-{name}"
        self.copy.write_bytes(data)
        self.file = found.path if on_disk and found.path else str(self.copy)
        first = len(_BYTE_ORDER_MARK) * data.startswith(_BYTE_ORDER_MARK)
        self._starts = [first, *(match.end() for match in _LINE_END.finditer(data))]

    def place(self, start: int, end: int) -> stored.Place:
        return stored.Place(self.file, *self._position(start), *self._position(end))

    def _position(self, offset: int) -> tuple[int, int]:
        line = max(bisect_right(self._starts, offset), 1)
        return line, max(offset - self._starts[line - 1], 0) + 1


def show_in_editors(debugger: Debugger, found: Relevance, workspace: Path) -> None:
    """In place of the last question's. A failure to do so is only a warning."""
    try:
        if found.stretches:
            _publish(debugger, found, workspace)
        else:
            editors.withdraw(debugger.run, _KIND, _KIND)
    except BacksliceError as error:
        debugger.listener.message(str(error))
    except OSError as error:
        debugger.listener.message(
            f"Cannot write {error.filename or 'a copy of the input'} ({error.strerror}), so the "
            "editor will not show this result."
        )


def _publish(debugger: Debugger, found: Relevance, workspace: Path) -> None:
    near = (each for each in found.stretches if each.end <= MAX_BYTES)
    shown = sorted(near, key=lambda each: each.rank)[:MAX_MARKS]
    folder = private_folder(workspace, _KIND)
    documents = {
        each: _Document(each, folder, f"{debugger.recording.id}/{debugger.recording.process}")
        for each in {stretch.input for stretch in shown}
    }
    finding = stored.Finding(
        debugger.run,
        _KIND,
        _KIND,
        wording.title(found),
        tuple(_mark(found, each, documents[each.input]) for each in shown),
        partial=found.partial,
        omitted=len(found.stretches) - len(shown),
    )
    editors.publish(debugger, finding, {each.file: each.copy for each in documents.values()}.get)


def _mark(found: Relevance, stretch: Stretch, document: _Document) -> stored.Mark:
    role, exact = roles_in(stretch.labels)[0]
    message = f"Input of {subject(found.criterion)}: {wording.roles(stretch.labels)}"
    actions = []
    for _, hops in stretch.mappings[:1]:
        message += f". It maps to {wording.mapping(hops)}"
        actions.append(stored.Action("Go to the mapping", f"goto {hops[0].clock}"))
    is_telling = role is Role.DERIVED or (role is Role.CONTROL and exact)
    return stored.Mark(
        document.place(stretch.start, stretch.end),
        message,
        severity="information" if is_telling else "hint",
        code=role.value,
        actions=tuple(actions) if role is Role.DERIVED else (),
    )
