"""Frames and threads"""

from backslice.commands import render
from backslice.commands.arguments import parse_number
from backslice.commands.table import Result, command, info_topic
from backslice.errors import BacksliceError
from backslice.model import ThreadId
from backslice.session import Debugger
from backslice.session.own_frames import own_frame

# A stack overflow has hundreds of thousands of frames.
_FRAMES_SHOWN = 200


@command("backtrace", "[N]", aliases=["bt", "where"])
def backtrace(debugger: Debugger, argument: str) -> Result:
    """Show the stack: its innermost N frames, or with -N its outermost."""
    count = parse_number(argument, "a number of frames", _FRAMES_SHOWN, least=-(10**9))
    start, thread = 0, debugger.thread
    if count < 0:
        count = -count
        start = max(debugger.symbols.depth(thread) - debugger.hidden_frames(thread) - count, 0)
    frames = list(enumerate(debugger.frames(limit=count + 1, start=start), start))
    shown, more = frames[:count], len(frames) > count
    rows = [render.frame_text(debugger, frame, level) for level, frame in shown]
    if more:
        rows.append(render.text(("More frames follow: `backtrace N` shows N.", render.FAINT)))
    data = {"frames": [render.frame_data(frame, level) for level, frame in shown], "more": more}
    return Result(render.lines(rows), data)


@command("frame", "[N]", aliases=["f"])
def frame(debugger: Debugger, argument: str) -> Result:
    """Select frame N, or show the selected one."""
    debugger.select_frame(parse_number(argument, "a frame's number", debugger.frame_level))
    return _selection(debugger)


@command("up", "[N]", repeats=True)
def up(debugger: Debugger, argument: str) -> Result:
    """Select the caller of the selected frame."""
    count = parse_number(argument, "a count", 1, least=1)
    above = debugger.frames(limit=count, start=debugger.frame_level + 1)
    if not above:
        raise BacksliceError("This is the outermost frame.")
    debugger.select_frame(debugger.frame_level + len(above))
    return _selection(debugger)


@command("down", "[N]", aliases=["dow"], repeats=True)
def down(debugger: Debugger, argument: str) -> Result:
    """Select the frame that the selected one called."""
    count = parse_number(argument, "a count", 1, least=1)
    if debugger.frame_level == 0:
        raise BacksliceError("This is the innermost frame.")
    debugger.select_frame(max(debugger.frame_level - count, 0))
    return _selection(debugger)


@command("thread", "[N]", aliases=["t"])
def thread(debugger: Debugger, argument: str) -> Result:
    """Select thread N, which steps then follow, or show the selected one."""
    if argument:
        debugger.select_thread(ThreadId(parse_number(argument, "a thread's number", least=1)))
    selection = _selection(debugger)
    return Result(render.lines([f"Thread {debugger.thread}", selection.text]), selection.data)


@info_topic("threads")
def info_threads(debugger: Debugger, argument: str) -> Result:
    """The threads that exist at the cursor, each with its innermost frame in the project."""
    rows, data = [], []
    for each in debugger.timeline.threads():
        shown = own_frame(debugger.symbols, each.id) or debugger.symbols.frame(each.id)
        where = render.frame_text(debugger, shown).plain
        rows.append(("*" * (each.id == debugger.thread), str(each.id), each.name, where))
        data.append({"id": each.id, "name": each.name, "place": render.place_data(shown.place)})
    table = render.columns(("", "Num", "Name", "Where"), rows)
    return Result(table, {"threads": data, "selected": debugger.thread})


def _selection(debugger: Debugger) -> Result:
    selected, level = debugger.frame, debugger.frame_level
    return Result(
        render.lines(render.frame_with_source(debugger, selected, level)),
        {"thread": debugger.thread, "frame": render.frame_data(selected, level)},
    )
