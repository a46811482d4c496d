"""Searches pass over the history in which their code had never run."""

import pytest
from backslice.model import Range
from backslice.replay.timeline.probes import CodeProbe, LineProbe, WatchProbe
from backslice.replay.timeline.timeline import Timeline

from tests.support import compile_program, record
from tests.timeline.trace import symbols_of

ANY_CODE = WatchProbe(Range(8, 9))
"""Never hits, but any code could make it."""


@pytest.fixture(scope="module")
def run():
    program = compile_program("timeline/journey.c", flags=["-no-pie", "-pthread"])
    with record(program, stdin=b"abc").open() as recording, Timeline(recording) as timeline:
        timeline.seek(recording.end)
        for clock in range(timeline.driver.loaded + 1, recording.end, 997):
            timeline.seek(clock)
            timeline.pin()
        yield timeline, symbols_of(program.path)


@pytest.mark.parametrize("name", ["_start", "main", "add", "on_signal", "on_fault", "helper"])
def test_a_scan_finds_the_same_hits(run, name):
    timeline, symbols = run
    probes = [CodeProbe(symbols[name].start), LineProbe((symbols[name],))]
    hits = list(timeline.scan(probes))
    assert hits and hits == list(timeline.scan([*probes, ANY_CODE]))


def test_a_scan_for_late_code_replays_little(run):
    timeline, symbols = run
    before = timeline.replayed
    [hit] = timeline.scan([CodeProbe(symbols["finish"].start)])
    assert timeline.replayed - before < timeline.recording.end - hit.clock + 2000
