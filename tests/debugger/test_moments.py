import pytest
from backslice.errors import BacksliceError
from backslice.session import Location, parse_location

from tests.support import compile_program, record


@pytest.mark.parametrize(
    ("text", "location"),
    [
        ("a.c:12", Location("a.c", 12)),
        (" src/my file.c:12:5#-1 ", Location("src/my file.c", 12, 5, -1)),
        ("a#b:c.c:3#20", Location("a#b:c.c", 3, None, 20)),
    ],
)
def test_locations_are_parsed(text, location):
    assert parse_location(text) == location


@pytest.mark.parametrize(
    "text", ["", "a.c", ":3", "a.c:0", "a.c:1#0", "a.c:1#", "a.c:" + "9" * 5000]
)
def test_bad_locations_are_refused(text):
    with pytest.raises(BacksliceError):
        parse_location(text)


def test_counts_equal_those_that_the_program_keeps(ledger, ledger_recording):
    text = ledger.program.source.read_text().splitlines()[ledger.program.line("parity") - 1]
    statements = [f"{{parity}}:{text.index(name) + 1}" for name in ("odd", "even")]
    places = ["{deposit}", "{laps}", "{tree}", *statements]
    totals = [ledger.run(f"instance {place}").data["total"] for place in places]
    assert totals == [int(count) for count in ledger_recording.stdout.split()[-5:]]
    # Returning into a line from a call does not count.
    assert ledger.run("instance {loop}").data["total"] == 10


def test_goto_stops_before_the_execution_that_instance_reports(ledger):
    for written, number in (("#1", 1), ("#7", 7), ("#-1", 10), ("", 10), ("#-10", 1)):
        ledger.run("goto {deposit}" + written)
        assert ledger.is_at("deposit") and ledger.value("calls") == number - 1
        assert ledger.run("instance").data["instance"] == number
        assert ledger.run("instance {credit}").data["instance"] == number - 1


def test_instance_is_that_of_the_selected_frame(ledger):
    ledger.run("goto {tree}#-1")
    numbers = [ledger.run(f"frame {level}", "instance").data["instance"] for level in range(4)]
    assert numbers == [15, 13, 9, 1]


def test_executions_are_numbered_over_all_threads(debug):
    program = compile_program("debugger/workers.c")
    session = debug(program)
    total = int(record(program).stdout.split()[0])
    assert session.run("instance {count}").data["total"] == total
    stops = [session.stop(f"goto {{count}}#{n}") for n in range(1, total + 1)]
    assert [stop.clock for stop in stops] == sorted({stop.clock for stop in stops})
    assert sorted(stop.thread for stop in stops) == [2, 2, 2, 3, 3, 3, 4, 4, 4]


@pytest.mark.full
def test_goto_shows_the_frame_of_its_line(debug):
    session = debug(compile_program("debugger/calls.c"))
    for mark in ("inlined", "clamp", "twice"):
        session.run(f"goto {{{mark}}}#2")
        assert session.is_at(mark)
    assert session.value("x") == 3
    assert session.run("instance {inlined}").data["total"] == 3


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("{deposit}#11", "ran only 10 times"),
        ("{deposit}#-11", "ran only 10 times"),
        ("{never}", "never ran"),
        ("{blank}", "no code of its own. Try line"),
        ("{parity}:200", "no code at column 200"),
        ("missing.c:1", "missing.c"),
        ("999999999999", "the run spans"),
        ("somewhere", "not a location"),
    ],
)
def test_a_moment_that_does_not_exist_is_refused(ledger, where, message):
    clock = ledger.stop("goto {open}").clock
    with pytest.raises(BacksliceError, match=message):
        ledger.run(f"goto {where}")
    assert ledger.debugger.clock == clock


def test_when_gives_a_clock_that_goto_takes(ledger):
    clock = ledger.run("goto {credit}#4", "when").data["clock"]
    ledger.run("goto end", f"goto {clock:,}")
    assert ledger.is_at("credit") and ledger.value("amount") == 30


def test_checkpoints(ledger):
    ledger.run("goto {credit}#3", "checkpoint", "checkpoint same", "goto {credit}#8")
    late = ledger.run("checkpoint late").data
    ledger.run("goto end", "rollback 1")
    assert ledger.value("amount") == 20
    ledger.run("cdelete 1", "rollback")
    assert ledger.value("amount") == 70
    assert late["clock"] in ledger.debugger.timeline.checkpoints()
    listed = ledger.run("info checkpoints").data["checkpoints"]
    assert [each["name"] for each in listed] == ["same", "late"]
    with pytest.raises(BacksliceError, match="no checkpoint `1`"):
        ledger.run("rollback 1")
