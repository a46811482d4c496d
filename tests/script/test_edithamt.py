"""The EditHAMT against a plain multimap."""

import math
from dataclasses import dataclass

import pytest
from backslice import Lazy, Trace, edithamt
from hypothesis import given, settings
from hypothesis import strategies as st


@dataclass(frozen=True)
class Clashing:
    name: str

    def __hash__(self):
        return 7


KEYS = [*range(40), "x", Clashing("a"), Clashing("b")]
keys = st.sampled_from(KEYS) | st.sampled_from(KEYS[-3:])
edits = st.tuples(st.sampled_from(["add", "remove", "removeone"]), keys) | st.tuples(
    st.sampled_from(["addkeyvalue", "addkeyvalue", "removekeyvalue"]), keys, st.integers(0, 2)
)
earlier = st.integers(0, 3)
steps = st.tuples(edits | st.tuples(st.just("concat"), earlier), earlier, st.booleans())


def bindings(history, key):
    values = []
    for action, _, *value in (edit for edit in history if edit[1] == key):
        if action in ("add", "addkeyvalue"):
            values.insert(0, value[0] if value else key)
        elif action == "removekeyvalue":
            if value[0] in values:
                values.remove(value[0])
        else:
            del values[: 1 if action == "removeone" else None]
    return values


@settings(max_examples=150, deadline=None)
@given(
    st.lists(steps, min_size=8, max_size=30),
    st.lists(st.tuples(st.integers(0, 30), keys), max_size=15),
)
def test_every_version_agrees_with_a_multimap(program, lookups):
    versions = [(edithamt.empty(), [])]
    for (action, *arguments), back, lazily in program:
        base, history = versions[-1 - back % len(versions)]
        source = Lazy(lambda base=base: base) if lazily else base
        if action == "concat":
            other, more = versions[-1 - arguments[0] % len(versions)]
            if len(history + more) < 200:
                made = edithamt.concat(source, Lazy(lambda other=other: other))
                versions.append((made, history + more))
        else:
            made = getattr(edithamt, action)(source, *arguments)
            versions.append((made, [*history, (action, *arguments)]))
    for back, key in [*lookups, *((0, key) for key in KEYS)]:
        made, history = versions[-1 - back % len(versions)]
        expected = bindings(history, key)
        assert made.contains(key) == bool(expected)
        assert made.find(key) == next(iter(expected), None)
        assert list(made.find_multi(key)) == expected


@pytest.mark.parametrize("scan", ["scan", "tscan"])
def test_a_lookup_goes_back_only_to_the_edit_that_answers_it(scan):
    seen = []

    def bind(n):
        seen.append(n)
        return edithamt.addkeyvalue(None, n % 50, n)

    singles = Trace.of((n, n) for n in range(5000)).map(bind)
    latest = getattr(singles, scan)(edithamt.concat).get_before(math.inf).value
    assert latest.find(40) == 4990
    assert min(seen) == 4990
    assert list(latest.find_multi(3)) == list(range(4953, 0, -50))


@pytest.mark.full
def test_long_histories_do_not_overflow_the_stack():
    left = right = None
    for n in range(20_000):
        left = edithamt.add(left, n)
        right = edithamt.concat(edithamt.add(None, n), right)
    for made in (left, right):
        assert (made.find(0), made.find(19_999), made.contains(-5)) == (0, 19_999, False)


def test_something_else_than_a_map_is_refused():
    with pytest.raises(TypeError, match="An edithamt"):
        edithamt.add({}, 1)
