"""The sieve ends trials as the sandbox does, and lets none of them touch the machine."""

import psutil
import pytest
from backslice.analyses.explain.code import Code
from backslice.replay.sandbox import Ending, Invert, Redirect, SetMemory, Trials
from backslice.replay.sandbox.past.history import history_of
from backslice.replay.sandbox.sieve import Sieve
from backslice.session import Debugger

from tests.support import compile_program, record


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    program = compile_program("explain/ledger.c")
    kept = tmp_path_factory.mktemp("sieve") / "kept"
    kept.touch()
    with Debugger.open(record(program, kept, stdin=b"7 300 12 5\n").folder) as debugger:
        yield Ledger(program, debugger, kept)


class Ledger:
    def __init__(self, program, debugger, kept):
        self.program, self.debugger, self.kept = program, debugger, kept
        self.start = history_of(debugger.recording).loaded + 1
        self.code = Code(debugger.recording.modules())

    def sieve(self):
        return Sieve(self.debugger.timeline, self.start, 1000)

    def instructions(self, mark):
        symbols = self.debugger.symbols.code
        (site, *_) = symbols.resolve_line("ledger.c", self.program.line(mark))
        for address, end in symbols.line_ranges(symbols.place_at(site.address)):
            while address < end:
                yield self.code.at(address)
                address = self.code.at(address).next_ip

    def inverted(self, mark, **counts):
        jump = next(each for each in self.instructions(mark) if each.is_jcc_short_or_near)
        return [Redirect((Invert(jump.ip),), **counts)]

    def always(self, mark, opcode):
        jump = next(each for each in self.instructions(mark) if each.is_jcc_short)
        return [SetMemory(jump.ip, opcode)]

    def outcomes(self, sieve, *alterations):
        found = dict(sieve.map((self.start, each) for each in alterations))
        return [found[number] for number in range(len(alterations))]


def test_trials_end_as_in_the_sandbox(ledger):
    plans = [[], *(ledger.inverted("large", skip=n) for n in range(4)), ledger.inverted("base")]
    plans += [ledger.inverted("large", count=None), ledger.always("large", b"\xeb"), []]
    with ledger.sieve() as sieve, Trials(ledger.debugger.timeline) as trials:
        quick = [(each.exit_code, each.stdout) for each in ledger.outcomes(sieve, *plans)]
        slow = [
            (each.exit_code, each.stdout) for each in trials.map((ledger.start, p) for p in plans)
        ]
    assert quick == slow
    assert len(set(quick)) == 7


def test_a_trial_that_goes_wild_leaves_nothing_behind(ledger):
    wild = [ledger.always("even", b"\xeb"), ledger.always("base", b"\xeb")]
    wild += [ledger.always("large", b"\x0f\x0b"), ledger.inverted("removal")]
    with ledger.sieve() as sieve:
        endless, deep, killed, removing, same = ledger.outcomes(sieve, *wild, [])
        assert same.stdout == sieve.unaltered.stdout == b"4 263.0 4\n"
    assert endless.ending is Ending.ENDLESS
    assert deep.ending in (Ending.ENDLESS, Ending.MEMORY)
    assert (killed.signal.number, removing.exit_code, ledger.kept.exists()) == (4, 0, True)
    assert "sieve" not in [each.name() for each in psutil.Process().children()]


def test_other_inputs_show_which_instructions_they_reach(ledger):
    halving = next(ledger.instructions("halved")).ip
    with ledger.sieve() as sieve:
        inputs = sieve.with_inputs(ledger.debugger.recording.end, 0, [b"1 2", b"1 200", b""])
        runs = list(inputs.census([halving]))
        (altered,) = inputs.run(ledger.always("large", b"\xeb"), [1])
    assert [(each.outcome.stdout, each.has_run) for each in runs] == [
        (b"2 5.5 2\n", b"\0"),
        (b"2 152.5 2\n", b"\1"),
        (b"0 0.0 0\n", b"\0"),
    ]
    assert altered.stdout == b"2 302.5 2\n"


def test_what_threads_share_in_is_left_to_the_sandbox():
    with Debugger.open(record(compile_program("explain/faults.c"), "race", 1).folder) as debugger:
        start = history_of(debugger.recording).loaded + 1
        with Sieve(debugger.timeline, start, 1000) as sieve:
            assert list(sieve.map([(start, [])])) == [(0, None)]
