import re

import pytest
from backslice import commands
from backslice.errors import BacksliceError

from tests.support import compile_program
from tests.support.cache import ROOT

ABBREVIATIONS = """
    b:break c:continue n:next s:step fin:finish si:stepi ni:nexti rc:reverse-continue
    rn:reverse-next rs:reverse-step p:print p/x:print bt:backtrace f:frame i:info l:list
    d:delete q:quit reverse-f:reverse-finish :next:next
"""


@pytest.mark.parametrize("pair", ABBREVIATIONS.split())
def test_gdb_s_abbreviations_hold(pair):
    word, _, name = pair.rpartition(":")
    assert commands.find(word).name == name


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("contnue", "Did you mean `continue`"),
        ("info lcals", "Did you mean `info locals`"),
        ("rev", "ambiguous: reverse-continue"),
        ("$%!", "`help` lists them"),
        ("print", "needs an argument"),
        ("print/q 1", "not a format"),
        ("print missing", "missing"),
        ("when now", "takes no argument"),
        ("next 0", "1 or more"),
        ("frame 99", "no frame 99"),
        ("thread 9", "no thread 9"),
        ("down", "innermost"),
        ("x 0", "Cannot access memory"),
        ("x/999999x &calls", "from 1 to"),
        ("list 9999", "has only"),
        pytest.param("print " + "1" * 100_000, "at most", id="long"),
    ],
)
def test_mistakes_get_a_clear_error(ledger, line, message):
    ledger.run("goto {credit}#2")
    with pytest.raises(BacksliceError, match=re.escape(message)):
        ledger.run(line)


def test_looking_at_values(ledger):
    ledger.run("goto {credit}#3")
    assert ledger.text("p account") == "account = {id = 1, balance = 10}"
    assert ledger.text("p/x amount") == "amount = 0x14"
    assert ledger.text("whatis rate") == "type = double"
    assert ledger.text("info args") == "amount = 20"
    assert ledger.text("info locals") == "No locals."
    assert "i = 2" in ledger.text("up", "info locals")
    assert ledger.run("x/2dg &account").data["values"] == ["1", "10"]
    assert ledger.text("x/fg &rate").endswith("<rate>:  2.5")
    assert ledger.text("goto end", "x/s input").endswith('<input>:  "hello"')
    assert ledger.text("info registers rdi").startswith("rdi = ")
    assert "libc.so" in ledger.text("info modules")


def test_in_a_library_variables_are_those_of_the_calling_frame(ledger):
    assert ledger.text("goto end", "print nowhere") == "nowhere = 0x0"
    assert "strlen" in ledger.text("print $pc")


def test_a_stop_in_a_prologue_warns_of_its_variables(ledger):
    assert "prologue" in ledger.text("goto {credit}#3", "watch amount", "reverse-continue")


def test_the_stack_and_the_source(ledger):
    line = ledger.program.line("credit")
    frames = ledger.text("goto {credit}#3", "backtrace").splitlines()
    assert frames[0] == f"#0  deposit (amount=20) at ledger.c:{line}"
    assert frames[1].startswith("#1  main (argc=1, argv=0x") and len(frames) == 2
    assert ledger.text("bt -1") == frames[1]
    assert re.search(rf"^=> {line} .*@credit", ledger.text("list"), re.MULTILINE)
    assert ledger.run("list").data["lines"][0]["line"] == line + 5
    assert [each["line"] for each in ledger.run("list 2,3").data["lines"]] == [2, 3]
    assert "@local" in ledger.text("list scratch")


@pytest.mark.parametrize(
    ("text", "completed"),
    [
        ("reverse-c", "reverse-continue"),
        (":info che", ":info checkpoints"),
        ("help tb", "help tbreak"),
        ("print/x 1 + account.ba", "print/x 1 + account.balance"),
        ("break depo", "break deposit"),
        ("break deposit if amo", "break deposit if amount"),
        ("goto led", "goto ledger.c:"),
    ],
)
def test_completion(ledger, text, completed):
    ledger.run("goto {credit}#1")
    found = commands.complete(ledger.debugger, text)
    assert [text[: found.start] + word for word in found.words] == [completed]


def test_every_command_has_help_and_is_in_the_manual(ledger):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    overview = ledger.text("help")
    for command in commands.all_commands():
        assert command.summary and command.summary in overview
        assert ledger.text(f"help {command.name}").startswith(command.usage)
        assert re.search(rf"`{command.name}\b", manual), command.name


@pytest.mark.full
def test_an_exception_from_a_container_is_shown_at_the_user_s_line(debug):
    session = debug(compile_program("slicing/library.cpp"))
    assert "order.sizes.at(index)" in session.text("goto end")
    assert session.text("print index") == "index = 14"
    (thread,) = session.run("info threads").data["threads"]
    assert thread["place"]["line"] == session.program.line("throw")
