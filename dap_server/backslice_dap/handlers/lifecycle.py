"""From `initialize` to `disconnect`."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from backslice.analyses.symptoms.symptom import SymptomKind
from backslice.commands.common.features import symptoms_of
from backslice.errors import BacksliceError
from backslice.model import ThreadId
from backslice.session import Cause, Direction, Stopped

from backslice_dap.adapter import Adapter
from backslice_dap.client_settings import Editor
from backslice_dap.configuration import (
    Configuration,
    LaunchArguments,
    ProgramTarget,
    configure,
)
from backslice_dap.console import run_for_link
from backslice_dap.exception_filters import offered_filters
from backslice_dap.handlers.table import handles
from backslice_dap.protocol.dispatcher import Lane, as_user_error
from backslice_dap.protocol.request import Arguments, Request, parse
from backslice_dap.session import Session
from backslice_dap.stops import (
    announce_continued,
    announce_crash,
    announce_stop,
    attempt,
    moving,
    run_on,
    set_threads,
)

CAPABILITIES = {
    "supportsCancelRequest": True,
    "supportsClipboardContext": True,
    "supportsCompletionsRequest": True,
    "completionTriggerCharacters": [".", ">", ":"],
    "supportsConditionalBreakpoints": True,
    "supportsConfigurationDoneRequest": True,
    "supportsDataBreakpointBytes": True,
    "supportsDataBreakpoints": True,
    "supportsDelayedStackTraceLoading": True,
    "supportsDisassembleRequest": True,
    "supportsEvaluateForHovers": True,
    "supportsExceptionInfoRequest": True,
    "supportsFunctionBreakpoints": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsInstructionBreakpoints": True,
    "supportsLogPoints": True,
    "supportsModulesRequest": True,
    "supportsReadMemoryRequest": True,
    "supportsRestartRequest": True,
    "supportsSetExpression": True,
    "supportsSetVariable": True,
    "supportsStepBack": True,
    "supportsSteppingGranularity": True,
    "supportsTerminateRequest": True,
    "supportsValueFormattingOptions": True,
    "supportsWriteMemoryRequest": True,
}


class RestartArguments(Arguments, frozen=True):
    arguments: dict[str, Any] | None = None


class CancelArguments(Arguments, frozen=True):
    request_id: int | None = None
    progress_id: str | None = None


@handles("initialize", lane=Lane.ANY_TIME)
def initialize(adapter: Adapter, request: Request) -> None:
    if adapter.initialized:
        raise BacksliceError("`initialize` may be sent only once.")
    adapter.editor = request.parse(Editor)
    adapter.initialized = True
    adapter.progress.enabled = adapter.editor.supports_progress_reporting
    adapter.spellings.as_uris = adapter.editor.path_format == "uri"
    request.respond(CAPABILITIES | {"exceptionBreakpointFilters": offered_filters()})
    adapter.connection.event("initialized")


@handles("launch", lane=Lane.ANY_TIME)
def launch(adapter: Adapter, request: Request) -> None:
    if adapter.configuration:
        raise BacksliceError("Something has been launched already: send `restart` instead.")
    try:
        configuration = configure(request.parse(LaunchArguments), adapter.base_folder)
    except BacksliceError as error:
        request.fail(error, show_user=True)
        return
    request.respond()
    _open(adapter, configuration)


@handles("attach", lane=Lane.READER)
def attach(adapter: Adapter, request: Request) -> None:
    advice = 'Backslice records a program from its start: use "request": "launch", not "attach".'
    request.fail(BacksliceError(advice), show_user=True)


@handles("configurationDone", lane=Lane.ANY_TIME)
def configuration_done(adapter: Adapter, request: Request) -> None:
    request.respond()
    if not adapter.configured:
        adapter.configured = True
        _start_if_ready(adapter)


@handles("restart", lane=Lane.OVERRIDING)
def restart(adapter: Adapter, request: Request) -> None:
    configuration = adapter.configuration
    if configuration is None:
        raise BacksliceError("There is nothing to restart: send `launch` first.")
    if changed := request.parse(RestartArguments).arguments:
        configuration = configure(parse(changed, LaunchArguments, "restart"), adapter.base_folder)
    request.respond()
    if adapter.session:
        announce_continued(adapter)
    adapter.close_session()
    if adapter.threads:  # The new run may take long to stop, and needs a thread to be paused by.
        set_threads(adapter, {ThreadId(1): "Thread 1"})
    _open(adapter, configuration)


@handles("terminate", lane=Lane.OVERRIDING)
def terminate(adapter: Adapter, request: Request) -> None:
    request.respond()
    adapter.terminate()


@handles("disconnect", lane=Lane.READER)
def disconnect(adapter: Adapter, request: Request) -> None:
    if adapter.disconnect is None:
        request.deferred = True
        adapter.disconnect = request
        adapter.worker.close()


@handles("cancel", lane=Lane.READER)
def cancel(adapter: Adapter, request: Request) -> None:
    arguments = request.parse(CancelArguments)
    request.respond()
    worker = adapter.worker
    if (number := arguments.request_id) is not None:
        worker.cancel(lambda job: job.owes_answer_to(number))
    if (shown := arguments.progress_id) is not None:
        worker.cancel(lambda job: job is worker.current and adapter.progress.shown == shown)


def _open(adapter: Adapter, configuration: Configuration) -> None:
    adapter.configuration = configuration
    adapter.terminated = False
    adapter.spellings.guess_from(configuration.cwd)
    target = configuration.target
    if isinstance(target, ProgramTarget):
        adapter.spellings.guess_from(Path(target.argv[0]))
        if (
            target.console != "internalConsole"
            and not adapter.editor.supports_run_in_terminal_request
        ):
            adapter.connection.output("This editor has no terminal, so the output comes here.\n")
            configuration = replace(
                configuration, target=replace(target, console="internalConsole")
            )
    session = Session(adapter.connection, adapter.progress, adapter.breakpoints.announce_changes)
    try:
        with adapter.progress.task("Starting Backslice", at_once=True):
            os.chdir(configuration.workspace)  # Commands find the workspace from here.
            session.open(configuration, adapter.worker.check_cancelled)
            adapter.session = session
            adapter.worker.check_cancelled()
            session.serve_link(configuration, partial(run_for_link, adapter))
            if not configuration.no_debug:
                adapter.breakpoints.attach(session.debugger)
                adapter.filters.attach(session.debugger, configuration.rule_files)
    except Exception as error:
        if adapter.worker.is_waiting("restart"):  # It cut this start short, and debugging goes on.
            adapter.close_session()
        else:
            adapter.connection.output(f"{as_user_error(error)}\n", "important")
            adapter.terminate()
        session.close()
    _start_if_ready(adapter)


def _start_if_ready(adapter: Adapter) -> None:
    """Make the first motion, once both `launch` and `configurationDone` have come."""
    configuration = adapter.configuration
    if not (configuration and adapter.session and adapter.configured):
        return
    debugger = adapter.debugger
    is_live = isinstance(configuration.target, ProgramTarget)
    if configuration.no_debug:
        motion = partial(_run_to_the_end, adapter)
    elif configuration.stop_on_entry:
        motion = partial(debugger.run_to_main)
    elif is_live:
        motion = partial(run_on, adapter, Direction.FORWARD)
    else:
        motion = partial(debugger.goto_end)
    resumable = is_live and (configuration.no_debug or not configuration.stop_on_entry)
    with moving(adapter, "Recording" if is_live else "Replaying", resumable=resumable):
        stopped = attempt(adapter, motion)
    if configuration.stop_at_failed_check and stopped.cause is Cause.END:
        with moving(adapter, "Looking for a failed check"):
            stopped = attempt(adapter, partial(_go_to_failed_check, adapter, stopped))
    if configuration.no_debug and stopped.cause is not Cause.PAUSE:
        if stopped.cause is Cause.SIGNAL:
            announce_crash(adapter, stopped)
        adapter.terminate()
    else:
        announce_stop(adapter, stopped)


def _go_to_failed_check(adapter: Adapter, at_end: Stopped) -> Stopped:
    """A test program ends by printing its summary, far from what went wrong."""
    debugger = adapter.debugger
    failures = symptoms_of(debugger).failures(1) if debugger.recording.exit_code else []
    if not failures or not (failures[0].test or failures[0].kind is SymptomKind.TEST_CHECK):
        return at_end
    first = failures[0]
    adapter.active.recorded_output.finish()
    adapter.active.note_stop()
    adapter.active.message(f"{first.message} This is the first of `info failures`.")
    return replace(debugger.goto(first.clock, first.thread), description=first.message)


def _run_to_the_end(adapter: Adapter) -> Stopped:
    while True:
        stopped = run_on(adapter, Direction.FORWARD)
        if stopped.cause is not Cause.SIGNAL or not adapter.debugger.timeline.live:
            return stopped
