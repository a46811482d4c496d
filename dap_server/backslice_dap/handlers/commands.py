"""The engine's commands as custom requests, `backslice/<command>`, straight from its table."""

from backslice.commands import Command, all_commands
from backslice.errors import BacksliceError
from backslice.model import ThreadId

from backslice_dap.adapter import Adapter
from backslice_dap.console import Outcome, execute_command, run_command
from backslice_dap.protocol.request import Arguments, Request


class CommandArguments(Arguments, frozen=True):
    argument: str = ""
    """What follows the command's name in the console."""
    frame_id: int | None = None
    thread_id: ThreadId | None = None


def named_by(request: Request) -> Command | None:
    """Only full names count: a new command may take over an abbreviation."""
    return next((c for c in all_commands() if request.command == f"backslice/{c.name}"), None)


def run(adapter: Adapter, command: Command, request: Request) -> None:
    arguments = request.parse(CommandArguments)
    debugger = adapter.debugger
    if arguments.frame_id is not None:
        adapter.focus = None
        follow_editor(adapter, arguments.frame_id)
    elif arguments.thread_id is not None:
        adapter.focus = None
        debugger.select_thread(arguments.thread_id)

    def report(outcome: Outcome) -> None:
        if isinstance(outcome, BacksliceError):
            request.fail(outcome)
        else:
            request.respond({"text": outcome.text.plain, "data": outcome.data})

    run_command(
        adapter, command, lambda: execute_command(adapter, command, arguments.argument), report
    )


def follow_editor(adapter: Adapter, frame_id: int | None) -> None:
    """Select the editor's frame when it changes. Until then, `frame` and `thread` have the say."""
    if frame_id is None:
        return
    level, frame = adapter.frames[frame_id]
    if adapter.focus != (frame.thread, level):
        adapter.debugger.select_thread(frame.thread)
        adapter.debugger.select_frame(level)
        adapter.focus = (frame.thread, level)
