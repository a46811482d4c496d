"""Memory that changes in other ways than by a plain store."""

import pytest
from backslice.commands import execute
from backslice.session import Debugger, Direction

from tests.support import compile_program, record


@pytest.fixture(scope="module")
def program():
    return compile_program("debugger/unusual_writes.c")


@pytest.fixture(scope="module")
def opened(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / ".git").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with Debugger.open(record(program, folder=folder).folder) as debugger:
            yield debugger, debugger.goto_location(program.location("end")).clock


@pytest.fixture
def debugger(opened):
    debugger, end = opened
    debugger.goto(end)
    yield debugger
    execute(debugger, "delete")


def test_a_mapping_follows_its_file(debugger):
    def contents(name):
        address = debugger.symbols.evaluate(f"*{name}", debugger.frame).address
        return debugger.timeline.read_memory(address, 4)

    assert contents("shortened") == b"a\0\0\0"
    assert contents("emptied") == b"x\0\0\0"
    assert contents("punched") == b"a\0\0d"


def test_an_addition_in_place_is_a_write(debugger):
    execute(debugger, "awatch counter")
    assert "counter is written" in str(execute(debugger, "reverse-continue").text)


@pytest.mark.parametrize(
    ("expression", "mark"),
    [
        ("shortened[2]", "truncate"),
        ("emptied[2]", "empty"),
        ("punched[2]", "punch"),
        ("*advised", "advise"),
        ("*replaced", "replace"),
        ("*again", "again"),
        ("*target", "move"),
    ],
)
def test_a_watchpoint_sees_a_change_of_mapping(debugger, program, expression, mark):
    execute(debugger, f"watch {expression}")
    [change] = debugger.resume(Direction.BACKWARD).changes
    assert (change.place.line, change.agent) == (program.line(mark), "a system call")
    assert change.old != change.new
    assert debugger.resume().changes == (change,)


def test_a_watchpoint_sees_the_frame_of_a_signal(debugger, program):
    execute(debugger, "watch signal_stack")
    debugger.goto_start()
    [change] = debugger.resume().changes
    assert change.by_signal and not change.by_syscall
    assert change.place.line == program.line("raise")


@pytest.mark.parametrize(
    ("expression", "mark", "end", "detail"),
    [
        ("*advised", "advise", "constant", "`madvise`"),
        ("*replaced", "replace", "constant", "`mmap`"),
        ("emptied[2]", "empty", "constant", "`openat`"),
        ("*target", "source", "constant", ""),
        ("*fresh", "end", "never written", "mapped"),
        ("*again", "end", "never written", "mapped"),
        ("shortened[0]", "map_file", "input", "mapped file"),
        ("punched[5000]", "map_file", "input", "mapped file"),
    ],
)
def test_why_names_the_call(debugger, program, expression, mark, end, detail):
    found = execute(debugger, f"why {expression}").data
    assert (found["chain"][-1]["line"], found["end"]) == (program.line(mark), end)
    assert detail in found["detail"]


def test_a_slice_holds_the_call_that_discarded_the_value(debugger, program):
    lines = execute(debugger, "slice *advised --kind value").data["lines"]
    assert [each["line"] for each in lines] == [program.line("end"), program.line("advise")]
