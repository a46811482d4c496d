"""Expressions, and the debug console, where a line is a command or else an expression."""

import re
from contextlib import suppress

from backslice.commands import complete, find
from backslice.commands.long_results import in_console
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.symbols.descriptions import Frame
from backslice.symbols.errors import EvaluationError

from backslice_dap.adapter import Adapter
from backslice_dap.client_settings import utf16_length
from backslice_dap.console import Outcome, run_line
from backslice_dap.handlers.commands import follow_editor
from backslice_dap.handlers.table import handles
from backslice_dap.handlers.variables import Format, describe_value
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.request import Arguments, Count, Request

MAX_LINE = 10_000

# The word that stands in for the `cancel` request, which some editors cannot send.
_CANCEL = "cancel"
_FIRST_WORD = re.compile(r"([A-Za-z][\w-]*)(?:/\w*)?(?:\s|$)")


class EvaluateArguments(Arguments, frozen=True):
    expression: str
    frame_id: int | None = None
    context: str = "watch"
    format: Format = Format()


class CompletionsArguments(Arguments, frozen=True):
    text: str
    column: Count
    line: Count | None = None
    frame_id: int | None = None


@handles("evaluate")
def evaluate(adapter: Adapter, request: Request) -> Json | None:
    arguments = request.parse(EvaluateArguments)
    text = _within_limit(arguments.expression).strip()
    if arguments.context != "repl":
        return _value(adapter, text, adapter.frame(arguments.frame_id), arguments)
    debugger = adapter.debugger
    follow_editor(adapter, arguments.frame_id)
    if not text:
        return _plain("")
    if is_typed_cancel(request) and (text != _CANCEL or not _is_variable(debugger, text)):
        return _plain("There is nothing to cancel.")
    if (line := _command_line(debugger, text)) is not None:
        run_line(adapter, line, lambda outcome: _report(debugger, line, request, outcome))
        return None
    try:
        return _value(adapter, text, debugger.frame, arguments)
    except EvaluationError as error:
        if word := _command_word(text):
            hint = f"`{word}` is a variable here: for the command, type `:{text}`."
            raise BacksliceError(f"{error} {hint}") from None
        raise


@handles("completions")
def completions(adapter: Adapter, request: Request) -> Json:
    arguments = request.parse(CompletionsArguments)
    editor, debugger = adapter.editor, adapter.debugger
    follow_editor(adapter, arguments.frame_id)
    lines = _within_limit(arguments.text).split("\n")
    number = 1 if arguments.line is None else editor.line_in(arguments.line)
    typed = editor.before_column(lines[min(max(number, 1), len(lines)) - 1], arguments.column)

    def target(word: str, start: int, kind: str) -> Json:
        # Whatever `columnsStartAt1` says, VS Code and nvim-dap both count `start` from 0.
        span = {"start": utf16_length(typed[:start]), "length": utf16_length(typed[start:])}
        return {"label": word, "type": kind, **span}

    text = typed.lstrip()
    line = _command_line(debugger, text)
    targets = []
    if line is not None or re.fullmatch(r"[\w-]*", text):
        found = complete(debugger, text if line is None else line)
        start = len(typed) - len(text if line is None else line) + found.start
        targets = [
            target(word, start, "value" if found.start else "keyword") for word in found.words
        ]
    # One plain word may be the start of a variable's name as well as of a command's.
    if (line is None and not targets) or text.isidentifier():
        start = len(re.sub(r"\w+$", "", typed))
        with suppress(EvaluationError):
            wholes = debugger.symbols.complete(typed, debugger.frame)
            targets += [target(whole[start:], start, "variable") for whole in wholes]
    return {"targets": targets}


def is_typed_cancel(request: Request) -> bool:
    with suppress(BacksliceError):
        if request.command == "evaluate":
            arguments = request.parse(EvaluateArguments)
            typed = arguments.expression.strip().removeprefix(":")
            return arguments.context == "repl" and typed == _CANCEL
    return False


def cancel_from_console(adapter: Adapter, request: Request) -> None:
    request.respond(_plain("Cancelling."))
    adapter.worker.cancel_work()


def _command_line(debugger: Debugger, text: str) -> str | None:
    """The command that `text` spells, or None if it is an expression."""
    if text.startswith(":") and not text.startswith("::"):
        return text[1:]
    word = _command_word(text)
    return text if word and not _is_variable(debugger, word) else None


def _command_word(text: str) -> str | None:
    match = _FIRST_WORD.match(text)
    return match[1] if match and find(match[1]) else None


def _is_variable(debugger: Debugger, word: str) -> bool:
    return word.isidentifier() and debugger.symbols.is_variable(word, debugger.frame)


def _value(adapter: Adapter, text: str, frame: Frame, arguments: EvaluateArguments) -> Json:
    symbols, hexadecimal = adapter.debugger.symbols, arguments.format.hex
    if arguments.context == "clipboard":
        return _plain(symbols.format(text, frame, "x" if hexadecimal else ""))
    value = symbols.evaluate(text, frame, hexadecimal=hexadecimal)
    return {"result": value.shown, **describe_value(adapter, frame, value)}


def _report(debugger: Debugger, line: str, request: Request, outcome: Outcome) -> None:
    if isinstance(outcome, BacksliceError):
        request.fail(outcome)
    else:
        request.respond(_plain(in_console(debugger, find(line), outcome.text).plain.rstrip("\n")))


def _plain(text: str) -> Json:
    return {"result": text, "variablesReference": 0}


def _within_limit(text: str) -> str:
    if len(text) > MAX_LINE:
        raise BacksliceError(f"The text is longer than the limit of {MAX_LINE:,} characters.")
    return text
