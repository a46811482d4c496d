"""Runs the engine's commands, whether typed, sent as a request or clicked in a code lens."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from backslice.commands import Command, Result, execute, find, scripting
from backslice.commands.searching import parse_options
from backslice.commands.table import split_word
from backslice.errors import BacksliceError, Cancelled
from backslice.session import Cause

from backslice_dap.adapter import Adapter
from backslice_dap.protocol.dispatcher import as_user_error
from backslice_dap.protocol.worker import Job
from backslice_dap.stops import announce_continued, announce_stop, moving, standing_still

Outcome = Result | BacksliceError


def run_line(adapter: Adapter, line: str, report: Callable[[Outcome], None]) -> None:
    command = find(line.split(maxsplit=1)[0]) if line.strip() else None
    run_command(adapter, command, lambda: execute_line(adapter, line), report)


def execute_line(adapter: Adapter, line: str) -> Result:
    command = find(line)
    if command is None:
        return execute(adapter.debugger, line)
    return execute_command(adapter, command, split_word(line.strip().removeprefix(":"))[1])


def execute_command(adapter: Adapter, command: Command, argument: str) -> Result:
    file = scripting.parse_file(argument) if command.name == "script" else None
    if file and file.debug:
        return adapter.active.debug_script(file, adapter.editor.supports_start_debugging_request)
    return command.run(adapter.debugger, argument)


def run_command(
    adapter: Adapter,
    command: Command | None,
    run: Callable[[], Result],
    report: Callable[[Outcome], None],
) -> None:
    """Run it, `report` the outcome, and only then announce where the cursor is."""
    debugger = adapter.debugger
    moves = command is not None and command.moves
    title = command.name if command else ""
    clock = debugger.clock
    if moves:
        announce_continued(adapter)
    outcome: Outcome
    try:
        with moving(adapter, title) if moves else adapter.progress.task(title):
            outcome = run()
    except Exception as error:
        outcome = as_user_error(error)
    if adapter.worker.cancelled and _was_cut_short(outcome):
        outcome = Cancelled()
    adapter.active.flush_output()
    adapter.breakpoints.announce_changes()
    stopped = outcome.stopped if isinstance(outcome, Result) else None
    if not moves and (stopped or debugger.clock != clock):
        moves = True
        adapter.forget_stop()
        announce_continued(adapter)
    report(outcome)
    if isinstance(outcome, Result) and outcome.quit:
        adapter.terminate()
    elif moves:
        why = "" if isinstance(outcome, Result) else str(outcome)
        announce_stop(adapter, stopped or standing_still(adapter, why), in_console=False)


def run_for_link(adapter: Adapter, line: str) -> str:
    """Called on a thread of the link's. Waits for the worker, and echoes in the debug console."""
    answer: Future[str] = Future()
    session = adapter.session

    def refuse(error: BacksliceError) -> None:
        with suppress(InvalidStateError):  # It was answered before the error came.
            answer.set_exception(error)

    def report(outcome: Outcome) -> None:
        if isinstance(outcome, BacksliceError):
            refuse(outcome)
        else:
            adapter.active.message(f"> {line}\n{outcome.text.plain}".rstrip())
            answer.set_result(outcome.text.plain)

    def run() -> None:
        try:
            if adapter.session is not session or not adapter.configured:
                raise BacksliceError("The debugger is starting or ending. Try again.")
            if (command := find(line)) and command.name == "search" and _names_check(line):
                raise BacksliceError("A code lens cannot run a shell command. Type it yourself.")
            if scripting.runs_python(adapter.debugger, line):
                raise BacksliceError("A finding cannot run Python: type it in the debug console.")
            run_line(adapter, line, report)
        except Exception as error:
            refuse(as_user_error(error))

    adapter.worker.submit(Job(run, refuse))
    return answer.result()


def _names_check(line: str) -> bool:
    """Lenses come from files in the workspace, which someone else may have written."""
    return "--check" in parse_options(split_word(line.strip().removeprefix(":"))[1])


def _was_cut_short(outcome: Outcome) -> bool:
    stopped = outcome.stopped if isinstance(outcome, Result) else None
    return stopped is not None and stopped.cause is Cause.PAUSE
