"""Has a released Backslice write one sample of each thing that it stores.

    python -m tests.formats.make_samples PATH/TO/ITS/python tests/formats/format-N

Run it once for each release that changes a stored format. Old samples are never made again.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.formats.samples import HOME, KITCHEN

FLAGS = ["-g", "-O0", "-static", "-nostdlib", "-ffreestanding", "-fno-stack-protector"]
NO_TRACE_OF_THE_MACHINE = ["-fno-ident", "-gno-record-gcc-switches"]
# The program inherits the environment that Backslice started with, which is empty. These two are
# set later, for Backslice alone.
SETTINGS = {"PATH": os.defpath, "XDG_CACHE_HOME": str(HOME / "cache")}
MAIN = (
    f"import os; os.environ.update({SETTINGS}); from backslice.cli.main import main; exit(main())"
)


def make_samples(python, target):
    def backslice(*words, status=0, **options):
        done = subprocess.run([python, "-c", MAIN, *words], cwd=HOME, env={}, **options)
        assert done.returncode == status, words

    at = KITCHEN.location
    shutil.copy(KITCHEN.source, HOME)
    shutil.copy(KITCHEN.source.with_suffix(".rules"), HOME)
    build = ["gcc", *FLAGS, *NO_TRACE_OF_THE_MACHINE, "kitchen.c", "-o", "kitchen"]
    subprocess.run(build, cwd=HOME, check=True)
    # The program's descriptors are recorded by name, so all three are pipes.
    for name, orders in (("run", b"34\n"), ("snapshot", b"34!\n")):
        pipes = {"input": orders, "capture_output": True}
        backslice("record", "-o", name, "--", "./kitchen", status=139, **pipes)
    backslice("snapshot", "snapshot")
    backslice("alter", "run", "--switch", at("guard"), "-o", "branch")
    backslice("cut", "run", "--from", at("cook") + "#3", "-o", "region")
    backslice("slice", "run", "total", "--at", at("report"))
    backslice("cut", "run", "--slice", "1", "-o", "slice")
    backslice("why", "run")
    backslice("check", "run", "--rules", "kitchen.rules", status=1)
    backslice("search", "run")
    backslice("inputs", "run")
    for name in ("run", "snapshot", "branch", "region", "slice"):
        shutil.copytree(HOME / name, target / name)
    shutil.copytree(HOME / ".backslice" / "findings", target / "findings")
    shutil.copy(HOME / "kitchen.rules", target)


if __name__ == "__main__":
    HOME.mkdir()
    try:
        (HOME / ".git").mkdir()
        make_samples(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
    finally:
        shutil.rmtree(HOME)
