"""Databases whose processes work together through shared memory record and replay."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.replay.checks import verify_every_process
from tests.support import backslice, compile_program, record

pytestmark = pytest.mark.full

SQLITE = """
sqlite3 db 'pragma journal_mode=wal; create table t(n)'
add() {
    { echo .timeout 60000; echo 'pragma synchronous=off; pragma mmap_size=100000000;'
      seq $1 2 200 | sed 's/.*/insert into t values(&); select sum(n) from t;/'; } > $1.sql
    sqlite3 -bail db < $1.sql >&2
}
add 1 & add 2; wait
sqlite3 db 'select count(*), sum(n) from t'
"""

POSTGRES = """
postgres -D data -k "$PWD" -c listen_addresses= -c fsync=off 2> log &
until grep -q 'ready to accept' log; do kill -0 $! || exit 1; sleep 0.5; done
ask() { psql -XAtq -h "$PWD" -d postgres -c "$1"; }
ask 'create table t as select n from generate_series(1, 1000) n'
ask 'select sum(n) from t'
kill -INT $!; wait
"""

AS_NOBODY = ["--reuid=nobody", "--regid=nogroup", "--clear-groups"]
AS_NOBODY += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]  # to write the recording


def test_lmdb_with_two_writers():
    run = record(compile_program("shared/lmdb_counter.c", flags=["-llmdb"]))
    assert run.stdout == b"%d\n" % sum(range(600))
    assert verify_every_process(run.folder) >= 2


def test_sqlite_in_wal_mode_with_two_writers():
    run = record("/bin/sh", "-ec", SQLITE)
    assert run.stdout == b"wal\n200|20100\n"
    assert verify_every_process(run.folder) > 4


@pytest.fixture
def cluster():
    """A folder with a new cluster, and the words that run a command as its owner."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as folder:
        owner = ["env", f"PATH={programs}:{os.environ['PATH']}"]
        if os.geteuid() == 0:  # The server refuses to run as root.
            shutil.chown(folder, "nobody")
            owner = ["setpriv", *AS_NOBODY, *owner]
        subprocess.run([*owner, "initdb", "-N", "data"], cwd=folder, check=True)
        yield Path(folder), owner


def test_a_postgresql_server_and_its_clients(cluster):
    folder, owner = cluster
    command = ["record", "-o", "recording", "--", *owner, "sh", "-ec", POSTGRES]
    assert backslice(*command, cwd=folder, timeout=600).stdout == "500500\n"
    assert verify_every_process(folder / "recording") > 10
