import os
import pty
import select
import shlex
import subprocess

import pytest

from tests.support import backslice, script

CASES = [("fast", "fast-forward"), ("slice --ki", "--kind"), ("slice --kind va", "value")]


@pytest.fixture(autouse=True)
def on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{script('backslice').parent}:{os.environ['PATH']}")


def test_help_names_it():
    assert "bash, zsh or fish" in backslice("--help").stdout


@pytest.mark.parametrize(("typed", "word"), [*CASES, ("slice --kind = d", "data")])
def test_bash(typed, word):
    lines = f"""eval "$(backslice completion bash)"
        COMP_WORDS=(backslice {typed}); COMP_CWORD={len(typed.split())}
        _backslice backslice; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", lines], text=True).split() == [word]


@pytest.mark.full
@pytest.mark.parametrize(("typed", "word"), [*CASES, ("info cra", "crash.rec/")])
def test_fish(typed, word, tmp_path):
    (tmp_path / "crash.rec").mkdir()
    lines = f"backslice completion fish | source; complete -C {shlex.quote(f'backslice {typed}')}"
    said = subprocess.check_output(["fish", "--no-config", "-c", lines], text=True, cwd=tmp_path)
    assert said.split("\t")[0].strip() == word


@pytest.mark.full
def test_zsh(tmp_path):
    (tmp_path / "crash.rec").mkdir()
    (tmp_path / ".zshrc").write_text(
        'autoload compinit; compinit -u -D; eval "$(backslice completion zsh)"; PS1=ready\n'
    )
    ours, theirs = pty.openpty()

    def wait_for(text):
        shown = b""
        while text.encode() not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)

    env = {**os.environ, "ZDOTDIR": str(tmp_path), "TERM": "xterm"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        ["zsh", "-d", "-i"], cwd=tmp_path, env=env, start_new_session=True, **streams
    ) as shell:
        try:
            wait_for("ready")
            for typed, word in [*CASES, ("info cra", "crash.rec")]:
                os.write(ours, f"\x15backslice {typed}\t".encode())
                wait_for(word.removeprefix(typed.split()[-1]))
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
