"""No privileges, awkward paths, and company in the workspace."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import compile_program, script
from tests.support.dap_client import DapClient

# Root without capabilities is held to file modes and limits as any user is, and can still reach
# a Python that lives in its home.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
SOURCES = ("real/shop.c", "real/stock.c")


@pytest.mark.full
def test_an_ordinary_user_with_awkward_folders_and_a_read_only_recording(tmp_path):
    home = tmp_path / "l'été de Zoë"
    program = compile_program(*SOURCES, folder=home)
    (home / "tmp").mkdir()

    def backslice(*arguments, status=0):
        done = subprocess.run(
            [*UNPRIVILEGED, script("backslice"), *arguments],
            cwd=home,
            env={**os.environ, "TMPDIR": str(home / "tmp"), "LC_ALL": "C"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    backslice("record", "-o", "la séance", "--", program.path, status=139)
    (home / "la séance").chmod(0o500)
    lines = ["slice", "detect run", "reverse-next", "switch stock.c:18"]
    shown = backslice("debug", *(word for line in lines for word in ("-c", line)))
    for expected in ("@origin", "cannot be saved", "heap-overflow", "exited with status 0"):
        assert expected in shown
    assert not list((home / "tmp").iterdir())


@pytest.mark.full
def test_two_debuggers_at_once_in_one_workspace(tmp_path):
    program = compile_program(*SOURCES, folder=tmp_path)

    def debug(client, budget):
        client.start({"program": str(program.path), "args": [budget]})
        assert "@origin" in client.console("slice")
        assert "exited with status 0" in client.console("switch stock.c:18")
        client.stop()
        client.console("goto stock.c:18")
        client.stop()
        return client.evaluate("budget")

    with DapClient(cwd=tmp_path) as first, DapClient(cwd=tmp_path) as second:
        with ThreadPoolExecutor() as pool:
            assert list(pool.map(debug, [first, second], ["11", "12"])) == ["11", "12"]
        first.request("disconnect")
        first.process.wait()
        second.move("stepBack")
        assert "= 12" in second.console("why budget")
    assert len(list((tmp_path / ".backslice" / "recordings").iterdir())) == 2
