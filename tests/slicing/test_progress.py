"""A long `why` tells its hops as it finds them."""

from backslice import commands
from backslice.analyses.slicing import session
from backslice.session import Debugger

from tests.debugger.sessions import Heard
from tests.support import record
from tests.support.programs import compile_source

FAR = """int origin, copy;
static void wait(int n) { for (volatile int i = 0; i < n; i++) {} }
int main(void) {
    origin = 5;
    wait(500000);
    copy = origin;
    wait(100);
    return copy - 5;
}
"""


def test_hops_are_told_before_the_origin_is_found(module_workspace, monkeypatch):
    monkeypatch.setattr(session, "_PATIENCE_SECONDS", 0)
    with Debugger.open(record(compile_source(FAR, "far.c")).folder, listener=Heard()) as debugger:
        commands.execute(debugger, "why copy --at far.c:8")
        told = [line.split()[2] for line in debugger.listener.logs]
    assert told[:2] == ["far.c:8", "far.c:6"]
