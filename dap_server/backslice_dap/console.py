"""Runs the engine's commands, whether typed, sent as a request or clicked in a code lens."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from backslice.commands import Command, Nothing, Record, Result, SessionContext, find, resolve
from backslice.commands.framework.table import is_blank
from backslice.commands.moments import GotoArguments
from backslice.commands.scripts import ScriptArguments, is_script_item, parse_file
from backslice.errors import BacksliceError, Cancelled
from backslice.session import Cause, Debugger

from backslice_dap.adapter import Adapter
from backslice_dap.protocol.dispatcher import as_user_error
from backslice_dap.protocol.worker import Job
from backslice_dap.stops import announce_continued, announce_stop, moving, standing_still

Outcome = Result[Record] | BacksliceError


def run_line(adapter: Adapter, line: str, report: Callable[[Outcome], None]) -> None:
    def run() -> Result[Record]:
        if is_blank(line):
            return Result(Nothing())
        command, text = resolve(line)
        return execute(adapter, command, command.parse(text))

    run_command(adapter, find(line), run, report)


def execute(adapter: Adapter, command: Command, arguments: Record) -> Result[Record]:
    file = parse_file(arguments.source) if isinstance(arguments, ScriptArguments) else None
    if file and file.debug:
        return adapter.active.debug_script(file, adapter.editor.supports_start_debugging_request)
    return command.run(SessionContext(adapter.debugger), arguments)


def run_command(
    adapter: Adapter,
    command: Command | None,
    run: Callable[[], Result[Record]],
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
            _refuse_if_harmful(adapter.debugger, line)
            run_line(adapter, line, report)
        except Exception as error:
            refuse(as_user_error(error))

    adapter.worker.submit(Job(run, refuse))
    return answer.result()


def _refuse_if_harmful(debugger: Debugger, line: str) -> None:
    """Lenses come from files in the workspace, which someone else may have written."""
    if find(line) is None:
        return
    command, text = resolve(line)
    arguments = command.parse(text)
    is_item = isinstance(arguments, GotoArguments) and is_script_item(
        debugger, arguments.destination
    )
    if is_item or isinstance(arguments, ScriptArguments):
        raise BacksliceError("A finding cannot run Python: type it in the debug console.")
    if any(p.about.typed_only and getattr(arguments, p.field) for p in command.parameters):
        raise BacksliceError(
            "A code lens cannot run a shell command, or destroy files. Type it yourself."
        )


def _was_cut_short(outcome: Outcome) -> bool:
    stopped = outcome.stopped if isinstance(outcome, Result) else None
    return stopped is not None and stopped.cause is Cause.PAUSE
