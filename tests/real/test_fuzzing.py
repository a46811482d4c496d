"""Damaged input is refused quickly, within a cap on memory, and never with a traceback."""

import pytest

from tests.real.fuzzing import fuzz
from tests.support import compile_program, record

FULL = pytest.mark.full


@pytest.mark.parametrize("count", [100, pytest.param(600, marks=FULL)])
def test_reading_a_tree_of_processes(tmp_path, count):
    program = compile_program("shared/ways.c")
    fuzz("fuzz_recording", "read", record(program, "anonymous", folder=tmp_path).folder, 0, count)


@FULL
def test_replaying_damaged_events(tmp_path):
    program = compile_program("replay/eventful.c")
    fuzz("fuzz_recording", "replay", record(program, folder=tmp_path).folder, 0, 20)


def test_the_framing_of_the_debug_adapter():
    fuzz("fuzz_framing", 0, 3000)
