"""A current C library works too. Its threads have other guards below their stacks."""

import pytest
from backslice.replay.sandbox import SetMemory

from tests.branching.checks import address_of, checked_branch, clocks_of, opened
from tests.support import backslice, compile_source, record
from tests.support.debian import newest_glibc

pytestmark = pytest.mark.full

SOURCE = """
#include <pthread.h>
#include <stdio.h>
char is_endless;
long descend(long depth) { return is_endless || depth < 10 ? descend(depth + 1) + 1 : 0; }
void *work(void *unused) { return (void *)descend(0); }
int main(int argc, char **argv)
{
    is_endless |= argc > 1;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        void *depth;
        pthread_create(&thread, &small, work, NULL);
        pthread_join(thread, &depth);
        printf("%ld\\n", (long)depth);
    }
}
"""


def test_threads_run_and_overflow_their_stacks_as_they_do_natively(tmp_path):
    library = newest_glibc()
    linking = f"-Wl,-rpath={library},--dynamic-linker={library}/ld-linux-x86-64.so.2"
    program = compile_source(SOURCE, flags=[linking])
    run = record(program)
    assert run.stdout == program.run().stdout == b"10\n" * 3
    backslice("verify", run.folder)
    with opened(run) as timeline:
        endless = SetMemory(address_of(timeline, "is_endless"), b"\1")
        branch = checked_branch(timeline, clocks_of(timeline, "main")[0], [endless], tmp_path / "b")
    assert branch.outcome.signal.number == -program.run("endless").returncode == 11
    overflow = record(program, "endless").folder
    backslice("verify", overflow)
    assert "descend" in backslice("debug", overflow, "-c", "frame").stdout
