"""The traces that come from a run, and their snapshots and values."""

import math
import re
import shutil
import subprocess
import sys

import backslice
import pytest
from backslice import READ, WRITE, ScriptError, UnavailableValue, UnknownFunction, UnknownVariable

from tests.support import compile_program, record


def values(trace, read):
    return [item.value for item in trace.map(read)]


def first(trace):
    return trace.get_after(0).value


def test_arguments_at_each_call(shop):
    calls = shop.breakpoints("add")
    assert values(calls, lambda s: int(s.read_arg("amount"))) == list(range(10))
    assert values(calls, lambda s: s.read_arg(1).string()) == ["even", "odd"] * 5
    assert len(calls.filter(lambda s: s.read_var("amount") % 3 == 0)) == 4
    assert len(calls.filter(lambda s: s.read_var("label") == "odd")) == 5


def test_batches_agree_with_gdb_at_the_same_time(shop):
    for item in shop.breakpoints("add"):
        for expression in ("amount", "total - 50", "label", "label[1]", "&doubled"):
            batched, asked = (
                item.value.read_var(expression),
                shop.get_at(item.time).read_var(expression),
            )
            assert (int(batched), batched.type) == (int(asked), asked.type)


def test_floating_point_variables(shop):
    for name, expression, expected in (
        ("place", "price", 1.875),
        ("half", "x", 0.10000000149011612),
    ):
        item = shop.breakpoints(name).get_after(0)
        batched, asked = (s.read_var(expression) for s in (item.value, shop.get_at(item.time)))
        assert (float(batched), repr(batched)) == (float(asked), repr(asked))
        assert batched == expected


def test_a_body_that_starts_with_a_loop_counts_once_a_call(shop, shop_run):
    assert values(shop.breakpoints("count_down"), lambda s: int(s.read_arg("n"))) == [4, 2]
    assert len(shop.breakpoints(shop_run.program.location("round"))) == 6


def test_lines(shop, shop_run):
    location = shop_run.program.location
    assert values(shop.breakpoints(location("call")), lambda s: s.read_var("i")) == list(range(10))
    assert values(shop.breakpoints(location("square")), lambda s: s.read_var("n")) == [3, 4]
    snapshot = first(shop.breakpoints(location("add")))
    assert (snapshot.function, snapshot.line) == ("add", shop_run.program.line("add"))
    assert re.fullmatch(r"<Snapshot in add at shop.c:\d+, thread 1>", repr(snapshot))


def test_function_ends(shop):
    def results(name):
        return values(shop.breakpoints(name, index=-1), lambda s: s.read_retval().to_python())

    assert results("add") == [2 * n - 5 for n in range(10)]
    assert results("factorial") == [1, 2, 6, 24, 120]
    assert results("is_odd") == [True, False]
    assert results("half") == [pytest.approx(0.05), 1.5]
    assert results("around") == [{"low": 6, "high": 8}]
    assert values(shop.breakpoints("place", -1), lambda s: s.read_retval()["id"]) == [1, 2, 3]
    assert values(shop.breakpoints("factorial", -1), lambda s: s.read_arg("n")) == [1, 2, 3, 4, 5]
    ended = first(shop.breakpoints("count_down", index=-1))
    assert (ended.read_retval(), ended.read_arg("n"), ended.read_var("n")) == (None, 4, 0)


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_locals_at_a_return_when_the_frame_base_is_a_register():
    with backslice.open(record(compile_program("script/shop.c", compiler="clang")).folder) as run:
        ends = run.breakpoints("add", index=-1)
        assert values(ends, lambda s: s.read_var("doubled")) == list(range(0, 20, 2))


def test_tail_calls_and_longjmp():
    with backslice.open(record(compile_program("script/tails.c", flags=["-O2"])).folder) as run:
        ends = values(run.breakpoints("outer", -1), lambda s: (s.read_arg(0), s.read_retval()))
        assert ends == [(0, 10), (2, 30), (3, 40)]
        depths = values(run.breakpoints("inner"), lambda s: len(s.read_retaddrs()))
        assert set(depths) == {len(first(run.breakpoints("done")).read_retaddrs())}


def test_library_functions(shop):
    ends = shop.breakpoints("malloc", index=-1).filter(lambda s: s.read_arg(0) == 4321)
    block = first(ends).read_retval()
    assert shop.breakpoints("free").get_after(first(ends).time).value.read_arg(0) == block != 0


def test_fields_elements_and_pointers(shop, shop_run):
    placed = shop.breakpoints(shop_run.program.location("placed"))
    assert values(placed, lambda s: s.read_var("order")["counts"][2]) == [3, 4, 5]
    assert values(placed, lambda s: float(s.read_var("order")["price"])) == [1.875, 3.75, 5.625]
    order = placed.get_before(math.inf).value.read_var("order")
    assert order.deref().addrof() == order
    assert order["next"]["next"]["id"] == 1
    assert (order["size"], order["name"], order["urgent"]) == ("LARGE", "tea", 1)
    assert (len(order["counts"]), list(order["counts"])) == (3, [3, 4, 5])
    assert bytes(order["name"]) == b"tea\0\0\0\0\0"
    assert order.deref().to_python()["counts"] == [3, 4, 5]
    assert (repr(order["id"]), f"{order['id']:03d}", str(order["size"])) == (
        "(int) 3",
        "003",
        "LARGE",
    )
    assert {order["id"]: "found"}[3] == "found"
    null = order["next"]["next"]["next"]
    assert not null and not null["id"].is_available
    with pytest.raises(UnavailableValue, match="Cannot access memory"):
        int(null["id"])
    with pytest.raises(IndexError):
        order["counts"][3]
    with pytest.raises(TypeError, match="no number"):
        int(order.deref())


@pytest.mark.full
def test_cpp_references_and_containers():
    with backslice.open(record(compile_program("script/things.cpp")).folder) as run:
        call = first(run.breakpoints("inspect"))
        shelf = call.read_arg("shelf")
        assert call.read_arg("count") == -3
        assert shelf["label"] == "a label too long to be kept inline"
        assert (shelf["sizes"][1], shelf["sizes"].to_python()) == (5, [3, 5, 8])
        assert shelf["stock"]["nails"] == 40


def test_watchpoints(shop, shop_run):
    writes = shop.watchpoints("total", WRITE)
    sums = [sum(range(n + 1)) for n in range(10)]
    assert values(writes, lambda s: s.read_var("total")) == sums
    assert values(writes, lambda s: s.before.read_var("total")) == [0, *sums[:-1]]
    assert set(values(writes, lambda s: s.line)) == {shop_run.program.line("add")}
    assert len(shop.watchpoints("total", READ)) == 11
    assert len(shop.watchpoints("total", READ | WRITE)) == 21
    assert len(shop.watchpoints("rate", READ)) == 3
    by_kernel = first(shop.watchpoints("line[2]"))
    assert by_kernel.read_var("line") == "sugar\n"
    assert by_kernel.stack()[-1].line == shop_run.program.line("read")
    local = first(shop.breakpoints("add")).read_var("doubled")
    assert (
        shop.watchpoints(local).get_after(first(shop.breakpoints("add")).time - 1).value.function
        == "add"
    )


def test_system_calls(shop):
    read = shop.syscalls("read").get_before(math.inf).value
    assert (read.read_arg(0), read.read_arg(2), read.read_retval()) == (0, 15, 6)
    assert read.read_memory(read.pc, 2) == b"\x0f\x05"
    write = first(shop.syscalls("write"))
    assert write.read_memory(write.read_arg(1), int(write.read_arg(2))) == b"45 155\n"
    assert shop.syscalls().get_before(math.inf).value.syscall == "exit_group"


def test_calls_and_returns(shop, shop_run):
    main = first(shop.breakpoints("main")).time, first(shop.breakpoints("main", -1)).time
    calls, returns = shop.all_calls().slice(*main), shop.all_returns().slice(*main)
    assert len(calls) == len(returns) == len(calls.merge(None, returns)) / 2
    recursion = calls.filter(lambda s: s.function == "factorial")
    assert values(recursion, lambda s: s.read_arg("n")) == [5, 4, 3, 2, 1]
    assert first(calls).before.line == shop_run.program.line("call")
    assert first(returns).read_retval() == -5


def test_return_addresses_agree_with_unwinding(shop, capsys):
    deepest = shop.breakpoints("factorial").get_before(math.inf).value
    callers = [frame.pc for frame in deepest.stack()[1:]]
    slots = deepest.read_retaddrs()
    assert slots[::-1][:5] == callers
    assert all(deepest.read_memory(s.addrof(), 8) == int(s).to_bytes(8, "little") for s in slots)
    assert deepest.read_var("n", frame=2) == 3
    deepest.backtrace()
    assert re.fullmatch(
        r"(#\d  factorial at shop.c:\d+\n){5}#5  main at .*\n", capsys.readouterr().out
    )


def test_unknown_names_come_with_a_suggestion(shop):
    call = first(shop.breakpoints("add"))
    for kind, ask, suggestion in (
        (UnknownFunction, lambda: shop.breakpoints("factorail"), "factorial"),
        (UnknownFunction, lambda: shop.syscalls("wirte"), "write"),
        (UnknownVariable, lambda: call.read_var("amuont"), "amount"),
        (UnknownVariable, lambda: call.read_var("orders")["prize"], "price"),
        (UnknownVariable, lambda: shop.watchpoints("totl"), "total"),
    ):
        with pytest.raises(kind, match=f"Did you mean `{suggestion}`") as raised:
            ask()
        assert raised.value.suggestion == suggestion


def test_other_mistakes_are_named(shop):
    call = first(shop.breakpoints("add"))
    for ask, message in (
        (lambda: shop.get_at(10**15), "There is no time"),
        (lambda: shop.get_at(call.time, thread=9), "no thread 9"),
        (lambda: shop.breakpoints("add", index=3), "`index` is 0"),
        (lambda: shop.watchpoints("orders[0]"), "depends on the moment"),
        (lambda: shop.watchpoints("orders->id"), "depends on the moment"),
        (lambda: shop.watchpoints(4096), "size="),
        (lambda: shop.watchpoints(call.read_var("amount + 1")), "not in memory"),
        (lambda: call.read_var("amount = 3"), "cannot assign"),
        (lambda: call.read_arg(2), "it has: amount, label"),
        (lambda: call.read_retval(), "Nothing is being returned"),
    ):
        with pytest.raises(ScriptError, match=message):
            ask()


def test_a_closed_execution_says_so(shop_run):
    with backslice.open(shop_run.folder) as run:
        calls = run.breakpoints("add")
        assert run.cont() == run.get_time()
    with pytest.raises(ScriptError, match="closed"):
        len(calls)


def test_importing_the_package_loads_no_engine():
    check = "import sys, backslice; print([m for m in sys.modules if m.startswith('backslice.')])"
    assert subprocess.check_output([sys.executable, "-c", check]) == b"[]\n"
    assert all(getattr(backslice, name) for name in backslice.__all__)
