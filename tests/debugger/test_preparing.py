"""What is made ready early, or left until later, so that the next command answers quickly."""

import os
import signal

import pytest
from backslice import commands
from backslice.session import Debugger

from tests.support import compile_source, record
from tests.support.processes import children, is_alive, name_of, wait_until

pytestmark = pytest.mark.full
SOURCE = """
int main(void)
{
    long sum = 0;
    for (long i = 0; i < 80000000; i++)
        sum += i;
    if (sum > 0) /* @last */
        return 1;
    return 0;
}
"""


@pytest.fixture(scope="module")
def run():
    return record(compile_source(SOURCE))


def gdbs():
    """Not their own children, which have the same name until they run another program."""
    return {pid for pid in children(os.getpid()) if name_of(pid) == "gdb"}


def two_more_gdbs(before):
    wait_until(lambda: len(gdbs() - before) >= 2)
    return gdbs() - before


def test_gdb_starts_during_a_long_motion_and_is_replaced_if_it_dies(run):
    before = gdbs()
    with Debugger.open(run.folder) as debugger:
        debugger.goto_end()
        early = two_more_gdbs(before)
        assert len(early) == 2
        for pid in early:
            os.kill(pid, signal.SIGKILL)
        commands.execute(debugger, f"goto {run.program.location('last')}")
        assert debugger.symbols.evaluate("sum").number == 80_000_000 * 79_999_999 // 2


def test_a_gdb_that_was_never_asked_ends_with_the_session(run):
    before = gdbs()
    with Debugger.open(run.folder) as debugger:
        debugger.goto_end()
        early = two_more_gdbs(before)
    assert early
    assert not any(map(is_alive, early))


def test_a_branch_gets_earlier_checkpoints_when_it_needs_them(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Debugger.open(run.folder) as debugger:
        middle = debugger.recording.end // 2
        debugger.goto(middle)
        debugger.timeline.pin()
        debugger.goto_end()
        commands.execute(debugger, f"switch {run.program.location('last')}#-1")
        branch = debugger.timeline
        assert debugger.recording.exit_code == 0
        assert min(branch.checkpoints()) > middle
        branch.seek(middle + 1000)
        assert branch.replayed < middle // 10
