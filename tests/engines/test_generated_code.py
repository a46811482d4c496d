"""Generated instructions leave the same state on the processor, in the code cache and on VEX."""

import pytest
from backslice.record.channel import ENGINE_VARIABLE
from backslice.replay.timeline.verify import verify

from tests.engines.instructions import all_forms, differences, make_pieces, sequences, write_pieces
from tests.support import compile_program, record
from tests.support.processor import needs_avx2

pytestmark = needs_avx2


def check(groups, rounds, engine, folder, monkeypatch):
    """Records the pieces on one engine, and compares what they leave with a native run."""
    program = compile_program("engines/instructions.c", flags=["-O2"])
    pieces = make_pieces(groups, seed=1)
    arguments = (write_pieces(folder / "pieces", pieces), rounds)
    monkeypatch.setenv(ENGINE_VARIABLE, engine)
    run = record(program, *arguments, folder=folder)
    assert differences(pieces, program.run(*arguments).stdout, run.stdout) == []
    return run


def each_form(times):
    return [[form] for form in all_forms()] * times


def test_each_instruction_on_vex(tmp_path, monkeypatch):
    assert len(all_forms()) > 3000
    check(each_form(1), 8, "vex", tmp_path, monkeypatch)


@pytest.mark.full
@pytest.mark.parametrize(("recorder", "replayer"), [("native", "vex"), ("vex", "native")])
@pytest.mark.parametrize("kind", ["singly", "in sequences"])
def test_one_engine_replays_the_other(kind, recorder, replayer, tmp_path, monkeypatch):
    groups = each_form(2) if kind == "singly" else sequences(5000, seed=2)
    run = check(groups, 24, recorder, tmp_path, monkeypatch)
    monkeypatch.setenv(ENGINE_VARIABLE, replayer)
    with run.open() as recording:
        verify(recording)
