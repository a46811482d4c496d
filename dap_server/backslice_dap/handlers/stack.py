"""Threads, their stacks, and the reason for an exception stop."""

from backslice.analyses.detectors.session import Detectors
from backslice.commands.views.checks import ShownReports, report_text
from backslice.errors import BacksliceError
from backslice.model import ThreadId, signal_name
from backslice.session import Cause
from backslice.session.own_frames import in_system_header, own_frame
from backslice.symbols.descriptions import Frame, FrameKind
from backslice.terminal import printable, printable_line

from backslice_dap.adapter import Adapter
from backslice_dap.handlers.table import handles
from backslice_dap.protocol.dispatcher import Lane
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Arguments, Count, Request
from backslice_dap.stops import module_id, reason_of

# A client that does not page would otherwise wait for every frame of a stack overflow.
MAX_UNPAGED_FRAMES = 1000

_SUFFIXES = {FrameKind.INLINED: " [inlined]", FrameKind.TAIL_CALL: " [tail call]"}


class StackArguments(Arguments, frozen=True):
    thread_id: ThreadId
    start_frame: Count = 0
    levels: Count = 0


@handles("threads", lane=Lane.READER)
def threads(adapter: Adapter, request: Request) -> Json:
    """As of the last stop. An editor needs one thread to offer `pause` before the first."""
    known = adapter.threads or ({ThreadId(1): "Thread 1"} if adapter.configuration else {})
    return {"threads": [{"id": number, "name": name} for number, name in known.items()]}


@handles("stackTrace")
def stack_trace(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(StackArguments)
    debugger, thread = adapter.debugger, arguments.thread_id
    if thread not in adapter.threads:
        raise BacksliceError(f"There is no thread {thread} at this stop.")
    start, count = arguments.start_frame, arguments.levels or MAX_UNPAGED_FRAMES
    frames = debugger.frames(thread, count + 1, start)
    shown = [_describe(adapter, level, frame) for level, frame in enumerate(frames, start)]
    if any("presentationHint" in each for each in shown[:1]) and not _has_own(adapter, thread):
        shown = list(map(_emphasised, shown))
    if len(frames) <= count:
        return {"stackFrames": shown} | ({"totalFrames": start + len(shown)} if shown else {})
    deeper = shown.pop()
    if not arguments.levels:
        label = {"name": "Deeper frames: use `backtrace` or `frame N`", "presentationHint": "label"}
        shown.append(deeper | label)
    return {"stackFrames": shown}


@handles("exceptionInfo")
def exception_info(adapter: Adapter, request: Request) -> Json:
    stopped = adapter.debugger.stopped
    if reason_of(adapter, stopped) != "exception":
        raise BacksliceError("The program is not stopped at a signal.")
    name = signal_name(stopped.signal.number) if stopped.signal else stopped.cause.value
    info: Json = {"exceptionId": name, "description": stopped.description, "breakMode": "always"}
    return info | (_explain_hit(adapter) if stopped.cause is Cause.FINDING else {})


def _explain_hit(adapter: Adapter) -> Json:
    """This also puts the hit and its chains among the editor's diagnostics."""
    detectors = adapter.debugger.state(Detectors)
    reports = detectors.reports_at(adapter.debugger.clock) if detectors.active else []
    if not reports:
        return {}
    with adapter.progress.task("Following the value"):
        checked = detectors.explain(reports)
    adapter.debugger.state(ShownReports).add(checked)
    text = printable("\n\n".join([*map(report_text, checked.reports), *checked.warnings]))
    return {"exceptionId": reports[0].rule, "details": {"stackTrace": text}}


def _describe(adapter: Adapter, level: int, frame: Frame) -> Json:
    name = frame.function or hex(frame.pc)
    if frame.kind is FrameKind.SIGNAL:
        name = "<signal handler called>"
    description: Json = {
        "id": adapter.frames.add((level, frame)),
        "name": printable_line(name) + _SUFFIXES.get(frame.kind, ""),
        "instructionPointerReference": hex(frame.pc),
    }
    if frame.module:
        description["moduleId"] = module_id(frame.module)
    located = adapter.locate(frame.place)
    if not located or in_system_header(frame):
        description["presentationHint"] = "subtle"  # Editors open the first frame that is not.
    return description | (located or {"line": 0, "column": 0})


def _has_own(adapter: Adapter, thread: ThreadId) -> bool:
    frame = own_frame(adapter.debugger.symbols, thread)
    return frame is not None and not in_system_header(frame)


def _emphasised(frame: Json) -> Json:
    """VS Code folds subtle frames away. If all were, as after `main`, its view would be empty."""
    return frame | {"presentationHint": "normal"}
