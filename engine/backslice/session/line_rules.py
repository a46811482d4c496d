"""Where a step by lines stops. These are gdb's rules, and know nothing of how the cursor moves.

A step has a `Focus`: the line and the inlined frame that it is trying to leave. At each new
`Point` the rules either stop, or go on with the same focus or another.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from backslice.model import Address, Range
from backslice.program.ranges import merged, without
from backslice.session.outline import InlinePath, Outline, Stretch
from backslice.symbols.descriptions import InlinedCall, Place

Enters = Callable[[InlinedCall], bool]
"""Whether a step goes into an inlined call, rather than over it."""


@dataclass(frozen=True)
class Point:
    """An instruction of the project that is about to run."""

    pc: Address
    outline: Outline
    stretch: Stretch

    @property
    def entering(self) -> int:
        """How many inlined calls begin here. Their frames are hidden until they are entered."""
        return self.stretch.entering if self.pc == self.stretch.span.start else 0

    def shown(self, hidden: int) -> InlinePath:
        return self.stretch.path[: len(self.stretch.path) - hidden]


@dataclass(frozen=True)
class Focus:
    line: Place | None
    path: InlinePath = ()
    in_prologue: bool = False


def focus_at(point: Point, hidden: int) -> Focus:
    """The focus of a step that begins at `point`."""
    line = point.stretch.path[-hidden].call if hidden else point.stretch.row.place
    return Focus(line, point.shown(hidden))


def on_call(point: Point) -> Focus | int:
    """Like `on_arrival`, at the first instruction of a function that was just called."""
    if point.pc == point.outline.function.body:
        return point.entering
    return Focus(point.stretch.row.place, in_prologue=True)


def on_arrival(focus: Focus, point: Point, same_frame: bool, enters: Enters) -> Focus | int:
    """The focus to go on with; or, to stop here, the number of inlined frames to hide."""
    if focus.in_prologue and point.pc == point.outline.function.body:
        return point.entering
    path, shown = point.stretch.path, point.shown(point.entering)
    if same_frame and len(path) > len(focus.path) and _begins_with(shown, focus.path):
        call = path[len(focus.path)]
        if shown != focus.path:
            return point.entering if enters(call) else focus
        if call.call != focus.line:
            return point.entering
        return point.entering - 1 if enters(call) else focus
    row = point.stretch.row
    same_frame = same_frame and shown == focus.path
    if row.place is None:
        return focus if same_frame else Focus(None, shown)
    if point.pc == row.span.start and row.place != focus.line:
        if row.is_stmt:
            return point.entering
        return focus if same_frame else Focus(None, shown)
    return Focus(row.place, shown)


def quiet_ranges(focus: Focus, point: Point, enters: Enters) -> tuple[Range, ...]:
    """The code that the tool can run through alone from `point`, as the rules have no say in it."""
    outline = point.outline
    function = outline.function
    if focus.in_prologue:
        return without(function.ranges, [Range(function.body, function.body + 1)])
    depth = len(focus.path)
    # gdb does not look again until it has left the row that it is in.
    ranges = [point.stretch.row.span] if all(map(enters, point.stretch.path[depth:])) else []
    for stretch in outline.stretches:
        path, row = stretch.path, stretch.row
        if not _begins_with(path, focus.path):
            continue
        depth_shown = len(path) - stretch.entering
        start_is_quiet = depth_shown >= depth
        if len(path) == depth:
            if row.is_stmt and row.place not in (None, focus.line):
                continue
        elif enters(path[depth]):
            continue
        elif depth_shown == depth:
            start_is_quiet = path[depth].call == focus.line
        ranges.append(Range(stretch.span.start + (not start_is_quiet), stretch.span.end))
    return merged(ranges)


def certain_focus(stretch: Stretch, at_start: bool, enters: Enters) -> Focus | None:
    """The focus of any step once it has passed an instruction, if that needs no history."""
    path, row = stretch.path, stretch.row
    entering = stretch.entering if at_start else 0
    for depth, call in enumerate(path):
        if not enters(call):
            is_call_site = entering == len(path) - depth
            return Focus(call.call, path[:depth]) if is_call_site else None
    is_plain = row.is_stmt and row.place and row.span == stretch.span and not stretch.entering
    return Focus(row.place, path) if is_plain else None


def run_ranges(focus: Focus | None, outline: Outline, enters: Enters) -> tuple[Range, ...]:
    """The code whose certain focus is `focus`, together with all that has none."""
    ranges = []
    for stretch in outline.stretches:
        start, end = stretch.span
        inside = certain_focus(stretch, False, enters) in (None, focus)
        if inside:
            ranges.append(Range(start + 1, end))
        if certain_focus(stretch, True, enters) in (None, focus) if stretch.entering else inside:
            ranges.append(Range(start, start + 1))
    return merged(ranges)


def outside_of_skipped(focus: Focus, enters: Enters) -> Focus:
    """The focus as seen from outside the inlined calls that are stepped over."""
    for depth, call in enumerate(focus.path):
        if not enters(call):
            return replace(focus, line=call.call, path=focus.path[:depth])
    return focus


def _begins_with(path: InlinePath, prefix: InlinePath) -> bool:
    return path[: len(prefix)] == prefix
