"""Asks a recording questions as a console does, and names the answers' lines by their marks."""

from contextlib import contextmanager

from backslice import commands
from backslice.session import Debugger

from tests.support import find_marks, record


class Asker:
    def __init__(self, debugger, recorded):
        self.debugger, self.recorded = debugger, recorded
        marks = find_marks(recorded.program.source.read_text())
        self._marks = {line: mark for mark, line in marks.items()}

    def data(self, line):
        return commands.execute(self.debugger, line).data

    def text(self, line):
        return commands.execute(self.debugger, line).text.plain

    def mark(self, place):
        return self._marks.get(place["line"], place["line"])

    def origins(self, question=""):
        """Where each chain of a `why` ends."""
        answer = self.data(f"why {question}")
        return [self.mark(each["chain"][-1]) for each in (answer, *answer["others"])]

    def sliced(self, question=""):
        return {self.mark(each) for each in self.data(f"slice {question}")["lines"]}

    def printers(self, text):
        return [self.mark(each) for each in self.data(f"find --no-go {text}")["matches"]]


@contextmanager
def asking(program, *args, folder):
    """With the cursor at the end of the run."""
    recorded = record(program, *args, folder=folder)
    with Debugger.open(recorded.folder) as debugger:
        debugger.goto_end()
        yield Asker(debugger, recorded)
