"""What tests share: compiling marked programs, recording them, and running the commands."""

from tests.support.commands import backslice, script
from tests.support.programs import PROGRAMS, Program, compile_program, compile_source, find_marks
from tests.support.recordings import Recorded, record

__all__ = [
    "PROGRAMS",
    "Program",
    "Recorded",
    "backslice",
    "compile_program",
    "compile_source",
    "find_marks",
    "record",
    "script",
]
