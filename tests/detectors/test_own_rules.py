"""A user's rule files, the shipped examples, and which trackers each needs."""

import pytest
from backslice.analyses.detectors.detection import Detection
from backslice.analyses.detectors.trackers import Tracker, trackers_for
from backslice.rules import load_rules
from backslice.rules.sets import BUILTIN

from tests.detectors.checking import build, marked, reports_of
from tests.support import record
from tests.support.cache import ROOT

EXAMPLES = sorted((ROOT / "examples" / "rules").glob("*.rules"))
BLOCKS = Tracker.HEAP | Tracker.PROVENANCE


@pytest.fixture
def rule_file(tmp_path):
    def write(text):
        (tmp_path / "own.rules").write_text(text)
        return tmp_path / "own.rules"

    return write


@pytest.mark.parametrize("level", ["-O2", pytest.param("-O0", marks=pytest.mark.full)])
def test_the_examples_and_their_custom_allocator(level):
    program = build("own_rules.c", level)
    assert reports_of(record(program), *EXAMPLES) == []
    assert marked(program, reports_of(record(program, "bad"), *EXAMPLES)) == {
        ("leaked", "leak-in-function"),
        ("marked", "collector"),
        ("unmarked", "collector"),
        ("past_cell", "heap-overflow"),
        ("freed_cell", "dangling-pointer"),
    }


def test_rules_on_calls_returns_and_ordinary_accesses(rule_file):
    file = rule_file(
        """
        [negative] detect <call scale(factor, unit)>: Int(factor) < 0 && Size(unit) == 40
            : VPC(factor) say "{Int(factor)} of {Size(unit):bytes}"
        [result] detect <ret scale(factor) v>: Int(v) == Int(factor) * 1 say "{Int(v)}"
        [third] detect <deref_w r>: Live(r) && Size(r) == 40 && Idx(r) % 40 != 3
        [absent] detect <call nowhere>: true
        """
    )
    program = build("own_rules.c", "-O2")
    recorded = record(program, "bad")
    names = ["negative", "result", "third", "absent"]
    third, negative, result = reports_of(recorded, file, only=names)
    assert (third.place.line, third.count) == (program.line("fill"), 1500 - 38)
    assert (negative.place.line, negative.message) == (program.line("scale"), "-3 of 40 bytes")
    assert (result.place.function, result.message) == ("scale", "-3")

    rules = load_rules([file]).select(names)
    with recorded.open() as recording, Detection(recording, rules) as detection:
        detection.advance()
    assert "no function `nowhere`" in detection.warnings[0]
    hits = detection.groups[0].hits
    assert len(hits) == 1001
    assert hits[-1].pointer - hits[-1].block.start == 1499 % 40


def test_the_builtin_file_under_other_names_finds_the_same(rule_file):
    file = rule_file((BUILTIN / "memory.rules").read_text().replace("\n[", "\n[my-"))
    program = build("memory.c", "-O2")
    found = marked(program, reports_of(record(program, "all", "bad"), file))
    own = {(mark, rule.removeprefix("my-")) for mark, rule in found if rule.startswith("my-")}
    assert len(own) * 2 == len(found) > 40
    assert own < found


def test_records_of_freed_blocks_are_reused():
    with (
        record(build("memory.c", "-O2"), "all").open() as recording,
        Detection(recording, load_rules().select(["dangling-pointer"])) as detection,
    ):
        detection.advance()
    assert 0 < detection.block_records < 50_000  # the program allocates over 70,000


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<call f x>: x == 0", Tracker(0)),
        ("<deref r>: r == NULL", Tracker(0)),
        ("<deref_w r>: ReturnSlot(r)", Tracker.RETURN_SLOTS),
        ("<use v>: !Defined(v)", Tracker.HEAP | Tracker.DEFINEDNESS),
        ("<exit>: exists b in Heap suchthat true", Tracker.HEAP),
        ("<deref r>: Allocated(r) && !Freed(r, _) && (r < Begin(r) || r >= End(r))", BLOCKS),
        ("<deref r>: Allocated(r) && r + Width(r) >= End(r)", BLOCKS | Tracker.EVERY_BLOCK_ACCESS),
        ("<deref r>: !Allocated(r) && r % 2 == 1", BLOCKS | Tracker.EVERY_OTHER_ACCESS),
    ],
)
def test_only_the_needed_trackers_are_on(text, expected, rule_file):
    rules = load_rules([rule_file(f"[own] detect {text}")]).select(["own"])
    assert trackers_for(rules.clauses) == expected


def test_no_default_rule_looks_at_ordinary_accesses():
    every = Tracker.EVERY_BLOCK_ACCESS | Tracker.EVERY_OTHER_ACCESS
    assert not trackers_for(load_rules().select().clauses) & every
