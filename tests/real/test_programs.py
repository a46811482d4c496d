"""Programs of the kinds that people have, each taken through all that a new user would try."""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import termios
from contextlib import ExitStack, contextmanager

import pytest
from backslice import commands
from backslice.errors import BacksliceError
from backslice.session import Debugger

from tests.real.tour import take_tour
from tests.support import PROGRAMS, backslice, compile_program, record, script

pytestmark = pytest.mark.full
SYSTEM_PYTHON = "/usr/bin/python3"
CRASHED = 128 + signal.SIGSEGV


@contextmanager
def recording_a_crash(program, folder, **options):
    command = [script("backslice"), "record", "-o", "recording", "--", program.path]
    with subprocess.Popen(command, cwd=folder, **options) as recorder:
        try:
            yield recorder
            assert recorder.wait(60) == CRASHED
        finally:
            recorder.kill()


def test_googletest_built_by_cmake(tmp_path):
    project, build = PROGRAMS / "real" / "gtest", tmp_path / "büild folder"
    for options in (["-S", project, "-B", build, "-DCMAKE_BUILD_TYPE=Debug"], ["--build", build]):
        subprocess.run(["cmake", *options], check=True, capture_output=True)
    take_tour(record(build / "pantry_test", folder=tmp_path).folder, project / "pantry.cpp")


def test_cpython_calling_an_extension_that_crashes(tmp_path):
    includes = subprocess.check_output([f"{SYSTEM_PYTHON}-config", "--includes"], text=True)
    flags = ["-shared", "-fPIC", *includes.split()]
    extension = compile_program("real/extension.c", flags=flags, folder=tmp_path)
    extension.path.rename(tmp_path / "extension.so")
    python = [SYSTEM_PYTHON, "-S", "-c", "from extension import *; price('tea'); price('gin')"]
    done = backslice("record", "-o", "recording", "--", *python, cwd=tmp_path, status=CRASHED)
    assert "no debug information" not in done.stderr
    take_tour(tmp_path / "recording", extension.source)
    check_steps_from_call_to_call(tmp_path / "recording", extension)


def check_steps_from_call_to_call(folder, extension):
    """Only code without lines lies between the two calls. A step crosses it, either way."""
    with Debugger.open(folder) as debugger:
        commands.execute(debugger, f"goto {extension.location('crash')}#1")
        visited = []
        for _ in range(3):
            visited.append(debugger.clock)
            commands.execute(debugger, "next")
        assert debugger.frame.place.line == extension.line("crash")
        assert visited[-1] < debugger.clock < debugger.recording.end
        for clock in reversed(visited):
            commands.execute(debugger, "reverse-next")
            assert debugger.clock == clock


def test_an_epoll_server_under_load(tmp_path):
    program = compile_program("real/server.c")
    with (
        recording_a_crash(program, tmp_path, stdout=subprocess.PIPE) as server,
        ExitStack() as stack,
    ):
        address = ("127.0.0.1", int(server.stdout.readline()))
        clients = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(20)]
        for number in range(100):
            for client in clients:
                client.sendall(b"%d\n" % number)
            assert {client.recv(32) for client in clients} == {b"%d\n" % (2 * number)}
        clients[7].sendall(b"-1\n")
        server.wait(60)
    take_tour(tmp_path / "recording", program.source)


def test_a_full_screen_program_whose_terminal_is_resized(tmp_path):
    program = compile_program("real/menu.c")
    keyboard, terminal = os.openpty()

    def resize(columns):
        fcntl.ioctl(keyboard, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def await_text(text):
        screen = b""
        while text not in screen:
            screen += os.read(keyboard, 1000)

    def take_terminal():
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    resize(80)
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with recording_a_crash(program, tmp_path, preexec_fn=take_terminal, **streams):
        os.close(terminal)
        await_text(b"row 0 in 80 columns")
        resize(100)
        os.write(keyboard, b"jj")
        await_text(b"row 2 in 100 columns")
        os.write(keyboard, b"\r")
    os.close(keyboard)
    take_tour(tmp_path / "recording", program.source)
    assert "\x1b" not in backslice("debug", tmp_path / "recording", "-c", "when").stdout


def test_a_heap_of_2_gb(tmp_path):
    program = compile_program("real/large_heap.c")
    take_tour(record(program, 2048, folder=tmp_path).folder, program.source, instance=1)


def test_200_threads():
    program = compile_program("real/many_threads.c")
    folder = record(program).folder
    take_tour(folder, program.source, instance=138)
    threads = backslice("debug", folder, "-c", "info threads", "-c", "more").stdout
    assert threads.rpartition(" Num ")[2].count("work (argument=") == 200


@pytest.mark.parametrize("arguments", [[], ["on a thread"]])
def test_recursion_that_overflows_the_stack(arguments):
    program = compile_program("real/recursion.c")
    with Debugger.open(record(program, *arguments).folder) as debugger:

        def run(line):
            return commands.execute(debugger, line)

        assert "stack overflowed" in run("goto end").stopped.description
        assert {each["function"] for each in run("backtrace").data["frames"]} == {"sum_down"}
        run("reverse-next 3")
        if arguments:
            assert program.line("first") in [each["line"] for each in run("slice").data["lines"]]
        else:
            with pytest.raises(BacksliceError, match="Only the innermost 30,000 frames"):
                run("backtrace -1")
            run(f"goto {program.location('recurse')}#3")
            outermost = run("backtrace -2").data["frames"]
            assert [(f["level"], f["function"]) for f in outermost] == [(3, "run"), (4, "main")]
        run(f"switch {program.location('guard')} 5")
        assert debugger.recording.exit_code == 0
