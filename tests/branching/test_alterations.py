"""Each kind of alteration, in kept branches, nested ones, scratch ones and the live program."""

import itertools
import shutil
import struct

import pytest
from backslice.errors import BacksliceError, Cancelled, UnreadableMemory
from backslice.format.recording import Recording
from backslice.record.recorder import Launch, Recorder
from backslice.replay.sandbox import (
    Divert,
    Ending,
    Invert,
    Jump,
    Lift,
    Limits,
    Redirect,
    Scratch,
    SetMemory,
    SetRegisters,
    Trials,
    alter_live,
    alterations_in,
    at_live_end,
    create_branch,
    outcome_of,
)
from backslice.replay.timeline.probes import CodeProbe, Reason
from backslice.replay.timeline.timeline import Timeline
from backslice.replay.timeline.verify import verify

from tests.branching.checks import address_of, checked_branch, clocks_of, essence, opened
from tests.support import compile_program, record

ORIGINAL = b"010001done\n"


def swap_both(timeline, **options):
    first, second, true, false = (
        address_of(timeline, name)
        for name in ("first_test", "second_test", "both_true", "both_false")
    )
    edges = Divert(first, false, true), Divert(second, false, true), Divert(second, true, false)
    return Redirect(edges, **options)


def skip_printing(timeline, **options):
    ends = (address_of(timeline, name) for name in ("before_printing", "after_printing"))
    return Redirect((Jump(*ends),), **options)


def set_rounds(timeline, rounds):
    return SetMemory(address_of(timeline, "rounds"), struct.pack("<i", rounds))


def test_inverts_every_condition_code_and_keeps_the_flags(tmp_path):
    run = record(compile_program("branching/conditions.c"))
    codes = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"]
    with opened(run) as timeline:
        names = [f"at_{kind}_{code}" for code in codes for kind in ("jump", "move", "set")]
        redirects = [Redirect((Invert(address_of(timeline, name)),), None) for name in names]
        start = clocks_of(timeline, "main")[0]
        with checked_branch(timeline, start, redirects, tmp_path / "b") as branch:
            assert branch.outcome.fired == (32,) * len(names)
            inverted = [int(line) for line in branch.outcome.stdout.split()]
    assert inverted == [int(line) ^ 1 for line in run.stdout.split()]


@pytest.mark.parametrize(
    ("make", "options", "output", "fired"),
    [
        (swap_both, {"count": None}, b"101110", 6),
        (swap_both, {}, b"110001", 1),
        (swap_both, {"skip": 3, "count": 2}, b"010111", 2),
        (swap_both, {"skip": 9}, b"010001", 0),
        (swap_both, {"thread": 2}, b"010001", 0),
        (skip_printing, {"count": None}, b"", 6),
        (skip_printing, {"skip": 1}, b"00001", 1),
    ],
)
def test_redirects_chosen_instances(counting, tmp_path, make, options, output, fired):
    start, redirect = clocks_of(counting, "main")[0], make(counting, **options)
    with checked_branch(counting, start, [redirect], tmp_path / "b") as branch:
        assert (branch.outcome.stdout, branch.outcome.fired) == (output + b"done\n", (fired,))
        (applied,) = alterations_in(branch.recording)
        assert (applied.clock, applied.alteration, len(applied.fired)) == (start, redirect, fired)


def test_a_redirect_matches_at_the_branchs_own_clock(counting):
    plans = [(clock, [swap_both(counting)]) for clock in clocks_of(counting, "first_test")]
    plans += [(clocks_of(counting, "before_printing")[1], [skip_printing(counting)])]
    with Trials(counting) as trials:
        outputs = [outcome.stdout.removesuffix(b"done\n") for outcome in trials.map(plans)]
    assert outputs == [b"110001", b"000001", b"011001", b"010101", b"010011", b"010000", b"00001"]


def test_sets_registers_and_memory_even_if_it_is_read_only(counting, tmp_path):
    clock = clocks_of(counting, "both")[0]
    greeting = address_of(counting, "greeting")
    changes = [SetRegisters({"rdi": 1}), set_rounds(counting, 2), SetMemory(greeting, b"g")]
    with checked_branch(counting, clock, changes, tmp_path / "b") as branch:
        assert (branch.outcome.stdout, branch.outcome.exit_code) == (b"11gone\n", 2)
        timeline = branch.timeline
        assert (timeline.clock, timeline.registers()["rdi"]) == (clock, 1)
        assert timeline.forward().reason is Reason.END
        timeline.backward([CodeProbe(address_of(timeline, "main"))])
        assert timeline.read_memory(greeting, 4) == b"done"
    assert outcome_of(counting.recording).stdout == ORIGINAL


def test_a_nested_branch_keeps_its_parents_redirects_until_they_are_lifted(counting, tmp_path):
    start = clocks_of(counting, "main")[0]
    redirect = swap_both(counting, count=7, label="swap")
    with create_branch(counting, start, [redirect], tmp_path / "outer") as outer:
        third = clocks_of(outer.timeline, "round_begins")[2]
        longer = [set_rounds(counting, 9)]
        with checked_branch(outer.timeline, third, longer, tmp_path / "inner") as inner:
            assert inner.outcome.stdout == b"101110110done\n"
            assert inner.recording.manifest.parent.id == outer.recording.id
            assert [len(each.fired) for each in alterations_in(inner.recording)] == [7, 0]
        with Trials(outer.timeline) as trials:
            assert trials.run(third, [Lift("swap")]).stdout == b"100001done\n"


def test_a_saved_branch_needs_nothing_else(tmp_path):
    run = record(compile_program("branching/counting.c"), folder=tmp_path / "original")
    with opened(run) as timeline:
        clock = clocks_of(timeline, "round_begins")[1]
        branch = create_branch(timeline, clock, [set_rounds(timeline, 3)], tmp_path / "b")
        branch.save(tmp_path / "saved")
        branch.delete()
        parent = timeline.recording.id
    shutil.rmtree(tmp_path / "original")
    assert not (tmp_path / "b").exists()
    with Recording.open(tmp_path / "saved") as saved:
        verify(saved)
        assert (saved.manifest.parent.id, saved.manifest.parent.clock) == (parent, clock)
        assert essence(outcome_of(saved)) == essence(branch.outcome)


def test_a_branch_starts_from_its_parents_checkpoints(counting, tmp_path):
    counting.seek(counting.recording.end)
    clock = clocks_of(counting, "round_begins")[-1]
    with create_branch(counting, clock, [], tmp_path / "b") as branch:
        branch.timeline.backward(until=clock - 10)
        assert branch.timeline.replayed < clock // 10


def test_bad_alterations_are_refused_and_leave_nothing(counting, tmp_path):
    main, folder = address_of(counting, "main"), tmp_path / "b"
    clock = clocks_of(counting, "main")[0]
    for alteration, message in [
        (Redirect((Invert(main),)), "not a conditional"),
        (Redirect(()), "at least one rule"),
        (SetMemory(8, b"x"), "Cannot access memory at address 0x8"),
        (SetMemory(0x58000000, b"x"), "Cannot access memory"),
        (SetRegisters({"eax": 1}), "no register `eax`"),
        (SetRegisters({"rax": 1}, thread=4), "thread 4"),
    ]:
        with pytest.raises(BacksliceError, match=message):
            create_branch(counting, clock, [alteration], folder)
        assert not folder.exists()
    with pytest.raises(BacksliceError, match="no clock"):
        create_branch(counting, counting.recording.end + 1, [], folder)


def test_shows_progress_and_can_be_cancelled(counting, tmp_path):
    clock = clocks_of(counting, "main")[0]
    endless = [SetRegisters({"rip": address_of(counting, "spin")})]
    counting.progress = lambda done, total: counting.interrupt()
    try:
        with pytest.raises(Cancelled):
            create_branch(counting, clock, endless, tmp_path / "b")
    finally:
        counting.progress = None
        counting.clear_interrupt()
    assert not (tmp_path / "b").exists()
    with Trials(counting) as trials:
        outcomes = trials.map(itertools.repeat((clock, endless)))
        assert next(outcomes).ending is Ending.ENDLESS
        outcomes.close()


def test_calls_functions_without_changing_the_timeline(counting):
    counting.seek(clocks_of(counting, "round_begins")[2])
    before, rounds = counting.registers(), address_of(counting, "rounds")
    with Scratch(counting, limits=Limits(instructions=5_000_000)) as scratch:
        assert scratch.call(address_of(counting, "sum"), range(1, 9))["rax"] == 204
        assert scratch.read_memory(rounds, 4) == bytes(4)
        result = scratch.call(address_of(counting, "scale"), [3], [struct.pack("<d", 1.5)])
        assert struct.unpack_from("<d", result.ymm(0)) == (4.5,)
        text = scratch.call(address_of(counting, "shout"), [scratch.push(b"hey\0")])["rax"]
        assert (scratch.read_memory(text, 5), scratch.output) == (b"hey!\0", b"hey!")
        assert scratch.registers() == before
        with pytest.raises(UnreadableMemory):
            scratch.alter(SetMemory(0, b"x"))
        with pytest.raises(BacksliceError, match="endless loop"):
            scratch.call(address_of(counting, "spin"))
    with Scratch(counting) as scratch, pytest.raises(BacksliceError, match=r"Segmentation.* 0x0"):
        scratch.call(0)
    assert (counting.registers(), counting.read_memory(rounds, 1)) == (before, b"\6")


def test_alters_the_real_program_at_the_live_end(tmp_path):
    program, output = compile_program("branching/counting.c"), tmp_path / "stdout"
    with (
        output.open("wb") as stdout,
        Recorder(
            Launch([str(program.path)], stdout=stdout.fileno()), tmp_path / "r", paused=True
        ) as recorder,
        Timeline(recorder.recording, recorder=recorder) as timeline,
    ):
        next_round = [CodeProbe(address_of(timeline, "round_begins"))]
        timeline.forward([CodeProbe(address_of(timeline, "both"))])
        assert at_live_end(timeline)
        alter_live(timeline, [SetRegisters({"rdi": 1}), set_rounds(timeline, 8)])
        assert timeline.registers()["rdi"] == 1
        timeline.forward(next_round)
        alter_live(timeline, [swap_both(timeline, count=None, label="swap")])
        alter_live(timeline, [skip_printing(timeline, skip=1)])
        for _ in range(4):
            timeline.forward(next_round)
        with Trials(timeline) as trials:
            assert trials.run(timeline.clock).stdout == b"1011010done\n"
        inverted = Redirect((Invert(address_of(timeline, "first_test")),), skip=1)
        alter_live(timeline, [Lift("swap"), inverted])
        timeline.backward(next_round)
        assert not at_live_end(timeline)
        with pytest.raises(BacksliceError, match="start a branch"):
            alter_live(timeline, [set_rounds(timeline, 1)])
        assert timeline.forward().reason is Reason.END
    assert output.read_bytes() == b"1011111done\n"
    with Recording.open(tmp_path / "r") as recording:
        verify(recording)
        assert [len(each.fired) for each in alterations_in(recording)] == [0, 0, 3, 1, 0, 1]


@pytest.mark.full
def test_a_branch_late_in_a_log_of_many_chunks(tmp_path):
    text = b"".join(b"%d\n" % number for number in range(900_000))
    with opened(record(shutil.which("head"), "-c", len(text), stdin=text)) as timeline:
        end = timeline.recording.end
        checked_branch(timeline, end - end // 10, [], tmp_path / "b").close()
    with Recording.open(tmp_path / "b") as saved:
        assert outcome_of(saved).stdout == text
