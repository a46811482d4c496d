"""Parsing and completion of the arguments that several commands share."""

import re
from pathlib import PurePath

from backslice.commands.table import Completions
from backslice.errors import BacksliceError
from backslice.session import Debugger
from backslice.session.cursor import walk_stack
from backslice.session.own_frames import in_system_header
from backslice.symbols.descriptions import Frame, Place

_LINE_ALONE = re.compile(r"[0-9]+(:[0-9]+)?(#-?[0-9]+)?")


def parse_number(text: str, what: str, default: int | None = None, least: int = 0) -> int:
    if not text and default is not None:
        return default
    if not text:
        raise BacksliceError(f"{what.capitalize()} is missing.")
    digits = text.replace(",", "").replace("_", "")
    if not re.fullmatch(r"-?[0-9]{1,19}", digits) or int(digits) < least:
        limit = f", {least} or more" if least > 0 else ""
        raise BacksliceError(f"`{text}` is not {what}: give a whole number{limit}.")
    return int(digits)


def source_frame(debugger: Debugger) -> Frame:
    """The selected frame; in a library, which has no variables, the project's frame above it."""
    frame = debugger.frame
    if frame.place is not None:
        return frame
    header = None
    for each in walk_stack(debugger.symbols, debugger.thread):
        if each.level > frame.level and each.place:
            if not in_system_header(each):
                return each
            header = header or each
    return header or frame


def frame_for(debugger: Debugger, expression: str) -> Frame:
    """Where to evaluate an expression. Registers are always those of the selected frame."""
    return debugger.frame if "$" in expression else source_frame(debugger)


def current_place(debugger: Debugger) -> Place:
    frame = source_frame(debugger)
    if frame.place is None:
        raise BacksliceError("There is no current source line here. Give FILE:LINE.")
    return frame.place


def default_file(debugger: Debugger) -> str:
    """The file that a bare line number refers to: the current one, or else that of `main`."""
    try:
        return current_place(debugger).file
    except BacksliceError:
        place = debugger.symbols.code.resolve_function("main")[0].place
        if place is None:
            raise
        return place.file


def with_file(debugger: Debugger, text: str) -> str:
    """Turns `LINE` into `FILE:LINE`, and leaves anything else."""
    return f"{default_file(debugger)}:{text}" if _LINE_ALONE.fullmatch(text) else text


def words(text: str, candidates: list[str]) -> Completions:
    start = text.rfind(" ") + 1
    return Completions(start, sorted({w for w in candidates if w.startswith(text[start:])}))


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
    return words(text, names)


def files_and_functions(debugger: Debugger, text: str) -> Completions:
    if " " in text:
        start = text.rfind(" ") + 1
        found = expressions(debugger, text[start:])
        return Completions(start + found.start, found.words)
    functions = debugger.symbols.code.complete_function(text) if text else []
    return Completions(0, files(debugger, text).words + functions)
