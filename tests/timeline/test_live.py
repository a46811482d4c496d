"""A live program obeys the same stops as a replay, and runs no further than the cursor."""

import os
import threading
from contextlib import contextmanager

from backslice.format.recording import Recording
from backslice.record.recorder import Launch, Recorder
from backslice.replay.timeline.probes import CodeProbe, Reason, Step, WatchProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.replay.timeline.verify import verify

from tests.support import compile_program
from tests.timeline.trace import symbols_of


@contextmanager
def live(folder):
    program = compile_program("timeline/journey.c", flags=["-static", "-pthread"])
    source, sink = os.pipe()
    with (
        os.fdopen(source),
        os.fdopen(sink, "wb", buffering=0) as keyboard,
        Recorder(Launch([str(program.path)], stdin=source), folder, paused=True) as recorder,
        Timeline(recorder.recording, recorder=recorder) as timeline,
    ):
        yield timeline, symbols_of(program.path), keyboard


def test_the_program_stops_where_the_cursor_does(tmp_path):
    with live(tmp_path / "run") as (timeline, symbols, keyboard):
        keyboard.write(b"abc")
        probes = [CodeProbe(symbols["fibonacci"].start), WatchProbe(symbols["total"])]
        clocks = []
        while (stop := timeline.forward(probes)).reason is Reason.HIT:
            assert timeline.recording.end == stop.clock
            clocks.append(stop.hits[0].clock)
        assert (stop.reason, timeline.live, timeline.recording.exit_code) == (Reason.END, False, 0)
        assert clocks == [hit.clock for hit in timeline.scan(probes)]
    with Recording.open(tmp_path / "run") as recording:
        assert recording.complete
        verify(recording)


def test_live_steps_are_those_of_the_replay(tmp_path):
    with live(tmp_path / "run") as (timeline, symbols, keyboard):
        keyboard.write(b"abc")
        start = timeline.forward([CodeProbe(symbols["journey"].start)]).clock

        def walk():
            clocks = []
            while symbols["journey"].start <= timeline.registers(1).pc < symbols["journey"].end:
                clocks.append(timeline.forward(step=Step(1)).clock)
            return clocks

        first = walk()
        assert timeline.recording.end == first[-1]
        timeline.seek(start)
        assert walk() == first


def test_a_program_that_waits_for_input_can_be_paused_and_resumed(tmp_path):
    with live(tmp_path / "run") as (timeline, symbols, keyboard):
        timeline.forward([CodeProbe(symbols["read"].start)])
        threading.Timer(0.3, timeline.interrupt).start()
        assert timeline.forward().reason is Reason.INTERRUPTED
        timeline.clear_interrupt()
        assert timeline.backward([CodeProbe(symbols["add"].start)]).reason is Reason.HIT
        keyboard.write(b"abc")
        stop = timeline.forward([WatchProbe(symbols["inbox"])])
        assert stop.hits[0].by_syscall
        assert timeline.read_memory(symbols["inbox"].start, 3) == b"abc"
        assert timeline.live
