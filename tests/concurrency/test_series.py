"""What repeated runs mean for the program's input, for signals and for bad options."""

import signal
import subprocess

import pytest

from tests.support import backslice, compile_source, script

FAILS_THE_THIRD_TIME = r"""
#include <stdio.h>
int main(void) {
    char line[20] = "";
    fputs(fgets(line, sizeof line, stdin) ? line : "nothing\n", stdout);
    FILE *runs = fopen("runs", "a");
    fputc('.', runs);
    return ftell(runs) == 3 ? 7 : 0;
}
"""


def start(folder, runs, program, **streams):
    command = [script("backslice"), "record", "--until-failure", str(runs), program.path]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, **streams)


def test_every_run_reads_the_same_from_a_pipe_that_stays_open(tmp_path):
    program = compile_source(FAILS_THE_THIRD_TIME)
    with start(tmp_path, 5, program, stdin=subprocess.PIPE) as recorder:
        recorder.stdin.write(b"first\nsecond\n")
        recorder.stdin.flush()
        assert recorder.wait() == 7
        assert recorder.stdout.read() == b"first\n" * 3
    assert len(list((tmp_path / ".backslice/recordings").iterdir())) == 1


@pytest.mark.full
def test_every_run_reads_a_file_from_where_it_stood(tmp_path):
    (tmp_path / "input").write_text("first\nsecond\n")
    with (tmp_path / "input").open("rb", buffering=0) as file:
        file.seek(len("first\n"))
        with start(tmp_path, 2, compile_source(FAILS_THE_THIRD_TIME), stdin=file) as recorder:
            assert recorder.stdout.read() == b"second\n" * 2
    assert recorder.returncode == 0


@pytest.mark.full
def test_a_signal_ends_the_series_even_if_the_program_survives_it(tmp_path):
    program = compile_source(
        "#include <signal.h>\n#include <unistd.h>\n"
        'int main(void) { signal(SIGTERM, SIG_IGN); write(1, "\\n", 1); usleep(100000); }\n'
    )
    with start(tmp_path, 1000, program, stderr=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.terminate()
        assert b"nterrupted" in recorder.stderr.read()
    assert recorder.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    "options",
    [
        ["--until-failure", 0],
        pytest.param(["--time-limit", "nan"], marks=pytest.mark.full),
        pytest.param(["--seed", 1, "--no-chaos"], marks=pytest.mark.full),
    ],
)
def test_a_bad_option_is_named(options, tmp_path):
    assert options[0] in backslice("record", *options, "true", cwd=tmp_path, status=125).stderr
