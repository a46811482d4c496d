"""`catch`, in both directions."""

import pytest
from backslice.errors import BacksliceError

from tests.support import compile_program
from tests.symptoms.asking import asking


@pytest.fixture(scope="module")
def opened(module_workspace):
    with asking(
        compile_program("symptoms/endings.cpp"), "handled", folder=module_workspace
    ) as asker:
        yield asker


@pytest.fixture
def run(opened):
    opened.data("delete")
    opened.data("goto end")
    return opened


def stops(run, motion):
    found = []
    while (stop := run.data(motion)["stop"])["cause"] == "breakpoint":
        found.append((stop["clock"], stop["description"].partition(": ")[2]))
    return found


def test_both_directions_stop_at_the_same_events(run):
    for event in (
        "throw",
        "catch ^int$",
        "catch range_error",
        "signal segv",
        "syscall sigaltstack 13",
    ):
        run.data(f"catch {event}")
    backward = stops(run, "reverse-continue")
    assert [said for _, said in backward[::-1]] == [
        "`int` is thrown",
        "`int` is caught",
        "the system call `rt_sigaction`, which will return 0",
        "SIGSEGV (Segmentation fault) at address 0x0 is about to reach its handler",
    ]
    assert stops(run, "continue") == backward[::-1]


def test_a_fault_stops_at_its_instruction(run):
    run.data("tcatch signal")
    assert run.mark(run.data("reverse-continue")["stop"]["place"]) == "fault"
    assert run.data("info breakpoints")["breakpoints"] == []


def test_conditions_and_counts(run):
    run.data("catch throw if wanted == 11")
    run.data("catch syscall mmap hits 2")
    assert len(stops(run, "reverse-continue")) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("catch", "which kind of event"),
        ("catch fork", "Use one of: throw"),
        ("catch syscall wirte", "Did you mean `write`"),
        ("catch signal 999", "no signal `999`"),
        ("catch throw (", "regular expression"),
        ("catch syscall if x = 1", "cannot assign"),
    ],
)
def test_bad_catchpoints(run, line, message):
    with pytest.raises(BacksliceError, match=message):
        run.data(line)
