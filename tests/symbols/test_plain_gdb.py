"""`backslice gdb`, driven as a user's script would."""

import os
import pty
import re
import select
import shutil
import signal

import pytest

from tests.support import backslice, compile_program, compile_source, record, script
from tests.symbols.cursor import plugin


def session(recorded, *commands):
    """Each command's output."""
    words = [word for each in commands for word in ("-ex", "echo @@\\n", "-ex", each)]
    done = backslice("gdb", recorded.folder, "-batch", *words)
    assert "internal-error" not in done.stderr
    return done.stdout.split("@@\n")[1:], done.stderr


def check(recorded, *steps):
    """Runs commands, each alone or with a pattern that its output must hold."""
    pairs = [(step, "") if isinstance(step, str) else step for step in steps]
    outputs, errors = session(recorded, *(command for command, _ in pairs))
    for (command, pattern), output in zip(pairs, outputs, strict=True):
        assert re.search(pattern, output, re.DOTALL), (command, output, errors)
    return errors


def test_stepping_both_ways():
    program = compile_program("symbols/values.c")
    errors = check(
        record(program),
        f"break {program.location('call')}",
        ("continue", "@call"),
        ("step", r"inspect \(count=-5"),
        ("finish", r"Value returned is \$1 = 1\b"),
        ("next", "@raise"),
        ("reverse-next", r"signal\(SIGUSR1"),
        ("reverse-next", "@call"),
        ("print counter", "= 7\n"),
        f"break {program.location('inspect')} if i == 1",
        ("continue", "@inspect"),
        ("print shadow", "= 3\n"),
        ("reverse-finish", "@call"),
        "delete",
        ("reverse-continue", "[Nn]o more reverse-execution history|end of recorded history"),
        ("monitor goto end", ""),
        ("continue", "[Nn]o more reverse-execution history|end of recorded history"),
    )
    assert "warning" not in errors


def test_watchpoints_both_ways():
    program = compile_program("symbols/values.c")
    check(
        record(program),
        "tbreak main",
        "continue",
        "watch counter",
        ("continue", "Old value = 7\nNew value = 9"),
        ("continue", "Old value = 9\nNew value = 12"),
        ("reverse-continue", "Old value = 12\nNew value = 9.*@inspect"),
        "delete",
        "rwatch -l label",
        ("continue", "read watchpoint.*strlen"),
        "delete",
        "awatch counter",
        ("continue", "Old value = 16\nNew value = 10.*handler"),
    )


def test_threads_and_the_fatal_signal():
    program = compile_program("symbols/threads.c")
    check(
        record(program),
        ("continue", "SIGSEGV.*@crash"),
        "watch shared",
        ("reverse-continue", "Old value = 41\nNew value = 40.*worker"),
        ("info threads", r"Thread 1 .*\* \d+ +Thread 2 .*worker"),
        ("print mine", "= 2\n"),
        "delete",
        ("next", "return argument"),
        "thread 1",
        ("print mine", "= 1\n"),
        "python [t.switch() for t in gdb.selected_inferior().threads() if t.ptid[1] == 2]",
        ("reverse-next", r"shared \+= 1"),
        ("reverse-next", "@worker"),
        f"break {program.location('crash')}",
        ("continue", "@crash"),
        ("reverse-next", "@joined"),
    )


@pytest.mark.full
def test_libraries_that_come_and_go():
    one, two = plugin(1), plugin(2)
    check(
        record(compile_program("symbols/host.c"), one.path, two.path),
        "set breakpoint pending on",
        "break plugin_entry",
        ("continue", r"plugin_entry \(argument=1"),
        ("continue", r"plugin_entry \(argument=2"),
        ("print plugin_global", "= 2\n"),
        ("continue", "history"),
        ("reverse-continue", r"plugin_entry \(argument=2"),
        ("reverse-continue", r"plugin_entry \(argument=1"),
        ("print plugin_global", "= 1\n"),
    )


def test_when_and_goto_with_the_source_gone(tmp_path):
    program = compile_program("symbols/values.c", folder=tmp_path / "build")
    recorded, location = record(program, folder=tmp_path), program.location("inspect")
    shutil.rmtree(tmp_path / "build")
    outputs, errors = session(recorded, f"break {location}", "continue", "monitor when")
    clock = re.search(r"Clock (\d+)", outputs[2] + errors)[1]
    errors = check(
        recorded,
        (f"monitor goto {clock}", "@inspect"),
        ("print counter", "= 7\n"),
        "print counter = 1",
        "monitor goto 99999999999",
        ("print counter", "= 7\n"),
        ("next", "@loop"),
    )
    assert "Writing to memory is not allowed" in errors


def test_a_missing_gdb(tmp_path):
    folder = record(compile_program("symbols/values.c")).folder
    for name in ("valgrind", "gcc", "cc"):
        (tmp_path / name).symlink_to(shutil.which(name))
    done = backslice("gdb", folder, env={"PATH": str(tmp_path)}, status=2)
    assert "gdb is not on PATH" in done.stderr


@pytest.mark.full
def test_ctrl_c_on_a_terminal():
    source = "int main(void) { for (volatile long i = 0; i < 1000000000; i++); return 0; }"
    folder = record(compile_source(source)).folder
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(script("backslice"), ["backslice", "gdb", folder], {**os.environ, "TERM": "dumb"})

    def expect(text, keys=b""):
        os.write(terminal, keys)
        seen = b""
        while text not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)

    try:
        expect(b"(gdb) ")
        expect(b"main ()", b"tbreak main\ncontinue\n")
        expect(b"Continuing", b"continue\n")
        expect(b"SIGINT", b"\x03")
        expect(b"$1 = 1", b"print i < 1000000000\n")
        expect(b"history", b"continue\n")
        os.write(terminal, b"set confirm off\nquit\n")
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        raise
    finally:
        status = os.waitpid(pid, 0)[1]
        os.close(terminal)
    assert status == 0
