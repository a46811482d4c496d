"""Fast-forwarding runs of 100,000 requests that fail because of a few early ones."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

from backslice.commands import execute
from backslice.record.recorder import Launch, Recorder
from backslice.session import Debugger

from benchmarks.harness import Bench, Figure
from benchmarks.meters import cost_of
from tests.support import debian, find_marks, services
from tests.support.programs import PROGRAMS

_REQUESTS = 100_000
_CAUSES = 37, 412


def run(bench: Bench) -> Iterator[Figure]:
    count = max(round(_REQUESTS * bench.scale), 1000)
    requests = services.requests(count, *_CAUSES)
    cause = find_marks((PROGRAMS / "reduce/requests.h").read_text())["cause"]
    recorders: dict[str, Callable[[list[bytes], Path], Path]] = {
        "command loop": services.record_command_loop,
        "server": services.record_server,
    }
    for name, record in recorders.items():
        yield from _measure(bench, name, record(requests, bench.fresh_path()), cause)
    yield from _measure(bench, "Lua's prompt", _record_lua(bench, count // 10), None)


def _measure(bench: Bench, name: str, folder: Path, cause: int | None) -> Iterator[Figure]:
    short, done = bench.fresh_path(), {}
    with Debugger.open(folder) as debugger:
        cost = cost_of(lambda: done.update(execute(debugger, f"fast-forward -o {short}").data))
    factor = done["instructions_before"] / done["instructions_after"]
    yield Figure(f"{name}: instructions before", done["instructions_before"] / 1e6, "million")
    yield Figure(f"{name}: events before", done["events_before"], "")
    yield Figure(f"{name}: events after", done["events_after"], "")
    yield Figure(f"{name}: instructions before / after", factor, at_least=100 if cause else None)
    yield Figure(f"{name}: the reduction{', traced' * done['traced']}", cost, "s")
    if cause:
        yield Figure(f"{name}: slicing the whole run", cost_of(lambda: _slice(bench, folder)), "s")
        if not any(line["line"] == cause for line in _slice(bench, short)):
            raise RuntimeError(f"the slice of the shorter {name} lacks the root cause")


def _slice(bench: Bench, folder: Path) -> Any:
    with chdir(bench.scratch), Debugger.open(folder) as debugger:
        debugger.goto_end()
        return execute(debugger, "slice").data["lines"]


def _record_lua(bench: Bench, count: int) -> Path:
    """A socket of packets gives it one line for each read, as a terminal would."""
    lines = [f"total = (total or 0) + {number}\n" for number in range(count)]
    lines[_CAUSES[0]] = "status = 3\n"
    lines.append("os.exit(status or 0)\n")
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    folder, argv = bench.fresh_path(), [str(debian.build("lua5.4", "-O2").path), "-i"]
    with (
        ours,
        theirs,
        Path(os.devnull).open("wb") as sink,
        Recorder(Launch(argv, stdin=theirs.fileno(), stdout=sink.fileno()), folder) as recorder,
    ):
        for line in lines:
            ours.send(line.encode())
        recorder.wait()
    return folder
