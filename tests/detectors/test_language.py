"""Rule files as people write them: right, wrong, and mangled."""

import codecs
import re

import pytest
from backslice.rules import RuleError, find_errors, load_rules
from backslice.rules.model import Subject
from backslice.rules.sets import BUILTIN
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cache import ROOT

DOUBLE_FREE = """define Allocated(r) =
    exists event(_, malloc, _, bid) in Trace suchthat (bid == Bid(r))
define Freed(r, r1) = exists event(_, free, r1, bid) in Trace suchthat (bid == Bid(r))
[double_free] detect <Trace; free r>: Allocated(r) && Freed(r, r1) :VPC(r), VPC(r1)
"""


def load(tmp_path, data):
    (tmp_path / "own.rules").write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_rules([tmp_path / "own.rules"])


def test_the_form_of_the_thesis_compiles_to_the_builtin_rule(tmp_path):
    rules = load(tmp_path, DOUBLE_FREE).rules
    ((own,), (builtin,)) = rules["double_free"].clauses, rules["double-free"].clauses
    assert own.condition == builtin.condition
    assert [each.subject for each in own.locators] == [Subject.VALUE, Subject.FREED_POINTER]


@pytest.mark.parametrize(
    "saved",
    [
        DOUBLE_FREE.replace("\n", "\r\n").encode(),
        DOUBLE_FREE.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + f"version 1\n{DOUBLE_FREE}".encode(),
        DOUBLE_FREE.encode("utf-16"),
        DOUBLE_FREE.replace(" ", "\t").rstrip().encode(),
        DOUBLE_FREE.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        f'/* a\n b */ // é\n{DOUBLE_FREE} # " ['.encode("latin-1"),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    assert load(tmp_path, saved) == load(tmp_path, DOUBLE_FREE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[x] detect <free r>: §Alocated(r)", "Did you mean `Allocated`?"),
        ("[x] §detcet <free r>: true", "Did you mean `detect`?"),
        ("[x] detect <§derf r>: true", "Did you mean `deref`?"),
        ("[x] detect <§Trace free r>: true", "Put a `;` after it."),
        ("[x] detect <§exit r>: true", "Write this point as `exit`"),
        ("[x] detect <free r>:\r\n\tr §= NULL", "Did you mean `==`?"),
        ("[x] detect <free pointer>: Allocated(§pointr)", "Did you mean `pointer`?"),
        ("[x] detect <free r>: §Freed(r)", "takes 2 arguments"),
        ("[x] detect <free r>: !Freed(r, q) : VPC(§q)", "`q` has no value here"),
        ("[x] detect <free r>: Size(§3) == 1", "needs a pointer or a block"),
        ("[x] detect <free r>: true : VPC(§r + 1)", "has no chain"),
        ("[x] detect <free r>: §Width(r) == 1", "applies only to the variable of `deref`"),
        ("[x] detect <free r>: (r == 1§", "The text ends too soon"),
        ("[x] detect <free r>: r == §99999999999999999999", "does not fit in 64 bits"),
        ('[x] detect <free r>: true say "is {§Sise(r)}"', "Did you mean `Size`?"),
        ('[x] detect <free r>: true say §"open', "is not closed"),
        ("\n§/* open", "never closed"),
        ("define A(x) = §A(x)", "It cannot use itself."),
        ("# new\n§version 2\nwhatever @ comes", "upgrade Backslice"),
        ("allocator get(§sise)", "Did you mean `size`?"),
        ("allocator §get(_)", "Say how large the block is"),
        ('suppress [x] in §funktion "f"', "Did you mean `function`?"),
        ("[x] detect <deref r>: §exists b in Heap suchthat true", "at every `deref`"),
        ("[x] detect <free r>: §Reachable(r)", "searches all of memory"),
        (
            "[x] detect <exit>: exists a in Heap suchthat §exists b in Heap suchthat a != b",
            "every block for every block",
        ),
        (
            "[x] detect <free r>: exists event(_, §malloc, n, _) in Trace suchthat n > 4",
            "every `malloc` that there ever was",
        ),
        (
            "[x] detect <deref r>: exists event(_, §write, r, v) in Trace suchthat v == 0",
            "keep and search every `write`",
        ),
    ],
)
def test_a_wrong_rule_gets_its_position_and_a_suggestion(text, message, tmp_path):
    before = text[: text.index("§")].split("\n")
    with pytest.raises(RuleError) as raised:
        load(tmp_path, text.replace("§", ""))
    assert message in str(raised.value)
    assert f"own.rules:{len(before)}:{len(before[-1]) + 1}: " in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[x] detect <exit>: " + "!" * 5000 + "true", "nested more than 100 deep"),
        ("[x] detect <exit>: " + "1 + " * 5000 + "1", "nested more than 100 deep"),
        ("define D(x) = x + x [x] detect <exit>: " + "D(" * 40 + "1" + ")" * 40, "2000 operations"),
        (
            "define D0() = 1\n"
            + "".join(f"define D{n + 1}() = D{n}() + D{n}()\n" for n in range(200))
            + "[x] detect <exit>: D200()",
            "2000 operations",
        ),
        ("version 1\n" * 1001, "at most 1000 items"),
        (" " * 300_000, "at most 262144 characters"),
    ],
    ids=range(6),
)
def test_limits(text, message):
    assert message in find_errors(text, "own.rules")[0].message


def test_a_suppression_of_no_known_rule_gets_a_warning(tmp_path):
    file = tmp_path / "known.rules"
    file.write_text('suppress [*-leak] in file "a.c"\nsuppress [heap-overflw] in file "a.c"')
    (warning,) = load_rules([file]).select().warnings
    assert warning.startswith(f"{file}:2:10: ")
    assert warning.endswith("Did you mean `heap-overflow`?")


def test_the_manuals_rules_compile():
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("rules.md", "detectors.md"))
    samples = re.findall(r"(?s)```rules\n(.*?)```", pages)
    assert samples
    assert [error for sample in samples for error in find_errors(sample, "manual")] == []


_SEEDS = [BUILTIN / "memory.rules", *sorted((ROOT / "examples" / "rules").glob("*.rules"))]
_ITEMS = [
    re.findall(r'"[^"\n]*"|\[[\w-]+\]|\w+|[&|=!<>]{2}|\S', re.sub("#.*", "", item))
    for seed in _SEEDS
    for item in seed.read_text().split("\n\n")
]
_WORDS = sorted({word for item in _ITEMS for word in item})
_NAMES = [word for word in _WORDS if word.isidentifier()]


def _fuzz(data):
    words = list(data.draw(st.sampled_from(_ITEMS)))
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(words)))
        word = st.sampled_from(_NAMES) | st.sampled_from(_WORDS) | st.text(max_size=3)
        words[at : at + data.draw(st.integers(0, 2))] = [data.draw(word)]
    text = " ".join(words)
    for error in find_errors(text, "fuzzed"):
        assert error.position.file == "fuzzed"
        assert 1 <= error.position.line <= len(re.split(r"\r\n?|\n", text))
        assert error.position.column >= 1


@settings(max_examples=150, deadline=None)
@given(st.data())
def test_mangled_rules_give_only_located_errors(data):
    _fuzz(data)


@pytest.mark.full
@settings(max_examples=2000, deadline=None)
@given(st.data())
def test_many_mangled_rules(data):
    _fuzz(data)
