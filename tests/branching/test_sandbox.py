"""A branch touches nothing outside, asks for nothing, and always comes to an end."""

import os
import signal
import socketserver
import struct
import threading

import pytest
from backslice.format.recording import Recording
from backslice.record.recorder import Launch, Recorder
from backslice.replay.sandbox import (
    Ending,
    Limits,
    SetMemory,
    Substitute,
    Trials,
    create_branch,
    outcome_of,
)
from backslice.replay.timeline.timeline import Timeline

from tests.branching.checks import address_of, checked_branch, clocks_of, opened
from tests.support import compile_program, record

FILES = {
    **{"input": "recorded", "log": "entry", "doomed": "precious"},
    **{"old": "renamed", "long": "truncated", "mapped": "mapped"},
}


@pytest.fixture
def server():
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.server.heard.append(self.request.recv(100))
            self.request.sendall(b"welcome")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.heard = []
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def record_from_a_pipe(argv, stdin, cwd, folder):
    reader, writer = os.pipe()
    os.write(writer, stdin)
    os.close(writer)
    with open(reader) as source, open(os.devnull, "w") as sink:  # noqa: PTH123
        launch = Launch(argv, cwd=cwd, stdin=source.fileno(), stdout=sink.fileno())
        with Recorder(launch, folder) as recorder:
            recorder.wait()
    return Recording.open(folder)


def state_of(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def test_never_writes_a_file_or_touches_a_socket(server, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    for name, text in FILES.items():
        (home / name).write_text(text)
    argv = [str(compile_program("branching/vandal.c").path), str(server.server_address[1])]
    with (
        record_from_a_pipe(argv, b"typed once", home, tmp_path / "r") as recording,
        Timeline(recording) as timeline,
    ):
        (home / "input").write_text("changed since")
        before = state_of(home)
        wild = SetMemory(address_of(timeline, "wild"), b"\1")
        clock = clocks_of(timeline, "decide")[0]
        with checked_branch(timeline, clock, [wild], tmp_path / "b") as branch:
            outcome = branch.outcome

    assert state_of(home) == before
    assert server.heard == [b"hello"]
    assert outcome.stdout.decode().splitlines() == [
        *("stdin: typed once", "input: recorded", "reply: welcome", "refused"),
        *("log: entry+more", "doomed: missing", "old: missing", "new: renamed", "long: tr"),
        *("mapped: Mapped", "entry .", "entry ..", "entry empty"),
    ]
    assert {path.removeprefix(f"{home}/"): data for path, data in outcome.written.items()} == {
        **{"log": b"entry+more", "doomed": None, "old": None, "new": b"renamed"},
        **{"long": b"tr", "mapped": b"Mapped", "made/empty": b""},
    }
    notes = "\n".join(outcome.notes)
    assert f"{home}/log that are not in the recording, from the real file" in notes
    assert f"{home}/input" not in notes


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.full
def test_a_substituted_input_gives_the_run_that_it_would_natively(piped, tmp_path):
    program = compile_program("branching/reader.c")
    (tmp_path / "input").write_bytes(b"x" * 5000)
    if piped:
        recording = record_from_a_pipe([str(program.path)], b"abc", tmp_path, tmp_path / "r")
    else:
        recording = record(program, stdin=b"abc", folder=tmp_path).open()
    inputs = [(b"", b"x" * 5000), (b"abc", b""), (b"y" * 9000, b"z" * 20000), (b"a", b"no!")]
    with recording, Timeline(recording) as timeline, Trials(timeline) as trials:
        plans = [(None, [Substitute(None, a), Substitute("input", b)]) for a, b in inputs]
        outcomes = list(trials.map(plans))
        assert trials.run(0, plans[2][1]) == outcomes[2]
    for (stdin, contents), outcome in zip(inputs, outcomes, strict=True):
        (tmp_path / "input").write_bytes(contents)
        native = program.run(stdin=stdin, cwd=tmp_path)
        status = -outcome.signal.number if outcome.signal else outcome.exit_code
        assert (outcome.stdout, status, outcome.notes) == (native.stdout, native.returncode, ())


def test_a_nested_branch_gets_input_that_its_parent_never_read(tmp_path):
    program = compile_program("branching/reader.c")
    (tmp_path / "input").write_bytes(b"12")
    with (
        record_from_a_pipe([str(program.path)], b"abc", tmp_path, tmp_path / "r") as recording,
        Timeline(recording) as timeline,
    ):
        (tmp_path / "input").unlink()
        clock = clocks_of(timeline, "main")[0]
        function = address_of(timeline, "describe")
        code = timeline.copy_at(clock).read_memory(function, 2)
        with create_branch(
            timeline, clock, [SetMemory(function, b"\x0f\x0b")], tmp_path / "a"
        ) as a:
            assert a.outcome.signal.number == signal.SIGILL
            with create_branch(a.timeline, clock, [SetMemory(function, code)], tmp_path / "b") as b:
                assert (b.outcome.stdout, b.outcome.notes) == (outcome_of(recording).stdout, ())


@pytest.fixture(scope="module")
def astray(tmp_path_factory):
    with opened(record(compile_program("branching/astray.c"))) as timeline:
        clock = clocks_of(timeline, "decide")[0]

        def go(way, target=0, **limits):
            changes = [
                SetMemory(address_of(timeline, "way"), way.encode()),
                SetMemory(address_of(timeline, "target"), struct.pack("<Q", target)),
            ]
            folder = tmp_path_factory.mktemp("astray") / "branch"
            with checked_branch(
                timeline, clock, changes, folder, limits=Limits(**limits)
            ) as branch:
                branch.timeline.seek(branch.recording.end)
                assert branch.timeline.registers().pc == branch.outcome.pc
                assert outcome_of(branch.recording) == branch.outcome
                return branch.outcome

        yield go


@pytest.mark.parametrize(
    ("way", "ending", "message"),
    [
        ("loop", Ending.ENDLESS, "endless loop"),
        ("chatter", Ending.ENDLESS, "endless loop"),
        ("flood", Ending.OUTPUT, "written 4 MB more"),
        ("memory", Ending.MEMORY, "running away"),
        ("deadlock", Ending.DEADLOCK, "deadlock: thread 1 in `futex`, thread 2 in `futex`"),
        ("ptrace", Ending.UNSUPPORTED, "`ptrace`"),
        ("fork", Ending.UNSUPPORTED, "a new process"),
        ("exec", Ending.UNSUPPORTED, "`execve`"),
    ],
)
def test_a_branch_that_goes_astray_ends_with_a_message(astray, way, ending, message):
    outcome = astray(way, instructions=20_000_000, memory=64 << 20, output=4 << 20)
    assert (outcome.ending, outcome.finished) == (ending, False)
    assert message in outcome.message
    assert outcome.stdout.startswith(b"start\n")


@pytest.mark.parametrize(
    ("way", "target"),
    [
        *(("write", address) for address in (8, 0x58000000, 0x58800000, 0x1002002000, 2**64 - 8)),
        ("read", 0x58000000),
        ("call", 0x58001000),
    ],
)
def test_a_wild_access_is_a_crash_even_where_the_tool_is(astray, way, target):
    fatal = astray(way, target).signal
    assert (fatal.number, fatal.address) == (signal.SIGSEGV, target)


@pytest.mark.parametrize(
    ("way", "output"),
    [
        ("handled", b"signal 11 at 0x58800000\ntotal 100000\n"),
        ("threads", b"total 500000\n"),
        ("wait", b"slept 60 minutes\npaused -1\ntotal 100000\n"),
    ],
)
def test_does_what_the_recording_never_did(astray, way, output):
    outcome = astray(way, 0x58800000)
    assert (outcome.stdout, outcome.exit_code) == (b"start\n" + output, 0)


def test_abort(astray):
    assert astray("abort").signal.number == signal.SIGABRT
