"""What is left, and what the user is told, when recording or replaying goes wrong."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import zlib

import pytest
from backslice.errors import Divergence, RecordingError
from backslice.format.chunks import MAX_PART, Frontier, encode_chunk, read_chunks
from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.record.recorder import Launch, Recorder
from backslice.record.toolchain import build_tool
from backslice.replay.timeline.lifeline import Lifeline
from backslice.replay.timeline.timeline import Timeline

from tests.replay.checks import symbol_span
from tests.support import backslice, compile_program, compile_source, record, script
from tests.support.processes import descendants, is_alive, signal_all, wait_until


@pytest.fixture
def eventful():
    return record(compile_program("replay/eventful.c"))


def record_endlessly(folder, **options):
    program = compile_program("replay/endless.c")
    command = [script("backslice"), "record", "-o", "recording", "--", program.path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, text=True, **pipes, **options)


def size_of(folder):
    """Of the logs alone: other files are renamed while they are being counted."""
    return sum(file.stat().st_size for file in folder.glob("*.log"))


def check_incomplete_but_usable(folder):
    verified = backslice("verify", folder, "--json")
    verdict = json.loads(verified.stdout)
    assert (verdict["exact"], verdict["complete"]) == (True, False)
    assert verdict["instructions"] > 0
    assert "incomplete" in verified.stderr


@pytest.mark.parametrize("victim", ["recorder", "program"])
def test_kill_9_leaves_a_usable_recording_and_no_process(victim, tmp_path):
    with record_endlessly(tmp_path) as recorder:
        program = int(recorder.stdout.readline())
        started = descendants(recorder.pid)
        wait_until(lambda: size_of(tmp_path / "recording") > 12 << 20)
        os.kill(recorder.pid if victim == "recorder" else program, signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, [recorder.pid, *started])))
        if victim == "program":
            assert recorder.wait() == 128 + signal.SIGKILL
            assert "incomplete" in recorder.stderr.read()
    check_incomplete_but_usable(tmp_path / "recording")


def test_a_full_disk_is_reported_and_leaves_a_usable_recording(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16 << 20, 16 << 20))

    noisy = compile_source(
        "#include <sys/random.h>\n"
        "char noise[1 << 16];\n"
        "int main(void) { for (int i = 0; i < 400; i++) getrandom(noise, sizeof noise, 0); }\n"
    )
    build_tool()  # Without the limit.
    done = subprocess.run(
        [script("backslice"), "record", "-o", "recording", "--", noisy.path],
        cwd=tmp_path,
        preexec_fn=limit_file_size,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 125
    assert "incomplete" in done.stderr
    assert "File too large" in done.stderr
    check_incomplete_but_usable(tmp_path / "recording")


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


def cut_in_half(file):
    os.truncate(file, file.stat().st_size // 2)


@pytest.mark.parametrize("damage", [flip_a_bit, cut_in_half, os.unlink])
@pytest.mark.parametrize("part", ["manifest", "log", "program"])
def test_a_damaged_recording_is_refused_by_name(eventful, part, damage, tmp_path):
    folder = shutil.copytree(eventful.folder, tmp_path / "spoiled")
    with eventful.open() as recording:
        (program,) = (module.copy for module in recording.modules() if module.is_program)
    files = {
        "manifest": folder / "manifest.json",
        "log": next(folder.rglob("*.log")),
        "program": folder / program.relative_to(eventful.folder),
    }
    files[part].chmod(0o600)
    damage(files[part])
    with pytest.raises(RecordingError, match="spoiled"):
        Recording.open(folder)


def with_zeros(recorded, folder, stream, claimed):
    """A copy with 6 GB of zeros in the stream, of which it claims that so many bytes count."""
    shutil.copytree(recorded.folder, folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["crc32"]
    manifest["processes"][0]["segments"][0]["ending"] = None
    manifest["crc32"] = zlib.crc32(json.dumps(manifest, sort_keys=True).encode())
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (log,) = folder.glob("*.log")
    *_, last = read_chunks(log)
    sizes, streams = list(last.frontier.sizes), [b""] * C.STREAM_COUNT
    sizes[stream] += claimed
    streams[stream] = bytes(MAX_PART)
    with log.open("ab") as file:
        file.write(encode_chunk(Frontier(last.frontier.clock, tuple(sizes)), streams) * 100)
    return folder


def test_a_log_that_unpacks_to_a_huge_size_fills_neither_memory_nor_disk(eventful, tmp_path):
    with pytest.raises(RecordingError, match="more notes than it can hold"):
        Recording.open(with_zeros(eventful, tmp_path / "notes", C.STREAM_NOTES, 0))
    with Recording.open(with_zeros(eventful, tmp_path / "tail", C.STREAM_EVENTS, 0)) as recording:
        assert recording.spool(C.STREAM_EVENTS).size < MAX_PART
    huge = with_zeros(eventful, tmp_path / "huge", C.STREAM_EVENTS, 1 << 62)
    with Recording.open(huge) as recording, pytest.raises(RecordingError, match="it needs"):
        recording.spool(C.STREAM_EVENTS)


def test_a_newer_recording_is_refused_by_name(eventful, tmp_path):
    folder = shutil.copytree(eventful.folder, tmp_path / "from-the-future")
    (folder / "manifest.json").write_text(json.dumps({"format": 999}))
    message = backslice("info", folder, status=2).stderr
    assert "from-the-future" in message
    assert "newer" in message


def test_an_unsupported_instruction_is_named_as_the_cause(tmp_path):
    program = compile_source(
        'int main(void) { __asm__(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); }  // vpxord zmm0\n'
    )
    (tmp_path / ".backslice").mkdir()
    done = backslice("record", "--", program.path, cwd=tmp_path, status=128 + signal.SIGILL)
    assert "AVX-512" in done.stderr
    assert "AVX-512" in backslice("info", cwd=tmp_path).stdout
    backslice("verify", cwd=tmp_path)


def test_a_divergence_is_reported_with_its_clock_and_last_system_call():
    run = record(compile_program("replay/changed_under_it.c"))
    assert run.stdout == b"1234567\n"
    verdict = json.loads(backslice("verify", run.folder, "--json", status=1).stdout)
    divergence = verdict["divergence"]
    assert not verdict["exact"]
    assert "clone" in divergence["last_syscall"]
    assert str(divergence["clock"]) in divergence["message"].replace(",", "")
    assert divergence["last_syscall"] in divergence["message"]
    with run.open() as recording, Timeline(recording) as timeline, pytest.raises(Divergence):
        timeline.seek(recording.end)


def test_killed_replay_processes_are_replaced_at_the_same_cursor(eventful):
    others = set(descendants(os.getpid()))
    with eventful.open() as recording, Timeline(recording) as timeline:
        data = symbol_span(recording, "state")
        middle = recording.end // 2
        timeline.seek(middle)
        before = timeline.registers(), timeline.read_memory(*data)
        replays = set(descendants(os.getpid())) - others
        assert replays
        signal_all(replays, signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, replays)))

        assert (timeline.registers(), timeline.read_memory(*data)) == before
        assert timeline.clock == middle
        timeline.seek(recording.end)
        timeline.seek(middle)
        assert (timeline.registers(), timeline.read_memory(*data)) == before


OWNER = """
import pathlib, sys
from backslice.format.recording import Recording
from backslice.replay.timeline.timeline import Timeline
with Recording.open(pathlib.Path(sys.argv[1])) as recording, Timeline(recording) as timeline:
    for part in (4, 2, 3):
        timeline.seek(recording.end // part)
        timeline.pin()
    print("ready", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("ending", ["closed", "killed"])
def test_replay_processes_end_with_their_owner(eventful, ending):
    command = [sys.executable, "-c", OWNER, eventful.folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"ready\n"
        replays = descendants(owner.pid)
        if ending == "killed":
            owner.kill()
    assert len(replays) >= 3
    wait_until(lambda: not any(map(is_alive, replays)))


def test_a_lifeline_kills_even_a_process_that_never_looks_at_it():
    lifeline = Lifeline()
    command = [sys.executable, "-c", "import signal; signal.pause()"]
    with subprocess.Popen(command, pass_fds=[lifeline.far_end], start_new_session=True) as child:
        lifeline.attach(child.pid)
        lifeline.close()
    assert child.returncode == -signal.SIGKILL


def test_valgrinds_reason_for_giving_up_reaches_the_user(tmp_path):
    argv = [str(compile_program("natively/new_threads.c").path), "count"]
    with Recorder(Launch(argv, tool_options=["--max-threads=2"]), tmp_path / "run") as recorder:
        assert not recorder.wait().complete
    assert "number of threads is too low" in recorder.problem
