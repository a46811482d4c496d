"""Every combinator against an eager list model, under random orders of queries."""

import math
from itertools import accumulate
from unittest.mock import patch

import pytest
from backslice import Lazy, ScriptError, Trace
from hypothesis import given, settings
from hypothesis import strategies as st

# Small times collide and touch. Large ones make a merge widen its search, and deepen a tree scan.
times = st.integers(0, 24) | st.integers(0, 3).map(lambda n: 100_000 * 7**n)
bounds = times | st.sampled_from([-1, 2.5, math.inf])
leaves = st.dictionaries(times, st.sampled_from("abcd"), max_size=8).map(lambda d: ("of", d))
UNARY = ("filter", "map", "scan", "rev_scan", "tscan", "rev_tscan")
BINARY = ("merge", "trailing_merge", "rev_trailing_merge")
recipes = st.recursive(
    leaves,
    lambda inner: (
        st.tuples(st.sampled_from(UNARY), inner)
        | st.tuples(st.sampled_from(BINARY), inner, inner)
        | st.tuples(st.just("slice"), inner, bounds, bounds)
    ),
    max_leaves=5,
)
queries = st.tuples(
    st.integers(0, 30), st.sampled_from(["at", "before", "after", "len", "all", "back"]), bounds
)


def keep(value):
    return sum(map(ord, value)) % 3 != 0


def pair(left, right):
    """It neither commutes nor associates, so any slip of order shows."""
    return f"({left} {right})"[-60:]


def join(left, right):
    return ((left or "") + (right or ""))[-200:]


def build(recipe, made):
    """The trace and its model, a sorted list of pairs. `made` gets every part."""
    kind, *arguments = recipe
    if kind == "of":
        made.append((Trace.of(arguments[0].items()), sorted(arguments[0].items())))
        return made[-1]
    trace, model = build(arguments[0], made)
    other, others = build(arguments[1], made) if kind in BINARY else (None, [])
    ts, vs = [t for t, _ in model], [v for _, v in model]
    method = getattr(trace, kind)
    match kind:
        case "filter":
            result = method(keep), [(t, v) for t, v in model if keep(v)]
        case "map":
            result = method(str.swapcase), zip(ts, map(str.swapcase, vs), strict=True)
        case "slice":
            start, end = arguments[1:]
            result = method(start, end), [(t, v) for t, v in model if start <= t < end]
        case "merge":
            both = {t: pair(v, w) for t, v in model for u, w in others if t == u}
            result = method(pair, other), sorted((dict(model) | dict(others) | both).items())
        case "trailing_merge" | "rev_trailing_merge":
            sign = 1 if kind == "trailing_merge" else -1
            result = (
                method(lambda v, lazy: pair(v, lazy.force()), other),
                [
                    (t, pair(v, next((w for u, w in others[::-sign] if sign * (t - u) > 0), None)))
                    for t, v in model
                ],
            )
        case "scan" | "rev_scan":
            sign = 1 if kind == "scan" else -1
            folded = list(accumulate(vs[::sign], pair, initial="0"))[1:][::sign]
            result = method(lambda acc, v: pair(acc.force(), v), "0"), zip(ts, folded, strict=True)
        case "tscan" | "rev_tscan":
            parts = [vs[: n + 1] if kind == "tscan" else vs[n:] for n in range(len(vs))]
            result = (
                method(lambda left, right: join(left.force(), right.force())),
                zip(ts, ("".join(part)[-200:] for part in parts), strict=True),
            )
    made.append((result[0], list(result[1])))
    return made[-1]


@settings(max_examples=200, deadline=None)
@given(recipes, st.lists(queries, max_size=12), st.sampled_from([1, 2, 256]))
def test_combinators_agree_with_lists(recipe, asked, leaf_size):
    """Small leaves give these short traces the many stretches that a long one has."""
    with patch("backslice.script.intervals._LEAF_SIZE", leaf_size):
        check_queries(recipe, asked)


def check_queries(recipe, asked):
    made = []
    build(recipe, made)
    for which, query, time in [*asked, (0, "back", 0), (0, "all", 0)]:
        trace, model = made[-1 - which % len(made)]
        match query:
            case "at":
                assert trace.get_at(time) == next((i for i in model if i[0] == time), None)
            case "after":
                assert trace.get_after(time) == next((i for i in model if i[0] > time), None)
            case "before":
                assert trace.get_before(time) == next((i for i in model[::-1] if i[0] < time), None)
            case "len":
                assert (len(trace), bool(trace)) == (len(model), bool(model))
            case "all":
                assert list(trace) == model
            case "back":
                assert list(reversed(trace)) == model[::-1]


def numbers(count):
    return Trace.of((3 * n, n) for n in range(count))


def spied(trace, seen):
    return trace.map(lambda value: seen.append(value) or value)


def test_each_value_is_computed_once_and_only_when_needed():
    seen = []
    runs = spied(numbers(1000), seen).scan(lambda acc, n: acc.force() + 1 if n % 10 else 0, 0)
    assert (len(runs), seen) == (1000, [])
    assert runs.get_at(3 * 503).value == 3
    assert sorted(seen) == [500, 501, 502, 503]
    assert [item.value for item in runs] == [n % 10 for n in range(1000)]
    assert sorted(seen) == list(range(1000))


def test_a_filter_tests_each_item_once_even_after_an_error():
    seen, broken = [], {40}

    def is_round(n):
        if n in broken:
            raise KeyError(n)
        seen.append(n)
        return n % 100 == 99

    chosen = numbers(1000).filter(is_round)
    with pytest.raises(KeyError):
        chosen.get_after(-1)
    broken.clear()
    assert chosen.get_after(-1).value == 99
    assert seen == list(range(100))


def test_a_trailing_item_is_not_looked_for_unless_it_is_forced():
    seen = []
    other = spied(numbers(100), seen).filter(lambda n: True)
    assert len(list(numbers(100).trailing_merge(lambda n, lazy: lazy.is_forced(), other))) == 100
    assert seen == []


def test_a_tree_scan_shares_its_work_between_queries():
    calls = []

    def add(left, right):
        calls.append(1)
        return (left.force() or 0) + right.force()

    sums = numbers(4096).tscan(add)
    assert sums.get_before(math.inf).value == sum(range(4096))
    calls.clear()
    assert sums.get_at(3 * 2000).value == sum(range(2001))
    assert len(calls) < 30


@pytest.mark.parametrize("count", [5_000, pytest.param(1_000_000, marks=pytest.mark.full)])
def test_a_long_scan_does_not_overflow_the_stack(count):
    def add(total, n):
        return total.force() + n

    trace = numbers(count)
    assert trace.scan(add, 0).get_before(math.inf).value == sum(range(count))
    assert trace.slice(0, 15_000).rev_scan(add, 0).get_at(0).value == sum(range(5_000))


def test_an_error_deep_in_a_scan_reaches_the_handlers_above_it():
    broken = {7}

    def add(total, n):
        if n in broken:
            raise KeyError(n)
        try:
            return total.force() + 1
        except KeyError:
            if n == 500:
                return 0
            raise

    counts = numbers(1000).scan(add, 0)
    assert counts.get_before(math.inf).value == 499
    with pytest.raises(KeyError):
        counts.get_at(3 * 400)
    broken.clear()
    assert counts.get_at(3 * 400).value == 401


def test_mistakes_are_named():
    trace = numbers(3)
    with pytest.raises(ScriptError, match="Both traces have an item at time 0"):
        trace.merge(None, trace).get_at(0)
    with pytest.raises(TypeError, match=r"use its `\.time`"):
        trace.get_after(trace.get_at(0))
    with pytest.raises(TypeError, match="A trace is needed"):
        trace.merge(None, [])
    with pytest.raises(ScriptError, match="given twice"):
        Trace.of([(1, "a"), (1, "b")])
    endless = Lazy(lambda: endless.force())
    with pytest.raises(ScriptError, match="its own result"):
        endless.force()


def test_traces_nest_up_to_a_limit():
    trace = numbers(200)
    for n in range(150):
        trace = trace.filter(lambda _: True) if n % 2 else trace.map(lambda value: value + 1)
    assert trace.get_before(math.inf).value == 199 + 75
    with pytest.raises(ScriptError, match="at most 150"):
        trace.map(str)
