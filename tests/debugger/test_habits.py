"""The commands that people bring from gdb, beside gdb itself where it has an answer."""

import re
import subprocess

import pytest
from backslice import commands
from backslice.errors import BacksliceError

from tests.support import backslice, compile_program, record


@pytest.fixture(scope="module")
def recorded():
    return record(compile_program("debugger/habits.cpp", flags=("-std=c++20",)))


@pytest.fixture
def session(reuse, recorded):
    return reuse(recorded)


def say(session, line):
    return commands.execute(session.debugger, line).text.plain


def go(session, mark):
    say(session, f"goto {session.program.location(mark)}#1")


def in_gdb(program, mark, lines):
    """What each line prints in the live program."""
    start = ["set filename-display basename", f"tbreak {program.location(mark)}", "run"]
    script = [*start, *(each for line in lines for each in ("echo ===\\n", line))]
    arguments = [word for line in script for word in ("-ex", line)]
    output = subprocess.check_output(["gdb", "-nx", "-batch", *arguments, program.path], text=True)
    return output.split("===\n")[1:]


def words(text):
    """Addresses differ between runs."""
    return re.sub(r"0x[0-9a-f]+", "0x", text).split()


def test_types_frames_and_symbols_are_as_in_gdb(session):
    lines = ["ptype found", "ptype/o Task", "ptype depth", "info symbol &total", "info frame"]
    *theirs, listing = in_gdb(session.program, "add", [*lines, "disassemble"])
    go(session, "add")
    for line, expected in zip(lines, theirs, strict=True):
        assert words(say(session, line)) == words(re.sub(r" of /.*", "", expected)), line
    assert words(say(session, "disassemble")) == words("\n".join(listing.splitlines()[:-1]))[6:]
    assert "@add" in say(session, "disassemble /rs sum")
    assert len(say(session, "disassemble sum,+4").splitlines()) == 3


@pytest.mark.parametrize(
    ("mark", "motions"),
    [
        ("add", ["until", "until", "until", "advance depth", "advance main"]),
        pytest.param("recurse", ["until {unwind}", "until"], marks=pytest.mark.full),
        pytest.param("recurse", ["advance {unwind}", "until {add}"], marks=pytest.mark.full),
    ],
)
def test_until_and_advance_stop_where_gdb_does(session, mark, motions):
    places = {each: session.program.location(each) for each in ("unwind", "add")}
    motions = [each.format(**places) for each in motions]
    theirs = in_gdb(session.program, mark, [line for each in motions for line in (each, "bt")])
    go(session, mark)
    for motion, stack in zip(motions, theirs[1::2], strict=True):
        say(session, motion)
        ours = re.findall(r"habits\.cpp:\d+", say(session, "bt"))
        assert ours == re.findall(r"habits\.cpp:\d+", stack), motion


def test_every_thread_s_stack_with_its_locals(session):
    go(session, "maps")
    shown = say(session, "thread apply all bt full 1")
    assert re.search(r'Thread 1:\n#0  main .*key = "tea".*Thread 2:\n#0 ', shown, re.DOTALL)
    assert 'No symbol "key"' in say(session, "thread apply 2 print key")
    assert session.debugger.thread == 1


def test_maps_are_looked_up(session):
    go(session, "maps")
    for expression in (
        'shelf.stock["tea"]',
        "pointer->stock[key]",
        'shops[2 + 2].at("rice") + (*pointer).stock["rice"]',
    ):
        assert say(session, f"print {expression}").endswith(" = 2")
    with pytest.raises(BacksliceError, match='no key "salt"'):
        say(session, 'print shelf.stock["salt"]')
    say(session, f'break {session.program.location("maps")} if shelf.stock["tea"] == 2')
    say(session, "goto start")
    assert re.match(r"Breakpoint \d+\nmain", say(session, "continue"))


def test_a_coroutine_has_its_own_name(session):
    say(session, f"break {session.program.location('coroutine')}")
    say(session, "continue")
    assert "Frame" not in say(session, "bt") + say(session, "info frame")
    assert session.debugger.frame.function == "restock"


def test_displays_follow_motions_within_their_function(session):
    go(session, "add")
    assert say(session, "display/x found + 16") == "1: /x found + 16 = 0x10"
    say(session, "display total")
    assert say(session, "next 4").endswith("= 0x11\n2: total = 0")
    assert say(session, "finish").endswith("\n2: total = 10")
    say(session, "undisplay")
    assert "total =" not in say(session, "next")


def test_a_breakpoint_s_commands(session):
    say(session, f"break {session.program.location('add')}")
    say(session, "commands silent; print i; continue")
    say(session, f"break {session.program.location('unwind')}")
    say(session, "commands print n; print missing")
    assert re.search(r"@unwind \*/\nn = 1\n`print missing` failed", say(session, "continue"))
    assert session.debugger.listener.logs == [f"i = {each}" for each in range(5)]


@pytest.mark.full
def test_commands_on_lines_of_their_own(recorded):
    typed = f"break {recorded.program.location('add')}\r\ncommands\r\nprint i * 11\r\nend\r\nrc\r\n"
    assert backslice("debug", recorded.folder, stdin=typed).stdout.endswith("i * 11 = 44\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ptype nothing", "No symbol"),
        ("ptype /x int", "only flag"),
        ("info symbol 0", "No symbol matches"),
        ("disassemble 8", "No function holds"),
        ("disassemble 8,+4", "Cannot access memory"),
        ("disassemble main,main", "empty"),
        ("thread apply all next", "cannot be applied"),
        ("thread apply 7 bt", "no thread 7"),
        ("thread apply all", "needs an argument"),
        ("display nothing", "No symbol"),
        ("undisplay 99", "no display 99"),
        ("advance nowhere", "no function"),
        ("commands 99 bt", "no breakpoint 99"),
        ("commands 1 nxet", "Did you mean"),
        ("bt most", "number of frames"),
    ],
)
def test_mistakes(session, line, message):
    go(session, "add")
    with pytest.raises(BacksliceError, match=message):
        say(session, line)


@pytest.mark.full
def test_a_long_result_is_cut_to_a_page_even_in_a_pipe(recorded):
    done = backslice("debug", recorded.folder, "-c", "disassemble main,+2000", "-c", "more")
    page, gap, rest = re.split(
        r"\.\.\. (\d+) lines are left out here: `more` shows all", done.stdout
    )
    assert page.count("\n") < 100
    assert rest.count("\n") == 1 + 10 + 99 + int(gap)
