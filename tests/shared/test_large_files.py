"""Of a large mapped file, a recording has only the pages that were touched."""

import random

import pytest

from tests.shared.test_shared_memory import ask
from tests.support import backslice, compile_program, record

PAGE, SIZE = 4096, 16 << 20
MARKS = {100 * PAGE: b"A", 201 * PAGE - 4: b"straddle", 300 * PAGE: b"given to the kernel."}
MARKS |= {400 * PAGE: b"B", 500 * PAGE: b"C"}
OUTPUT = b"A straddle given to the kernel. ABB\n"


def write_large_file(path):
    contents = bytearray(random.Random(1).randbytes(SIZE))
    for offset, text in MARKS.items():
        contents[offset : offset + len(text)] = text
    path.write_bytes(contents)


@pytest.fixture(scope="module", params=["private", pytest.param("shared", marks=pytest.mark.full)])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    write_large_file(folder / "large")
    run = record(compile_program("shared/large_file.c"), request.param, folder=folder)
    (folder / "large").rename(folder / "elsewhere")
    return run


def test_the_recording_is_small_and_exact(run):
    assert run.stdout == OUTPUT
    assert sum(each.stat().st_size for each in run.folder.rglob("*")) < SIZE / 4
    backslice("verify", run.folder)


def test_a_touched_page_comes_from_the_file(run):
    shown = ask(run.folder, run.program, "print", "print bytes[place]", "why found")
    assert "bytes[place] = 65 'A'" in shown
    assert "from a mapped file" in shown


def converse(folder, program, *commands):
    """Unlike `-c`, a session goes on after an error."""
    at_end = ["debug", folder, "--at", program.location("end")]
    done = backslice(*at_end, stdin="\n".join(commands), status=None)
    return done.stdout + done.stderr


def test_other_pages_are_not_recorded(run):
    commands = ["print bytes[500 * 4096]", "x/1xb bytes + 500 * 4096", "print bytes + 4096"]
    shown = converse(run.folder, run.program, *commands, "print *(int *)8")
    answers = [line for line in shown.splitlines() if not line.startswith("use (")]
    errors = [line for line in answers if "Cannot access" in line]
    assert sorted("not recorded" in line for line in errors) == [False, True, True, True]


@pytest.mark.full
def test_gdb_cannot_read_other_pages(run):
    commands = [f"break {run.program.location('print')}", "continue"]
    commands += ["print bytes[place]", "print bytes[500 * 4096]"]
    words = [word for command in commands for word in ("-ex", command)]
    done = backslice("gdb", run.folder, "-batch", *words, status=None)
    assert "= 65 'A'" in done.stdout
    assert "Cannot access memory" in done.stderr


@pytest.mark.full
def test_a_cut_keeps_them_apart(run, tmp_path):
    place = run.program.location("print")
    backslice("cut", run.folder, "--from", place, "-o", tmp_path / "cut")
    backslice("verify", tmp_path / "cut")
    assert "not recorded" in converse(tmp_path / "cut", run.program, "print bytes[500 * 4096]")
