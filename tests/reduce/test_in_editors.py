"""Inputs, minimising and shorter recordings as the debug adapter's requests."""

import signal

import pytest
from backslice.format.recording import Recording

from tests.reduce.test_inputs import DOCUMENT
from tests.support import compile_program, record, services
from tests.support.dap_client import DapClient, Refused
from tests.support.processes import descendants, signal_all

pytestmark = pytest.mark.full


@pytest.fixture
def editor(tmp_path):
    (tmp_path / ".git").mkdir()
    with DapClient(cwd=tmp_path) as client:
        client.initialize(supportsProgressReporting=True)
        yield client


def ending_of(folder):
    with Recording.open(folder) as recording:
        return recording.fatal_signal.number, recording.end - recording.start


def test_an_input_is_explained_and_minimised(editor, tmp_path):
    (tmp_path / "document").write_bytes(DOCUMENT)
    recorded = record(compile_program("inputs/frames.c"), "document", "log", folder=tmp_path)
    editor.start({"recording": str(recorded.folder), "startAt": "end"})
    line = editor.top()["line"]
    found = editor.command("inputs")["data"]["inputs"]
    assert [(each["start"], each["text"]) for each in found if each["role"] == "derived"] == [
        (10, "S")
    ]
    assert editor.command("minimize", "--input document -o small")["data"]["confirmed"]
    assert (tmp_path / "small").read_bytes() == b"SSNB/BP"
    with pytest.raises(Refused, match="small exists"):
        editor.console("minimize --input document -o small")
    assert editor.top()["line"] == line


def test_shorter_recordings_are_written_and_the_cursor_stays(editor, tmp_path):
    folder = services.record_command_loop(services.requests(1000, 9, 12), tmp_path)
    number, length = ending_of(folder)
    editor.start({"recording": str(folder), "startAt": "end"})
    editor.command("slice")

    # Only slow work shows its progress, so the replays are held until it does.
    helpers = descendants(editor.process.pid)
    signal_all(helpers, signal.SIGSTOP)
    slow = editor.send("backslice/fast-forward", argument="-o 'far shorter'")
    editor.wait(
        lambda: "fast-forward" in [each["title"] for each in editor.events("progressStart")],
        "its progress",
    )
    signal_all(helpers, signal.SIGCONT)

    for answer in (
        editor.result(slow),
        editor.command("cut", "--from requests.h:16#990 -o region"),
        editor.command("cut", "--slice -o sliced"),
    ):
        data = answer["data"]
        assert data["instructions_after"] < data["instructions_before"] == length
        assert ending_of(tmp_path / data["recording"]) == (number, data["instructions_after"])
    assert editor.evaluate("served") == "1000"
