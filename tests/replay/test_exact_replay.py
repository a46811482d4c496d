"""One small program for each behaviour: recorded, compared with a native run, and replayed."""

import os
import shutil
import signal

import pytest
from backslice.record.valgrind import find_valgrind

from tests.replay.checks import check_replay
from tests.support import compile_program, record

DETERMINISTIC = [
    "alternate_stack.c",
    "children.c",
    "coroutines.c",
    "exceptions.cpp",
    "fault_in_rep.c",
    "files.c",
    "floating_point.c",
    "generated_code.c",
    "growing_stack.c",
    "handled_segv.c",
    "handled_traps.c",
    "interrupted_calls.c",
    "main_thread_leaves.c",
    "mapped_files.c",
    "mappings.c",
    "nested_signals.c",
    "pipes.c",
    "robust_mutex.c",
    "shared_file_map.c",
    "sockets.c",
    "terminal.c",
    "thread_lifetimes.c",
    "unused_load.c",
    "waiting.c",
]
UNLIKE_A_NATIVE_RUN = [
    "client_requests.c",
    "racy_threads.c",
    "shared_with_child.c",
    "time_and_chance.c",
    "timer_signals.c",
]
FATAL = {
    "null": signal.SIGSEGV,
    "thread": signal.SIGSEGV,
    "jump": signal.SIGSEGV,
    "jump-to-1": signal.SIGSEGV,
    "constant": signal.SIGSEGV,
    "recursion": signal.SIGSEGV,
    "abort": signal.SIGABRT,
    "division": signal.SIGFPE,
    "trap": signal.SIGILL,
    "bus": signal.SIGBUS,
    "pipe": signal.SIGPIPE,
    "alarm": signal.SIGALRM,
}


# These cases of the lists run only in the full suite.
RARER = {
    *("coroutines.c", "growing_stack.c", "main_thread_leaves.c", "mapped_files.c"),
    *("robust_mutex.c", "nested_signals.c", "client_requests.c", "fault_in_rep.c"),
    *("jump", "constant", "recursion", "division", "trap", "bus", "pipe", "alarm"),
    *("-static-pie -fPIE", "-pie -fPIE -O2"),
}


def cases(names):
    return [pytest.param(name, marks=[pytest.mark.full] * (name in RARER)) for name in names]


def build(name, *flags, **options):
    flags = ["-lm", f"-I{find_valgrind().headers.parent}", *flags]
    return compile_program(f"replay/{name}", flags=flags, **options)


def check_against_native(tmp_path, program, *args, stdin=b"", env=None):
    """Returns the status that both runs ended with, as `subprocess` gives it."""
    native = program.run(*args, stdin=stdin, cwd=tmp_path, env={**os.environ, **(env or {})})
    run = record(program, *args, stdin=stdin, env=env, folder=tmp_path / "recorded")
    assert (run.stdout, run.stderr) == (native.stdout, native.stderr)
    assert native.stderr == b""
    with run.open() as recording:
        fatal = recording.fatal_signal
        assert (-fatal.number if fatal else recording.exit_code) == native.returncode
    check_replay(run.folder, run.stdout)
    return native.returncode


@pytest.mark.parametrize("name", cases(DETERMINISTIC))
def test_runs_as_it_does_natively_and_replays(name, tmp_path):
    assert check_against_native(tmp_path, build(name)) >= 0


@pytest.mark.parametrize("name", cases(UNLIKE_A_NATIVE_RUN))
def test_replays_the_run_that_was_recorded(name):
    run = record(build(name))
    check_replay(run.folder, run.stdout)


@pytest.mark.parametrize("way", cases(FATAL))
def test_replays_up_to_a_fatal_signal(way, tmp_path):
    assert check_against_native(tmp_path, build("fatal.c"), way) == -FATAL[way]


@pytest.mark.parametrize(
    "flags", cases(["-static", "-static-pie -fPIE", "-no-pie", "-pie -fPIE -O2"])
)
def test_each_way_of_linking(flags, tmp_path):
    check_against_native(tmp_path, build("pipes.c", *flags.split()))


def test_input_arguments_and_environment_reach_the_program(tmp_path):
    arguments = ["", "two words", "--tool=none", os.fsdecode(b"caf\xe9")]
    status = check_against_native(
        tmp_path, build("standard_input.c"), *arguments, stdin=b"a\nb", env={"REPLAY_TEST": "x=y"}
    )
    assert status == 3


def test_libraries_that_come_and_go(tmp_path):
    plugins = [build("plugin.c", "-shared", "-fPIC", f"-DANSWER={n}").path for n in (10, 20)]
    check_against_native(tmp_path, build("plugins.c", "-ldl"), *plugins)


def test_replays_after_everything_is_deleted_and_the_folder_is_moved(tmp_path):
    project = tmp_path / "project"
    plugin = build("plugin.c", "-shared", "-fPIC", "-DANSWER=10", folder=project)
    run = record(build("plugins.c", "-ldl", folder=project), plugin.path, folder=project)
    moved = run.folder.rename(tmp_path / "moved elsewhere")
    shutil.rmtree(project)
    assert run.stdout == b"10\n11\n"
    check_replay(moved, run.stdout)


def test_a_replay_touches_no_file(tmp_path, monkeypatch):
    run = record(build("shared_file_map.c"), folder=tmp_path)
    (tmp_path / "data").write_text("changed since")
    monkeypatch.chdir(tmp_path)
    check_replay(run.folder, run.stdout)
    assert (tmp_path / "data").read_text() == "changed since"
