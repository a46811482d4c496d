import json

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.findings.store import load, stored_paths
from backslice.session import Debugger
from backslice.symbols.errors import AmbiguousFile

from tests.support import backslice, compile_program, compile_source, find_marks, record

TOTAL = {"end", "read", "add", "start", "loop", "fee", "fee_entry", "rate"}
"""`read` is there because it could have returned early."""


@pytest.fixture
def run(debugger, ledger, module_workspace):
    """Runs a command at the program's last line, with no slices, regions or findings."""
    execute(debugger, "sdelete all")
    for path in stored_paths(module_workspace):
        path.unlink()
    execute(debugger, "record clear")
    debugger.goto_location(ledger.location("end"))
    return lambda line: execute(debugger, line).data


@pytest.fixture
def marks(ledger):
    names = {line: mark for mark, line in find_marks(ledger.source.read_text()).items()}
    return lambda places: [names.get(place["line"]) for place in places]


def test_lines_are_ranked_counted_and_published(run, marks, module_workspace):
    found = run("slice total")
    assert set(marks(found["lines"])) == TOTAL
    assert marks(found["lines"])[:2] == ["end", "add"]
    distances = [line["distance"] for line in found["lines"]]
    assert distances == sorted(distances)
    assert found["lines"][1]["count"] == 3

    [finding] = map(load, stored_paths(module_workspace))
    assert [mark.place.line for mark in finding.marks] == [each["line"] for each in found["lines"]]
    assert ("total", "13") in [(each.name, each.value) for each in finding.marks[1].values]
    run("sdelete")
    assert stored_paths(module_workspace) == []


def test_a_line_uses_what_its_library_call_prints_and_not_what_earlier_ones_did(run, marks, ledger):
    found = set(marks(run(f"slice --at {ledger.location('print')}")["lines"]))
    assert {"print", "label", "add"} <= found
    assert not {"print_noise", "noise"} & found


def test_memory_and_registers_are_criteria(run, marks, ledger):
    assert set(marks(run("slice &second.id,4 --kind value")["lines"])) == {
        "end",
        "struct_copy",
        "id",
    }
    found = run(f"slice $edi --kind=value --at {ledger.location('fee_entry')}#1")
    assert marks(found["lines"]) == ["fee_entry", "add", "rate"]


def test_pruning_removes_what_only_that_variable_brought(run, marks):
    run("slice total")
    assert set(marks(run("prune rate")["lines"])) == TOTAL - {"rate", "fee_entry"}
    with pytest.raises(BacksliceError, match="No line of the slice reads `noise`"):
        run("prune noise")


def test_stepping_visits_each_instance_once(run, marks):
    found = run("slice total --kind value")
    first = run("info instances --count 4")
    rest = run(f"info instances --before {first['next']}")
    instances = first["instances"] + rest["instances"]
    assert (len(instances), rest["next"]) == (found["instances"], None)
    assert [run("sprev")["stop"]["clock"] for _ in instances[1:]] == [
        each["clock"] for each in instances[1:]
    ]
    with pytest.raises(BacksliceError, match="nothing earlier"):
        run("sprev")
    assert run("snext")["stop"]["clock"] == instances[-2]["clock"]


def test_sbreak_stops_only_at_instances_of_the_slice(run, marks, ledger):
    found = run(f"slice total --at {ledger.location('add')}#3")
    run(f"sbreak {found['id']} {marks(found['lines']).index('fee') + 1}")
    stops = [run("reverse-continue")["stop"] for _ in range(3)]
    assert marks(stop["place"] for stop in stops[:2]) == ["fee", "fee"]
    assert stops[2]["cause"] == "start"
    assert run("continue")["stop"]["clock"] == stops[1]["clock"]


def test_edges_have_kinds_and_values_and_can_be_followed(run, marks, ledger):
    run(f"goto {ledger.location('add')}#2")
    edges = run("info edges")["edges"]
    found = [(e["kind"], e["variable"], e["value"], *marks([e])) for e in edges]
    assert {("compute", "total", "6", "add"), ("copy", "rate", "3", "rate")} <= set(found)
    assert ("control", "", None, "loop") in found
    number = marks(edges).index("rate") + 1
    assert marks([run(f"follow {number}")["stop"]["place"]]) == ["rate"]


def test_regions_confine_a_slice(run, marks, ledger):
    run(f"goto {ledger.location('add')}#3")
    run("record on")
    run(f"goto {ledger.location('end')}")
    run("record off")
    found = run("slice total")
    assert set(marks(found["lines"])) == {"end", "add", "fee", "fee_entry"}
    assert run("why id")["end"] == "outside the recorded regions"


def test_slices_are_saved_and_exported(run, recorded, module_workspace):
    found = run("slice total")
    with Debugger.open(recorded.folder) as again:
        assert execute(again, f"info slice {found['id']}").data == found
        execute(again, "sexport out.json")
        execute(again, "sexport out.dot")
    graph = json.loads((module_workspace / "out.json").read_text())
    assert graph["lines"] == found["lines"]
    assert {edge["kind"] for edge in graph["edges"]} == {"copy", "compute", "control"}
    assert 'n1 -> n2 [style=bold, label="copy total"]' in (module_workspace / "out.dot").read_text()

    [saved] = recorded.folder.glob("slices/*/*.slice")
    saved.write_bytes(saved.read_bytes()[:-9])
    with Debugger.open(recorded.folder) as again, pytest.raises(BacksliceError, match="damaged"):
        execute(again, "snext")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("slice nothing", "No symbol .nothing."),
        ("slice total --at {never}", "never ran"),
        ("why total --at {add}#4", "ran only 3 times"),
        ("slice total --at other.c:3", "other.c"),
        ("slice total --kind thin", "no kind of slice"),
        ("slice total --near 3", "no option `--near`"),
        ("slice 0,8", "Cannot access memory"),
        ("slice $rip", "cannot be followed"),
        ("why", "Say which value"),
        ("snext 99", "no slice"),
        ("record off", "No region is open"),
        ("sexport out.txt", "must end in"),
    ],
)
def test_bad_input_is_explained(run, ledger, line, message):
    with pytest.raises(BacksliceError, match=message):
        run(line.format(never=ledger.location("never"), add=ledger.location("add")))


def test_the_command_line(recorded, ledger, marks, module_workspace):
    at = ("--at", ledger.location("end"))
    done = backslice("slice", recorded.folder, "total", *at, "--prune", "rate", "--json")
    assert set(marks(json.loads(done.stdout)["lines"])) == TOTAL - {"rate", "fee_entry"}
    shown = backslice("why", recorded.folder, "id", *at).stdout
    assert "first.id = 7;" in shown
    assert shown.endswith("The value is a constant.\n")
    assert "did not crash" in backslice("slice", recorded.folder, status=2).stderr


LONG = """
volatile unsigned long sum, step;
__attribute__((noipa)) int finish(int gone)
{
    step = gone * 2;
    sum += step; /* @last */
    __asm__ volatile("" : : : "rdi", "rax", "rdx");
    return sum == 0; /* @end */
}
int main(void)
{
    step = 3; /* @early */
    for (int i = 0; i < 2500000; i++)
        sum += step; /* @add */
    return finish(sum % 7);
}
"""


@pytest.mark.full
def test_a_slice_spans_intervals_and_keeps_what_it_has_when_cancelled(module_workspace, tmp_path):
    program = compile_source(LONG, flags=["-O1"])
    with Debugger.open(record(program, folder=tmp_path).folder) as debugger:
        debugger.goto_location(program.location("end"))
        with pytest.raises(BacksliceError, match="optimised out"):
            execute(debugger, "why gone")
        whole = execute(debugger, "slice sum --kind value").data
        counts = {line["line"]: line["count"] for line in whole["lines"]}
        assert (counts[program.line("add")], counts[program.line("early")]) == (2500000, 1)

        def interrupt_the_walk(done, total):
            if total > 10_000_000 and done > 1_000_000:
                debugger.interrupt()

        debugger.timeline.progress = interrupt_the_walk
        partial = execute(debugger, "slice sum").data
        lines = {line["line"] for line in partial["lines"]}
        assert partial["partial"]
        assert program.line("last") in lines
        assert program.line("early") not in lines


INTERLEAVED = """
#include <stdio.h>
volatile int first, second, other;
int main(void)
{
    first = 1;  /* @first */
    second = 2; /* @second */
    int a = first * 3, b = second * 5;
    other = 9;  /* @other */
    printf("%d %d\\n", a + 1, b + 2); /* @print */
    return 0;
}
"""


def test_a_line_that_the_optimiser_split_is_sliced_whole(module_workspace, tmp_path):
    program = compile_source(INTERLEAVED, flags=["-O2"])
    with Debugger.open(record(program, folder=tmp_path).folder) as debugger:
        found = execute(debugger, f"slice --at {program.location('print')}").data
    lines = {line["line"] for line in found["lines"]}
    assert {program.line("first"), program.line("second")} <= lines
    assert program.line("other") not in lines


def test_an_ambiguous_file_is_refused(module_workspace, tmp_path):
    sources = [tmp_path / folder / "same.c" for folder in ("one", "two")]
    for source, text in zip(
        sources, ("int main(void) { return 0; }", "void f(void) {}"), strict=True
    ):
        source.parent.mkdir()
        source.write_text(text)
    recorded = record(compile_program(*sources), folder=tmp_path)
    with Debugger.open(recorded.folder) as debugger, pytest.raises(AmbiguousFile, match="two"):
        execute(debugger, "slice --at same.c:1")
