"""The commands that show and select frames and threads."""

from typing import Annotated

from backslice.commands import (
    Argument,
    Group,
    Nothing,
    Option,
    Record,
    Result,
    Row,
    Syntax,
    Takes,
    command,
    execute,
    resolve,
)
from backslice.commands.framework.parameters import parse_number
from backslice.commands.moving import Repetitions
from backslice.commands.values import Variable, listed_values
from backslice.commands.views.frames import SourceLine, StackFrame, frame_text, frame_with_source
from backslice.commands.views.text import BOLD, FAINT, columns, text
from backslice.errors import BacksliceError, Cancelled
from backslice.model import ThreadId
from backslice.session import Debugger
from backslice.session.own_frames import own_frame
from backslice.session.waits import activities, describe_activities


class BacktraceArguments(Record):
    # A stack overflow has hundreds of thousands of frames.
    count: Annotated[int, Argument("N", noun="a number of frames", least=-(10**9))] = 200
    full: Annotated[bool, Option()] = False


_BACKTRACE = Syntax(
    "[full] [N]", r"(?=.*(?P<full>full)|)(?:-?full\b)?\s*(?P<count>\S+)??(?: +full)?"
)


class Backtrace(Record):
    frames: list[StackFrame]
    more: bool
    locals: list[list[Variable]]
    """With `full`, those of each frame."""


@command("backtrace", Group.STACK, aliases=["bt", "where"], syntax=_BACKTRACE, whole=True)
def backtrace(debugger: Debugger, arguments: BacktraceArguments) -> Result[Backtrace]:
    """Show the stack: its innermost N frames, or with -N its outermost. `full` adds locals."""
    count, start, thread = abs(arguments.count), 0, debugger.thread
    if arguments.count < 0:
        start = max(debugger.symbols.depth(thread) - debugger.hidden_frames(thread) - count, 0)
    frames = list(enumerate(debugger.frames(limit=count + 1, start=start), start))
    shown, more = frames[:count], len(frames) > count
    rows: list[Row] = []
    variables = []
    for level, frame in shown:
        rows.append(frame_text(debugger, frame, level))
        if arguments.full:
            found, listed = listed_values(debugger.symbols.locals(frame) if frame.place else [])
            variables.append(found)
            rows += (text("        ", each) for each in listed)
    if more:
        rows.append(("More frames follow: `backtrace N` shows N.", FAINT))
    return Result(
        Backtrace([StackFrame.of(frame, level) for level, frame in shown], more, variables), rows
    )


class Selection(Record):
    thread: int
    frame: StackFrame


def _selection(debugger: Debugger, *heading: Row) -> Result[Selection]:
    selected, level = debugger.frame, debugger.frame_level
    rows = [*heading, *frame_with_source(debugger, selected, level)]
    return Result(Selection(debugger.thread, StackFrame.of(selected, level)), rows)


class FrameArguments(Record):
    level: Annotated[int | None, Argument("N", noun="a frame's number")] = None


@command("frame", Group.STACK, aliases=["f"])
def frame(debugger: Debugger, arguments: FrameArguments) -> Result[Selection]:
    """Select frame N, or show the selected one."""
    debugger.select_frame(debugger.frame_level if arguments.level is None else arguments.level)
    return _selection(debugger)


class FrameFacts(Selection):
    cfa: int | None
    """The stack pointer before its call."""


@command("info frame", Group.STACK, aliases=["f"])
def info_frame(debugger: Debugger, arguments: Nothing) -> Result[FrameFacts]:
    """The selected frame's address, its caller, and where it has saved registers."""
    selected, level = debugger.frame, debugger.frame_level
    facts = FrameFacts(debugger.thread, StackFrame.of(selected, level), selected.cfa)
    return Result(facts, debugger.symbols.describe_frame(selected))


@command("up", Group.STACK, repeats=True)
def up(debugger: Debugger, arguments: Repetitions) -> Result[Selection]:
    """Select the caller of the selected frame."""
    above = debugger.frames(limit=arguments.count, start=debugger.frame_level + 1)
    if not above:
        raise BacksliceError("This is the outermost frame.")
    debugger.select_frame(debugger.frame_level + len(above))
    return _selection(debugger)


@command("down", Group.STACK, aliases=["dow"], repeats=True)
def down(debugger: Debugger, arguments: Repetitions) -> Result[Selection]:
    """Select the frame that the selected one called."""
    if debugger.frame_level == 0:
        raise BacksliceError("This is the innermost frame.")
    debugger.select_frame(max(debugger.frame_level - arguments.count, 0))
    return _selection(debugger)


class ThreadArguments(Record):
    id: Annotated[int | None, Argument("N", noun="a thread's number", least=1)] = None


@command("thread", Group.STACK, aliases=["t"])
def thread(debugger: Debugger, arguments: ThreadArguments) -> Result[Selection]:
    """Select thread N, which steps then follow, or show the selected one."""
    if arguments.id:
        debugger.select_thread(ThreadId(arguments.id))
    return _selection(debugger, f"Thread {debugger.thread}")


class ApplyArguments(Record):
    threads: Annotated[str, Argument("all|N")]
    line: Annotated[str, Argument("COMMAND", takes=Takes.TEXT, typed_only=True)]


class Applied(Record):
    thread: int
    text: str
    failed: bool


class AppliedToAll(Record):
    threads: list[Applied]


_APPLY = Syntax("all|N... COMMAND", r"(?P<threads>all\b|[0-9][-0-9\s]*)(?P<line>.*)")


@command("thread apply", Group.STACK, syntax=_APPLY)
def thread_apply(debugger: Debugger, arguments: ApplyArguments) -> Result[AppliedToAll]:
    """Run a command in each thread, or in those with these numbers, such as `1 3-5`."""
    if (named := resolve(arguments.line)[0]).moves or named.name in ("thread apply", "quit"):
        raise BacksliceError(f"`{named.name}` cannot be applied to threads: select one first.")
    selected, level = debugger.thread, debugger.frame_level
    applied, rows = [], list[Row]()
    try:
        for each in _chosen_threads(debugger, arguments.threads):
            debugger.select_thread(each)
            rows.append((f"Thread {each}:", BOLD))
            try:
                result = execute(debugger, arguments.line)
                applied.append(Applied(each, result.text.plain, failed=False))
                rows.append(result.text)
            except Cancelled:
                raise
            except BacksliceError as error:  # A name may exist in only some of them.
                applied.append(Applied(each, str(error), failed=True))
                rows.append(str(error))
    finally:
        debugger.select_thread(selected)
        debugger.select_frame(level)
    return Result(AppliedToAll(applied), rows)


def _chosen_threads(debugger: Debugger, words: str) -> list[ThreadId]:
    alive = [each.id for each in debugger.timeline.threads()]
    chosen = []
    for word in [] if words == "all" else words.split():
        ends = [parse_number(each, "a thread's number", 1) for each in word.split("-", 1)]
        if not (found := [each for each in alive if ends[0] <= each <= ends[-1]]):
            raise BacksliceError(f"There is no thread {word} now. `info threads` lists them.")
        chosen += found
    return chosen or alive


class Thread(Record):
    id: int
    name: str
    place: SourceLine | None


class Threads(Record):
    threads: list[Thread]
    selected: int


@command("info threads", Group.STACK)
def info_threads(debugger: Debugger, arguments: Nothing) -> Result[Threads]:
    """The threads that exist at the cursor, each with its innermost frame in the project."""
    rows, threads = [], []
    for each in debugger.timeline.threads():
        shown = own_frame(debugger.symbols, each.id) or debugger.symbols.frame(each.id)
        where = frame_text(debugger, shown).plain
        rows.append(("*" * (each.id == debugger.thread), each.id, each.name, where))
        threads.append(Thread(each.id, each.name, SourceLine.of(shown.place)))
    return Result(Threads(threads, debugger.thread), columns(("", "Num", "Name", "Where"), rows))


class Wait(Record):
    id: int
    doing: str
    blocker: int | None
    frames: list[StackFrame]


class Waits(Record):
    threads: list[Wait]


@command("info waits", Group.STACK)
def info_waits(debugger: Debugger, arguments: Nothing) -> Result[Waits]:
    """What each thread waits for at the cursor, and where."""
    found = activities(debugger.timeline, debugger.symbols)
    waits = [
        Wait(
            each.thread, each.doing, each.blocker, [StackFrame.of(f, f.level) for f in each.frames]
        )
        for each in found
    ]
    return Result(Waits(waits), describe_activities(found))
