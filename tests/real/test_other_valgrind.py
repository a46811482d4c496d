"""A recording made with the system's Valgrind replays with conda-forge's, and the other way."""

import os
from contextlib import contextmanager

import pytest
from backslice.record.valgrind import find_valgrind

from tests.real.tour import take_tour
from tests.replay.checks import check_replay
from tests.support import compile_program, newest, record

pytestmark = pytest.mark.full


@contextmanager
def first_on_path(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield find_valgrind().version


@pytest.fixture(params=["old to new", "new to old"])
def homes(request):
    """The folders of the Valgrind that records and of the one that replays."""
    folders = [find_valgrind().launcher.parent, newest.commands("valgrind")]
    with first_on_path(folders[1]) as version:
        pass
    if version == find_valgrind().version:
        pytest.skip(f"Valgrind {version} is the newest")
    return folders if request.param == "old to new" else folders[::-1]


@pytest.mark.parametrize(
    "name",
    [
        "exceptions.cpp",
        "floating_point.c",
        "handled_segv.c",
        "racy_threads.c",
        "time_and_chance.c",
        "timer_signals.c",
    ],
)
def test_the_replay_is_exact(homes, name, tmp_path):
    program = compile_program(f"replay/{name}", flags=["-lm"])
    with first_on_path(homes[0]) as recorded_with:
        run = record(program, folder=tmp_path)
    with first_on_path(homes[1]) as replayed_with, run.open() as recording:
        assert recording.manifest.valgrind == recorded_with != replayed_with
        check_replay(run.folder, run.stdout)


def test_the_run_can_be_sliced_checked_and_altered(homes, tmp_path):
    program = compile_program("real/many_threads.c")
    with first_on_path(homes[0]):
        run = record(program, folder=tmp_path)
    with first_on_path(homes[1]):
        take_tour(run.folder, program.source, instance="all")
