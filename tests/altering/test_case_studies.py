"""The tar and ncompress sessions of Wang and others, on programs of the same shape."""

import json

import pytest

from tests.support import backslice, compile_program, record

TAR = ("archiver.c", "-g", "home", "locked", "work")
NCOMPRESS = ("compressor.c", "short", "x" * 100, "last")
UNGUARDED = ["-fno-stack-protector"]


def ending(session, line):
    outcome = session.run(line).data["outcome"]
    session.run("branch undo")
    return outcome["signal"] or outcome["exit"]


def test_tar(debug):
    tar = debug(*TAR)
    assert tar.debugger.recording.fatal_signal
    assert ending(tar, "switch {incremental}") == 0
    assert ending(tar, "switch {children} 2") == 0
    assert ending(tar, "switch {children} 1") == "SIGSEGV"
    assert ending(tar, "suppress {add} 2") == 0
    assert ending(tar, "suppress {contents} 1") == "SIGSEGV"
    data = tar.run("suppress {contents}#-1").data
    assert data["outcome"]["stdout"].endswith("added locked\nwork has 5\nadded work\narchived\n")
    assert data["comparison"]["original"]["signal"] == "SIGSEGV"
    found = tar.run("branch enter 0", "search").data
    places = [(each["line"], each["instance"]) for each in found["critical"]]
    line = tar.program.line
    assert places[0] == (line("children"), 2)
    assert {(line("incremental"), 1), (line("each"), 2)} < set(places)
    assert found["complete"]
    for each in found["critical"]:
        assert ending(tar, each["command"]) == 0


@pytest.mark.full
def test_ncompress(debug):
    ncompress = debug(*NCOMPRESS, flags=UNGUARDED)
    ncompress.run("goto {any}", "checkpoint")
    for line in ("suppress {call} 2", "switch {any}", "switch {each} 2", "suppress {copy} 2"):
        assert ncompress.run(line).data["outcome"]["exit"] == 0
        assert "exited with status 0" in ncompress.text("continue")
        ncompress.run("rollback")
        assert ncompress.run("branch").data["current"] == 0
    hits = ncompress.run("branch compare 4").data["comparison"]["detectors"]
    assert [hit["rule"] for hit in hits["gone"]] == [
        "local-overflow",
        "stack-smash",
        "invalid-access",
    ]
    assert hits["new"] == []


@pytest.mark.full
def test_a_saved_branch_is_a_recording(workspace):
    program = compile_program(f"altering/{TAR[0]}")
    folder, at = record(program, *TAR[1:]).folder, program.location
    done = backslice("alter", folder, "--switch", f"{at('children')}#2", "-o", "fixed", "--json")
    result = json.loads(done.stdout)
    assert (result["exit"], result["signal"], result["finished"]) == (0, None, True)
    assert [hit["rule"] for hit in result["comparison"]["detectors"]["gone"]] == ["null-pointer"]
    backslice("verify", "fixed")
    again = backslice("alter", "fixed", "--suppress", f"{at('add')}#3", "--no-detect", "--json")
    assert json.loads(again.stdout)["stdout"] == "home has 5\nadded home\nadded locked\narchived\n"
    assert not list((workspace / ".backslice" / "branches").iterdir())
