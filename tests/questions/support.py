import json
import subprocess

from backslice.commands import execute

from tests.support import compile_program


def ask(debugger, command):
    """The command's JSON. The cursor must stay."""
    clock = debugger.clock
    result = execute(debugger, command)
    assert result.text.plain and debugger.clock == clock
    return result.data


def counts(debugger, command="coverage"):
    return {each["line"]: each["count"] for each in ask(debugger, command)["lines"]}


def calls(debugger, command):
    """Each call's arguments and then its result."""
    return [
        (*each["arguments"].values(), each["result"]) for each in ask(debugger, command)["calls"]
    ]


def writes(debugger, command):
    return [(each["line"], each["value"]) for each in ask(debugger, command)["writes"]]


def gcov_counts(name, folder, stdin=b""):
    """Of a native run of the same source, built with `--coverage`."""
    program = compile_program(name, flags=["--coverage"], folder=folder)
    program.run(stdin=stdin)
    command = ["gcov", "--stdout", "--json-format", *folder.glob("*.gcda")]
    files = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["files"]
    found = {}
    for file in files:
        for line in file["lines"] if file["file"].endswith(program.source.name) else ():
            found[line["line_number"]] = found.get(line["line_number"], 0) + line["count"]
    return found
