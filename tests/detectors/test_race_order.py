"""Random schedules, against happens-before as a graph whose paths networkx finds."""

import random
from itertools import combinations
from typing import NamedTuple

import networkx
from backslice.analyses.detectors.detection import Detection
from backslice.rules import load_rules

from tests.detectors.checking import build
from tests.support import record

THREADS, FIRST_THREAD = 4, 2
SCENES, SCENE_BYTES = 60, 256


class Step(NamedTuple):
    thread: int
    action: str
    object: int
    size: int = 0


def scene(chance, number):
    """A few accesses of any width and alignment, most of them under some lock."""
    steps = []
    for _ in range(4):
        thread, action = chance.randrange(THREADS), chance.choice("rrw")
        size = chance.choice([1, 2, 4, 8, 8, 24, 130])
        access = Step(thread, action, number * SCENE_BYTES + chance.randrange(54, 70), size)
        before, after = chance.choice(["lu", "lu", "RU", "WU", " p", "  "])
        if before == " " and sum({"p": 1, "t": -1}.get(each.action, 0) for each in steps):
            before = "t"
        steps += [Step(thread, before, number), access, Step(thread, after, number)]
    return [step for step in steps if step.action != " "]


def races_in(steps):
    """Each as (later thread, earlier thread, their actions, the byte). A read follows its write."""
    graph, writers, held, found = networkx.DiGraph(), {}, {}, []
    kinds = []
    for step in steps:
        kinds.append(held[step.thread] + "U" if step.action == "U" else step.action)
        held[step.thread] = step.action if step.action in "RW" else held.get(step.thread)
    edges = {("u", "l"), ("WU", "R"), ("WU", "W"), ("RU", "W"), ("p", "t")}
    graph.add_nodes_from(range(len(steps)))
    for (i, first), (j, second) in combinations(enumerate(steps), 2):
        if first.thread == second.thread or (
            first.object == second.object and (kinds[i], kinds[j]) in edges
        ):
            graph.add_edge(i, j)
    for j, later in enumerate(steps):
        own = range(later.object, later.object + later.size)
        unordered = set(range(j)) - networkx.ancestors(graph, j) if own else ()
        found += [
            (later.thread, earlier.thread, later.action + earlier.action, byte)
            for earlier in (steps[i] for i in unordered)
            for byte in own
            if 0 <= byte - earlier.object < earlier.size and "w" in later.action + earlier.action
        ]
        if later.action == "w":
            writers |= dict.fromkeys(own, j)
        else:
            graph.add_edges_from((writers[byte], j) for byte in own if byte in writers)
    return found


def test_every_hit_is_a_race_and_every_racy_scene_has_a_hit():
    chance = random.Random(0)
    steps = [step for number in range(SCENES) for step in scene(chance, number)]
    stdin = "\n".join(" ".join(map(str, step)) for step in steps).encode()
    rules = load_rules().select(["data-race"])
    recorded = record(build("schedule.c", "-O2"), stdin=stdin)
    with recorded.open() as recording, Detection(recording, rules) as detection:
        detection.advance()
    ours = {
        (
            *(each.thread - FIRST_THREAD for each in hit.race),
            "".join(each.kind[0] for each in hit.race),
            hit.pointer - hit.block.start,
        )
        for group in detection.groups
        for hit in group.hits
    }
    expected = set(races_in(steps))
    assert ours <= expected
    racy = {byte // SCENE_BYTES for *_, byte in expected}
    assert {byte // SCENE_BYTES for *_, byte in ours} == racy
    assert SCENES / 4 < len(racy) < SCENES * 3 / 4
