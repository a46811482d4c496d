import errno

import pytest
from backslice.replay.timeline.probes import Step
from backslice.symbols.errors import EvaluationError
from backslice.symbols.symbols import MAX_CHILDREN

from tests.symbols.cursor import by_name


def texts(values):
    return {value.name: value.text for value in values}


def test_arguments_locals_and_globals(values):
    symbols = values.go("inspect")
    count, label = symbols.arguments()
    assert (count.name, count.type, count.number) == ("count", "int", -5)
    assert label.text.endswith(' "label"')
    found = texts(symbols.locals())
    assert list(found)[:3] == ["last", "first", "list"]
    assert found["last"].startswith("{at = {x = 3, y = 4}, {number = 9,")
    assert found["grid"] == "{{1, 2, 3}, {4, 5, 6}}"
    assert (found["colour"], found["done"], found["ratio"]) == ("GREEN", "true", "0.25")
    assert (found["shadow"], found[f"shadow @{values.program.line('outer')}"]) == ("2", "1")
    in_file = texts(symbols.globals())
    assert set(in_file) == {"counter", "huge", "mine"}
    assert (in_file["counter"], in_file["mine"]) == ("7", "11")
    assert texts(symbols.arguments(hexadecimal=True))["count"] == "0xfffffffb"


def check_expressions(symbols, found, depth):
    """Every value's expression leads to that same value."""
    for value in found:
        if value.available and value.expression:
            again = symbols.evaluate(value.expression)
            assert again.text == value.text, value
            assert again.address in (value.address, None), value
        if depth:
            check_expressions(symbols, symbols.children(value, 0, 5), depth - 1)


def test_expressions_name_their_values(values):
    symbols = values.go("inspect")
    check_expressions(symbols, symbols.locals(), 3)
    following = by_name(symbols.children(symbols.evaluate("list")))["next"]
    assert [each.expression for each in symbols.children(following)][-1] == "list->next->name"


def test_addresses_hold_the_values(values):
    symbols = values.go("inspect")
    element = symbols.evaluate("grid[1][2]")
    assert values.timeline.read_memory(element.address, element.size) == b"\6\0\0\0"
    flags = symbols.evaluate("flags")
    assert [(f.number, f.address - flags.address, f.size) for f in symbols.children(flags)] == [
        (5, 0, 1),
        (-100, 0, 2),
        (70000, 1, 3),
    ]
    middle = symbols.evaluate("flags.middle")
    assert (middle.address, middle.size) == (flags.address, 2)
    assert symbols.evaluate("count + 1").address is None


def test_a_huge_array_is_paged(values):
    symbols = values.go("inspect")
    huge = symbols.evaluate("huge")
    assert (huge.indexed, huge.size) == (1_000_000, 8_000_000)
    assert len(huge.text) < 200
    assert len(symbols.children(huge)) == MAX_CHILDREN
    assert texts(symbols.children(huge, 999_998, 5)) == {"[999998]": "0", "[999999]": "42"}


def test_unreadable_memory_is_said_to_be(values):
    symbols = values.go("inspect")
    (target,) = symbols.children(symbols.evaluate("wild"))
    assert not target.available
    assert "Cannot access memory at address 0x10" in target.text
    with pytest.raises(EvaluationError, match="Cannot access memory"):
        symbols.evaluate("*wild")


def test_the_programs_text_is_escaped(values):
    symbols = values.go("inspect")
    assert symbols.evaluate("first.name").text == r'"\033[2J\n"'
    assert symbols.format("first").isprintable()


def test_queries_follow_the_cursor(values):
    symbols = values.go("inspect")
    before, first = values.timeline.clock, symbols.evaluate("first")
    assert symbols.evaluate("counter").number == 7
    values.run_to(values.sites("inspect"))
    assert symbols.evaluate("counter").number == 9
    with pytest.raises(EvaluationError, match="cursor has moved"):
        symbols.children(first)
    values.timeline.seek(before)
    assert symbols.evaluate("counter").number == 7


def test_evaluate_in_a_frame(values):
    symbols = values.go("inspect")
    caller = symbols.frame(level=1)
    assert symbols.evaluate("argc", caller).number == 1
    assert symbols.evaluate("errno").number == errno.ENOENT
    assert symbols.evaluate("ratio > 1").truth is False
    assert symbols.format("byte", letter="x") == "0xc8"
    assert symbols.format("grid[0][0]@2") == "{1, 2}"
    with pytest.raises(EvaluationError, match='No symbol "argc"'):
        symbols.evaluate("argc")


def test_names_in_scope_and_completions(values):
    symbols = values.go("inspect")
    names = ("list", "counter", "argc", "inspect", "next", "step", "RED", "a b")
    assert [name for name in names if symbols.is_variable(name)] == ["list", "counter"]
    assert symbols.complete("1 + col")[0] == "1 + colour"
    assert symbols.complete("list->n") == ["list->name", "list->next", "list->number"]


def test_registers(values):
    symbols = values.go("inspect")
    actual, shown = values.timeline.registers(), by_name(symbols.registers())
    for name in ("rip", "rsp", "rbp", "r15", "fs_base"):
        assert shown[name].number % 2**64 == actual[name]
    assert symbols.evaluate("$xmm0.v2_int64[0]").number % 2**64 == int.from_bytes(
        actual.ymm(0)[:8], "little"
    )
    caller = by_name(symbols.registers(symbols.frame(level=1)))
    assert caller["rsp"].number == symbols.frame().cfa


def finish(cursor, name):
    (site,) = cursor.code.resolve_function(name)
    cursor.timeline.seek(0)
    cursor.run_to([site])
    frame = cursor.symbols.frame()
    cursor.timeline.forward(step=Step(frame.thread, frame_base=frame.cfa))
    return cursor.symbols.return_value(site.address)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        ("give_short", "-3"),
        ("give_double", "2.5"),
        ("give_long_double", "-1.25"),
        ("give_point", "{x = 3, y = 4}"),
        ("give_mixed", "{real = 0.5, whole = 9}"),
        ("give_large", "{words = {1, 2, 3, 4}}"),
        ("give_nothing", None),
    ],
)
def test_return_values(values, function, text):
    value = finish(values, function)
    assert (value and value.text) == text


def test_a_return_value_that_may_be_in_memory_is_not_guessed(containers):
    assert finish(containers, "make") is None


def test_optimised_out(optimised):
    symbols = optimised.go("after")
    for gone in (by_name(symbols.locals())["gone"], symbols.evaluate("gone + 1")):
        assert (gone.available, gone.text, gone.number) == (False, "<optimized out>", None)
    total = symbols.evaluate("total")
    assert (total.number, total.address) == (36, None)


def test_containers(containers):
    symbols = containers.go("ready")
    found = by_name(symbols.locals())
    assert found["text"].text == '"some text that is too long to be kept inline"'
    assert found["numbers"].indexed == 300_000
    (last,) = symbols.children(found["numbers"], 299_999)
    assert (last.expression, last.number) == ("numbers[299999]", 77)
    assert texts(symbols.children(found["ages"])) == {'["ann"]': "31", '["bob"]': "42"}
    assert texts(symbols.children(found["names"])) == {"[1]": '"one"'}
    assert texts(symbols.children(found["queue"], 1)) == {"[1]": "5", "[2]": "6"}
    assert texts(symbols.children(found["shape"])) == {"<shapes::Shape>": "{id = 1}", "radius": "2"}
    assert (found["alias"].number, found["alias"].address) == (3, found["plain"].address)
    assert symbols.evaluate("numbers.size() + *owned").number == 300_005
    sound = [value for name, value in found.items() if not name.startswith(("bad", "endless"))]
    check_expressions(symbols, sound, 2)


def test_garbage_containers_cost_bounded_work(containers):
    found = by_name(containers.go("ready").locals())
    for name in ("bad_string", "bad_map", "bad_vector", "endless_map"):
        assert not found[name].available, found[name]
        assert found[name].text.startswith("<unreadable")


def test_members_are_in_scope_in_a_method(containers):
    symbols = containers.go("method")
    assert [name for name in ("id", "radius", "scale") if symbols.is_variable(name)] == [
        "id",
        "radius",
    ]
    assert symbols.frame().function == "shapes::Circle::scale"
