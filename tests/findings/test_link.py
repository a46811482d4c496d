import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from backslice.errors import BacksliceError
from backslice.findings.finding import Run
from backslice.findings.link import LinkError, LinkServer, NoAdapter, find_adapter, has_adapter
from msgspec.structs import replace

RUN = Run("r", "/runs/first", 1)
BRANCH = replace(RUN, branch="2")


def serve(workspace, run=RUN, name="adapter", **more):
    more.setdefault("execute", lambda line: f"{name}: {line}")
    return LinkServer(workspace, current=lambda: run, **more)


def sockets(workspace):
    return list((workspace / ".backslice/link").iterdir())


def test_a_private_socket_in_a_workspace_with_a_long_path(tmp_path):
    workspace = tmp_path / ("é " * 70) / ("x" * 200)
    workspace.mkdir(parents=True)
    with serve(workspace, recorded={"/a.c": Path("/copy.c")}.get):
        adapter = find_adapter(workspace, RUN)
        assert adapter.execute("print 'é\n'") == "adapter: print 'é\n'"
        assert adapter.recorded_copy("/a.c") == Path("/copy.c")
        assert adapter.recorded_copy("/b.c") is None
        [path] = sockets(workspace)
        assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0
    assert not has_adapter(workspace)
    with pytest.raises(LinkError, match="went away"):
        adapter.execute("snext")


def test_a_command_goes_to_the_adapter_with_that_run(tmp_path):
    other = replace(RUN, recording="other")
    runs = {"original": RUN, "branch": BRANCH, "other": other}
    with (
        serve(tmp_path, RUN, "original"),
        serve(tmp_path, BRANCH, "branch"),
        serve(tmp_path, other, "other"),
        serve(tmp_path, None, "not ready"),
    ):
        for name, run in runs.items():
            assert find_adapter(tmp_path, run).execute("x") == f"{name}: x"
        with pytest.raises(NoAdapter, match="/runs/first"):
            find_adapter(tmp_path, replace(RUN, recording="closed"))


def test_a_clock_is_never_used_in_another_history(tmp_path):
    with serve(tmp_path, BRANCH), pytest.raises(LinkError, match=r"original run.*branch 2"):
        find_adapter(tmp_path, RUN).execute("goto 5")
    calls = []
    with serve(tmp_path, BRANCH, enter=calls.append, execute=lambda line: calls.append(line) or ""):
        find_adapter(tmp_path, RUN).execute("goto 5")
    assert calls == [RUN, "goto 5"]


def test_an_adapter_that_has_moved_on_refuses(tmp_path):
    runs = [RUN]
    with LinkServer(tmp_path, current=lambda: runs[-1], execute=str):
        adapter = find_adapter(tmp_path)
        runs.append(replace(RUN, recording="restarted"))
        with pytest.raises(LinkError, match="closed that recording"):
            adapter.execute("goto 5")


@pytest.mark.parametrize(
    ("error", "message"), [(BacksliceError("No slice."), "^No slice"), (KeyError(1), "Internal")]
)
def test_a_failed_command_is_answered(tmp_path, error, message):
    def fail(line):
        raise error

    with serve(tmp_path, execute=fail), pytest.raises(LinkError, match=message):
        find_adapter(tmp_path).execute("snext")


def test_an_adapter_that_dies_is_reported_and_its_socket_removed(tmp_path):
    code = """if True:
        import os, pathlib, sys
        from backslice.findings.link import LinkServer, Run
        LinkServer(pathlib.Path(), current=lambda: Run("r", "", 1), execute=lambda _: os._exit(9))
        print(flush=True)
        sys.stdin.read()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        with pytest.raises(LinkError, match="went away"):
            find_adapter(tmp_path, RUN).execute("snext")
    assert len(sockets(tmp_path)) == 1
    with pytest.raises(NoAdapter):
        find_adapter(tmp_path)
    assert sockets(tmp_path) == []


def test_bad_and_silent_clients_do_not_stop_the_adapter(tmp_path, monkeypatch):
    def connect():
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(sockets(tmp_path)[0].name)
        return connection

    with serve(tmp_path):
        monkeypatch.chdir(tmp_path / ".backslice/link")
        with connect(), connect() as garbled, connect() as newer:
            garbled.sendall(b"\xff{\n")
            newer.sendall(b'{"version": 99}\n')
            assert garbled.recv(100) == b""
            assert b"Restart both" in newer.recv(1000)
            assert find_adapter(tmp_path).execute("x") == "adapter: x"


def test_another_users_adapter_is_not_used(tmp_path, monkeypatch):
    with serve(tmp_path):
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        with pytest.raises(NoAdapter):
            find_adapter(tmp_path)


def test_a_workspace_that_cannot_hold_a_socket_is_an_error(tmp_path):
    (tmp_path / ".backslice").mkdir()
    (tmp_path / ".backslice/link").touch()
    with pytest.raises(LinkError, match="debug console"):
        serve(tmp_path)
