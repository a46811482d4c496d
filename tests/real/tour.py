"""What a new user does with a crash: verify, look, step back, ask why, slice, check and switch.

The programs crash at `@crash`, just after `@before`, on a null pointer that is made at `@origin`
because of the condition at `@guard`. With that switched, they pass.
"""

from backslice import commands
from backslice.replay.timeline.verify import verify
from backslice.session import Debugger

from tests.support import find_marks

_MOST_STEPS_IN_A_LINE = 12


def marks_in(*sources):
    return {
        name: (source.name, line)
        for source in sources
        for name, line in find_marks(source.read_text()).items()
    }


def places(entries):
    return [(each["file"].rpartition("/")[2], each["line"]) for each in entries if each]


def take_tour(folder, *sources, optimised=False, errors=(), instance=-1):
    """`errors` are the marks at which `check` must find something, besides the null pointer."""
    marks = marks_in(*sources)
    with Debugger.open(folder) as debugger:

        def run(line):
            return commands.execute(debugger, line).data

        verify(debugger.recording)
        run("goto end")
        stack = places(frame["place"] for frame in run("backtrace")["frames"])
        assert marks["crash"] in stack[:2]

        sliced = commands.execute(debugger, "slice")
        assert sliced.text.plain.splitlines()[1].index("Source") < 100, "the table is too wide"
        chain, lines = places(run("why")["chain"]), places(sliced.data["lines"])
        # An optimiser may give the instruction of either line to a neighbour.
        assert {marks["origin"], marks["guard"]} & {*lines}
        assert marks.get("unrelated") not in lines
        if not optimised:
            assert chain[-1] == marks["origin"]
            assert marks["guard"] in lines

        found = sorted(places(run("detect run")["findings"]))
        assert found == sorted([stack[0], *(marks[name] for name in errors)])

        stops = []
        while marks["before"] not in stops:
            assert len(stops) < _MOST_STEPS_IN_A_LINE, stops
            run("reverse-next")
            stops += places(frame["place"] for frame in run("backtrace 1")["frames"])

        if not optimised:
            run("goto end")
            run("switch {}:{} {}".format(*marks["guard"], instance))
            assert debugger.recording.exit_code == 0
