"""The engine's commands as custom requests, `backslice/<command>`, straight from its table."""

from backslice.commands import Command, Record, Result, all_commands, find, resolve
from backslice.errors import BacksliceError
from backslice.model import ThreadId

from backslice_dap.adapter import Adapter
from backslice_dap.console import Outcome, execute, run_command
from backslice_dap.protocol.request import Arguments, Request


class CommandArguments(Arguments, frozen=True):
    argument: str = ""
    """What follows the command's name in the console. Without it, the request's other keys are the
    command's arguments by name."""
    frame_id: int | None = None
    thread_id: ThreadId | None = None


_OWN_KEYS = CommandArguments.__struct_encode_fields__


def named_by(request: Request) -> Command | None:
    """Only full names count: a new command may take over an abbreviation."""
    commands = all_commands(with_subcommands=True)
    return next((each for each in commands if request.command == f"backslice/{each.name}"), None)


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

    line = f"{command.name} {arguments.argument}"
    fields = {key: value for key, value in request.arguments.items() if key not in _OWN_KEYS}

    def run_it() -> Result[Record]:
        if fields and arguments.argument:
            raise BacksliceError(
                f"Give either `argument` or `{next(iter(fields))[:80]}`, not both."
            )
        if fields:
            return execute(adapter, command, command.parse(fields))
        named, text = resolve(line)
        return execute(adapter, named, named.parse(text))

    run_command(adapter, find(line), run_it, report)


def follow_editor(adapter: Adapter, frame_id: int | None) -> None:
    """Select the editor's frame when it changes. Until then, `frame` and `thread` have the say."""
    if frame_id is None:
        return
    level, frame = adapter.frames[frame_id]
    if adapter.focus != (frame.thread, level):
        adapter.debugger.select_thread(frame.thread)
        adapter.debugger.select_frame(level)
        adapter.focus = (frame.thread, level)
