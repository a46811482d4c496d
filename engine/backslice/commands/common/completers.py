"""Completes the kinds of arguments that several commands take."""

import re
from pathlib import PurePath

from backslice.commands import Completions
from backslice.commands.common.locations import source_frame
from backslice.session import Debugger


def expressions(debugger: Debugger, text: str) -> Completions:
    option = re.match(r"([/-]\w+\s+)?", text)
    assert option is not None
    expression = text[option.end() :]
    name = re.search(r"\w*$", expression)
    assert name is not None
    found = debugger.symbols.complete(expression, source_frame(debugger)) if expression else []
    return Completions(option.end() + name.start(), [each[name.start() :] for each in found])


def files(debugger: Debugger, text: str) -> Completions:
    names = [f"{PurePath(file).name}:" for file in debugger.symbols.code.files()]
    return Completions.of_last_word(text, names)


def files_and_functions(debugger: Debugger, text: str) -> Completions:
    if " " in text:
        start = text.rfind(" ") + 1
        found = expressions(debugger, text[start:])
        return Completions(start + found.start, found.words)
    functions = debugger.symbols.code.complete_function(text) if text else []
    return Completions(0, files(debugger, text).words + functions)
