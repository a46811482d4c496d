"""A recording with its symbols, and a cursor that goes to marked lines."""

from contextlib import contextmanager
from dataclasses import dataclass

from backslice.replay.timeline.probes import CodeProbe, Reason
from backslice.replay.timeline.timeline import Timeline
from backslice.symbols.descriptions import Place
from backslice.symbols.symbols import Symbols

from tests.support import Program, compile_program


@dataclass
class Cursor:
    program: Program
    timeline: Timeline
    symbols: Symbols

    @property
    def code(self):
        return self.symbols.code

    def place(self, mark):
        return Place(str(self.program.source), self.program.line(mark))

    def sites(self, mark):
        return self.code.resolve_line(self.program.source.name, self.program.line(mark))

    def run_to(self, sites):
        assert (
            self.timeline.forward([CodeProbe(site.address) for site in sites]).reason == Reason.HIT
        )

    def go(self, mark):
        """Moves to the line's first execution, and returns the symbols."""
        self.timeline.seek(0)
        self.run_to(self.sites(mark))
        return self.symbols


@contextmanager
def cursor_on(recorded, source_map=None):
    with (
        recorded.open() as recording,
        Timeline(recording) as timeline,
        Symbols(timeline, source_map) as symbols,
    ):
        yield Cursor(recorded.program, timeline, symbols)


def by_name(values):
    return {value.name: value for value in values}


def plugin(number):
    return compile_program("symbols/plugin.c", flags=("-shared", "-fPIC", f"-DNUMBER={number}"))
