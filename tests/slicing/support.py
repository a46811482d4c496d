"""What the slicing tests share."""

from contextlib import contextmanager
from pathlib import Path

from backslice.analyses.slicing.slicer import Slicer
from backslice.session import Debugger

from tests.support import find_marks


@contextmanager
def opened(recorded):
    """A debugger at the end of the run, and its slicer."""
    with Debugger.open(recorded.folder) as debugger:
        debugger.goto_end()
        yield debugger, debugger.state(Slicer.of)


def marks_of(program, scene):
    """The lines whose marks are SCENE_ROLE_anything, by role."""
    roles = {}
    for mark, line in find_marks(program.source.read_text()).items():
        name, role, *_ = mark.split("_")
        if name == scene:
            roles.setdefault(role, set()).add(line)
    return roles


def lines_of(found, program):
    places = (line.place for line in found.lines)
    return {place.line for place in places if Path(place.file).name == program.source.name}
