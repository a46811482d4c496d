"""Moves the cursor, and tells the editor where it came to rest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from backslice.analyses.altering.branches import Branches
from backslice.commands.breakpoint_commands import after_breakpoint_commands
from backslice.commands.views.frames import short_place
from backslice.errors import Cancelled
from backslice.model import Module, ThreadId, signal_name
from backslice.session import AtAddress, AtFunction, Cause, Direction, Stopped
from backslice.session.own_frames import own_frame
from backslice.session.stop_records import AtEvent
from backslice.terminal import printable_line

from backslice_dap.adapter import Adapter
from backslice_dap.protocol.dispatcher import as_user_error
from backslice_dap.protocol.framing import Json

# Editors act on the standard reasons only, so the rest is told in the description.
_REASONS = {
    Cause.ENTRY: "entry",
    Cause.START: "entry",
    Cause.STEP: "step",
    Cause.BREAKPOINT: "breakpoint",
    Cause.WATCHPOINT: "data breakpoint",
    Cause.SIGNAL: "exception",
    Cause.FINDING: "exception",
    Cause.GOTO: "goto",
}
_BREAKPOINT_REASONS: dict[type, str] = {
    AtFunction: "function breakpoint",
    AtAddress: "instruction breakpoint",
    AtEvent: "exception",
}
_WORTH_A_CONSOLE_LINE = (Cause.START, Cause.END, Cause.SIGNAL, Cause.FINDING)


@contextmanager
def moving(adapter: Adapter, title: str, *, resumable: bool = False) -> Iterator[None]:
    adapter.forget_stop()
    # A live program that just runs, or waits for input, is not work to show progress for.
    progress = adapter.progress.task(title, by_itself=not adapter.debugger.timeline.live)
    with adapter.worker.running(resumable=resumable), progress:
        yield


def attempt(adapter: Adapter, motion: Callable[[], Stopped]) -> Stopped:
    """The editor is waiting for a stop, so a motion that fails ends in one too."""
    try:
        return motion()
    except Exception as error:
        problem = as_user_error(error)
        if not isinstance(problem, Cancelled):
            adapter.connection.output(f"{problem}\n", "important")
        return standing_still(adapter, str(problem))


def standing_still(adapter: Adapter, why: str) -> Stopped:
    debugger = adapter.debugger
    if debugger.stopped.clock == debugger.clock and debugger.stopped.cause is Cause.SIGNAL:
        return replace(debugger.stopped, thread=debugger.thread)
    return Stopped(Cause.PAUSE, debugger.clock, debugger.thread, why)


def run_on(adapter: Adapter, direction: Direction) -> Stopped:
    """Continue, and take in the breakpoints that are changed meanwhile."""
    while True:
        stopped = adapter.debugger.resume(direction)
        if stopped.cause is not Cause.PAUSE or not adapter.worker.give_way():
            return after_breakpoint_commands(adapter.debugger, stopped)


def announce_continued(adapter: Adapter) -> None:
    thread = adapter.debugger.thread
    adapter.connection.event("continued", {"threadId": thread, "allThreadsContinued": True})


def announce_stop(adapter: Adapter, stopped: Stopped, *, in_console: bool = True) -> None:
    session = adapter.active
    session.note_stop()
    session.flush_output()
    if not adapter.debugger.timeline.live and stopped.clock == adapter.debugger.recording.end:
        session.recorded_output.finish()
    if in_console:
        for line in _console_lines(stopped):
            session.message(line)
    _announce_threads(adapter, stopped)
    _announce_modules(adapter)
    body: Json = {
        "reason": reason_of(adapter, stopped),
        "threadId": stopped.thread,
        "allThreadsStopped": True,
    }
    if stopped.description:
        body["description"] = stopped.description
    if stopped.signal:
        body["text"] = signal_name(stopped.signal.number)
    if ids := adapter.breakpoints.ids_of(stopped.breakpoints):
        body["hitBreakpointIds"] = ids
    adapter.connection.event("stopped", body)


def announce_crash(adapter: Adapter, stopped: Stopped) -> None:
    """For a run without debugging, which ends with no stop."""
    debugger, text = adapter.debugger, stopped.description
    frame = own_frame(debugger.symbols, stopped.thread)
    if frame and frame.place:
        text += (
            f" It was in {printable_line(frame.function or '??')}, at {short_place(frame.place)}."
        )
    adapter.active.message(text)
    run = {"recording": str(debugger.recording.folder), "process": debugger.recording.process}
    adapter.connection.event("backslice/crashed", {"description": text, **run})


def module_id(module: Module) -> str:
    return hex(module.span.start)


def describe_module(module: Module) -> Json:
    return {
        "id": module_id(module),
        "name": printable_line(Path(module.path).name),
        "path": module.path,
        "addressRange": f"{module.span.start:#x}-{module.span.end:#x}",
    }


def reason_of(adapter: Adapter, stopped: Stopped) -> str:
    reason = _REASONS.get(stopped.cause, "pause")
    if stopped.cause is Cause.BREAKPOINT:
        for each in adapter.debugger.breakpoints:
            if each.id in stopped.breakpoints:
                return _BREAKPOINT_REASONS.get(type(each.where), reason)
    return reason


def _console_lines(stopped: Stopped) -> Iterator[str]:
    if stopped.cause in _WORTH_A_CONSOLE_LINE and stopped.description:
        yield stopped.description
    for change in stopped.changes:
        by = f", by {change.agent}" if change.agent else ""
        if change.old == change.new:
            yield f"{change.expression} is {change.new}{by}"
        else:
            yield f"{change.expression} goes from {change.old} to {change.new}{by}"


def _announce_threads(adapter: Adapter, stopped: Stopped) -> None:
    # Every editor shows the names of threads, so they also tell which branch this is.
    branch = adapter.debugger.state(Branches).current.id
    suffix = f" [branch {branch}]" if branch else ""
    now = {
        thread.id: f"Thread {thread.id} {printable_line(thread.name)}".strip() + suffix
        for thread in adapter.debugger.timeline.threads()
    }
    now.setdefault(stopped.thread, f"Thread {stopped.thread}{suffix}")
    set_threads(adapter, now)


def set_threads(adapter: Adapter, now: dict[ThreadId, str]) -> None:
    before, adapter.threads = adapter.threads, now
    for reason, threads in (("exited", before.keys() - now), ("started", now.keys() - before)):
        for thread in sorted(threads):
            adapter.connection.event("thread", {"reason": reason, "threadId": thread})


def _announce_modules(adapter: Adapter) -> None:
    before = adapter.modules
    now = {module_id(each): describe_module(each) for each in adapter.debugger.timeline.modules()}
    adapter.modules = now
    for reason, these, those in (("removed", before, now), ("new", now, before)):
        for key, module in these.items():
            if those.get(key) != module:
                adapter.connection.event("module", {"reason": reason, "module": module})
