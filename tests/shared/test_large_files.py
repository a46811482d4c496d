"""Of a large mapped file, a recording has only the pages that were touched."""

import random

import pytest

from tests.shared.test_shared_memory import ask
from tests.support import backslice, compile_program, record

PAGE, SIZE = 4096, 16 << 20
MARKS = {100 * PAGE: b"A", 201 * PAGE - 4: b"straddle", 300 * PAGE: b"given to the kernel."}
MARKS |= {400 * PAGE: b"B", 500 * PAGE: b"C"}
OUTPUT = b"A straddle given to the kernel. ABB\n"


@pytest.fixture(scope="module", params=["private", pytest.param("shared", marks=pytest.mark.full)])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    contents = bytearray(random.Random(1).randbytes(SIZE))
    for offset, text in MARKS.items():
        contents[offset : offset + len(text)] = text
    (folder / "large").write_bytes(contents)
    run = record(compile_program("shared/large_file.c"), request.param, folder=folder)
    (folder / "large").rename(folder / "elsewhere")
    return run


def test_the_recording_is_small_and_exact(run):
    assert run.stdout == OUTPUT
    assert sum(each.stat().st_size for each in run.folder.rglob("*")) < SIZE / 4
    backslice("verify", run.folder)


def test_a_touched_page_comes_from_the_file(run):
    shown = ask(run.folder, run.program, "print", "print bytes[index]", "why found")
    assert "bytes[index] = 65 'A'" in shown
    assert "from a mapped file" in shown
