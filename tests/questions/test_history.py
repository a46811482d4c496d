"""`history` lists the writes to a variable, and none to what had its memory at another time."""

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.session import Debugger

from tests.questions.support import ask, writes
from tests.support import compile_program, record


def test_a_global_has_the_writes_of_every_thread(debugger, orders):
    found = ask(debugger, "history total")["writes"]
    assert [(each["line"], each["thread"], each["value"]) for each in found] == [
        *((orders.line("add"), 1, value) for value in ("1", "3", "6", "10", "15")),
        (orders.line("add"), 2, "1015"),
    ]
    execute(debugger, f"goto {found[2]['clock']}")
    assert (debugger.frame.place.line, ask(debugger, "print total")["value"]) == (
        orders.line("add"),
        "3",
    )


@pytest.mark.parametrize(
    ("expression", "at", "expected"),
    [
        ("product", "product#2", [("one", "1"), ("recurse", "2")]),
        ("answer", "print", [("answer", "0"), ("shared", "41"), ("increment", "42")]),
        ("*(int *)shared", "shared", [("answer", "0"), ("shared", "41"), ("increment", "42")]),
        ("middle->id", "middle", [("middle", "2"), ("resized", "3")]),
        ("middle->id", "resized", [("middle", "2"), ("resized", "3")]),
        ("second[0]", "capital", [("second", "115 's'"), ("capital", "83 'S'")]),
        ("typed --last --limit 1", "print", [("read", '"abc"')]),
        ("untouched", "print", []),
    ],
)
def test_only_writes_within_its_lifetime_count(debugger, orders, expression, at, expected):
    mark, _, instance = at.partition("#")
    location = orders.location(mark) + (instance and f"#{instance}")
    assert writes(debugger, f"history {expression} --at {location}") == [
        (orders.line(mark), value) for mark, value in expected
    ]


def test_a_page_says_how_to_get_the_rest(debugger):
    result = execute(debugger, "history total --limit 2 --skip 1")
    assert (result.data["count"], [each["value"] for each in result.data["writes"]]) == (
        6,
        ["3", "6"],
    )
    assert "6 writes, of which these are 2 to 3. For more, add --skip 3" in result.text.plain


@pytest.mark.parametrize(
    ("expression", "message"), [("product", "--at FILE:LINE"), ("total + 1", "not in memory")]
)
def test_a_mistake_is_explained(debugger, expression, message):
    with pytest.raises(BacksliceError, match=message):
        execute(debugger, f"history {expression}")


@pytest.mark.full
def test_a_mapping_and_a_thread_local_have_only_their_own_writes():
    program = compile_program("questions/reused.c")
    with Debugger.open(record(program).folder) as debugger:
        assert writes(debugger, f"history *page --at {program.location('unmap')}#2") == [
            (program.line("map"), "0"),
            (program.line("page"), "2"),
        ]
        assert writes(debugger, f"history mine --at {program.location('leave')}#2") == [
            (program.line("mine"), "2")
        ]
