"""`backslice schema`: what programs may send to each command, and what they get back."""

from backslice.cli.output import print_json
from backslice.cli.subcommands import every_command
from backslice.commands import CommandLine, Context, Group, Nothing, Result, standalone
from backslice.commands.framework.schemas import arguments_schema, result_schema


@standalone("schema", Group.GENERAL, CommandLine(takes_recording=False))
def schema(context: Context, arguments: Nothing) -> Result[Nothing]:
    """Print the JSON schemas of every command's arguments and result."""
    commands = [
        {
            "name": each.name,
            "command_line": each.command_line is not None,
            "console": each.in_console,
            "arguments": arguments_schema(each),
            "result": result_schema(each),
        }
        for each in every_command()
    ]
    print_json({"commands": commands})
    return Result(Nothing())
