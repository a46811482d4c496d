import os
import signal
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from backslice.errors import BacksliceError, Cancelled, SetupError
from backslice.symbols import mi
from backslice.symbols.errors import EvaluationError

from tests.support import compile_program, record
from tests.symbols.cursor import cursor_on


def gdb_pid(symbols):
    return symbols._inspector.pid


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("counter = 1", "cannot assign"),
        ("counter++", "cannot assign"),
        ("counter <<= 1", "cannot assign"),
        ("$rax = 0", "cannot assign"),
        ("$mine = 0", "cannot assign"),
        ("(" * 200 + "1" + ")" * 200, "nests deeper"),
        ("1" * 5000, "longer than"),
        ("1) + (2", "closes nothing"),
        ("count\0", "control character"),
        (" ", "empty"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(values, expression, reason):
    symbols = values.go("inspect")
    for query in (symbols.evaluate, symbols.format):
        with pytest.raises(EvaluationError, match=reason):
            query(expression)
    assert symbols.evaluate("counter").number == 7


def test_comparisons_and_literals_are_not_assignments(values):
    symbols = values.go("inspect")
    assert symbols.evaluate("counter >= 7 && counter != '=' && counter == 7").truth
    assert symbols.evaluate('$_streq(label, "a = b++")').truth is False


def test_text_never_becomes_a_command(values, tmp_path):
    symbols, code, witness = values.go("inspect"), values.code, tmp_path / "witness"
    address = symbols.frame().pc
    queries = [
        symbols.evaluate,
        symbols.format,
        symbols.complete,
        symbols.is_variable,
        code.resolve_function,
        code.complete_function,
        lambda text: symbols.format("1", letter=text),
        lambda text: code.resolve_line(text, 1),
        lambda text: code.compile(text, address),
    ]
    for text in (
        f"main\nshell touch {witness}",
        f"main\rshell touch {witness}",
        f'main"\n-interpreter-exec console "shell touch {witness}"',
        f'$_shell("touch {witness}")',
        f'*$_shell("touch {witness}")',
        f'main if $_shell("touch {witness}")',
    ):
        for query in queries:
            try:
                assert not query(text)
            except BacksliceError as error:
                assert str(error).isprintable()
    assert not witness.exists()


def test_scripts_in_a_program_are_not_loaded(tmp_path):
    witness = tmp_path / "witness"
    script = tmp_path / "script.s"
    script.write_text(
        '.section .debug_gdb_scripts, "MS", @progbits, 1\n'
        f""".asciz "\\4inline\\nopen('{witness}', 'w')"\n"""
        '.section .note.GNU-stack, "", @progbits\n'
    )
    program = compile_program("symbols/values.c", flags=(script,), folder=tmp_path)
    with cursor_on(record(program, folder=tmp_path / "run")) as cursor:
        assert cursor.go("inspect").frame().function == "inspect"
    assert not witness.exists()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_gdb_is_replaced_at_the_same_cursor(values, monkeypatch, fate):
    monkeypatch.setattr(mi, "STALL_SECONDS", 1.0)
    symbols = values.go("inspect")
    first = symbols.children(symbols.evaluate("first"))[0]
    lost = gdb_pid(symbols)
    os.kill(lost, fate)
    assert [member.number for member in symbols.children(first)] == [1, 2]
    assert gdb_pid(symbols) != lost
    assert not Path(f"/proc/{lost}").exists()


def test_a_long_query_can_be_interrupted():
    with cursor_on(record(compile_program("symbols/values.c"), 100_000)) as cursor:
        symbols, done = cursor.go("bottom"), threading.Event()
        symbols.frame()

        def keep_interrupting():
            while not done.wait(0.05):
                symbols.interrupt()

        thread = threading.Thread(target=keep_interrupting)
        thread.start()
        try:
            with pytest.raises(Cancelled):
                symbols.stack()
        finally:
            done.set()
            thread.join()
        assert symbols.evaluate("depth", symbols.frame(level=2)).number == 2


def test_only_this_user_can_reach_the_stub(values):
    symbols = values.go("inspect")
    symbols.frame()
    folder = Path(f"/proc/{gdb_pid(symbols)}/cwd").resolve()
    assert any(path.is_socket() for path in folder.iterdir())
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


OWNER = """
import os, signal, sys
from pathlib import Path
from backslice.format.recording import Recording
from backslice.symbols.symbols import Symbols
from backslice.replay.timeline.timeline import Timeline

symbols = Symbols(Timeline(Recording.open(Path(sys.argv[1]))))
symbols.frame()
os.kill(symbols._inspector.pid, signal.SIGSTOP)  # so that it cannot notice the end of its input
print(symbols._inspector.pid, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_gdb_dies_with_its_owner(tmp_path):
    folder = record(compile_program("symbols/values.c")).folder
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    owner = subprocess.run(
        [sys.executable, "-c", OWNER, folder], capture_output=True, env=environment
    )
    status = Path(f"/proc/{int(owner.stdout)}/status")
    for _ in range(600):
        try:
            if "zombie" in status.read_text():
                return
        except OSError:
            return
        time.sleep(0.05)
    pytest.fail("gdb outlived its owner")


def test_a_missing_gdb_or_one_without_python(tmp_path, monkeypatch):
    with cursor_on(record(compile_program("symbols/values.c"))) as cursor:
        cursor.timeline.registers()  # starts the replay, which needs the real PATH
        monkeypatch.setenv("PATH", str(tmp_path))
        with pytest.raises(SetupError, match="install it"):
            cursor.symbols.frame()
        minimal = tmp_path / "gdb"
        minimal.write_text(
            "#!/bin/sh\nwhile read line; do echo '1^error,msg=\"Python is not supported\"'; done\n"
        )
        minimal.chmod(0o755)
        with pytest.raises(SetupError, match="Python support"):
            cursor.symbols.frame()
