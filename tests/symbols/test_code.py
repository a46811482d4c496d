import re
import shutil
import subprocess
from itertools import pairwise

import pytest
from backslice.program.ranges import holds, merged
from backslice.record.recorder import Launch, Recorder
from backslice.replay.timeline.probes import CodeProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Place, Scope
from backslice.symbols.errors import AmbiguousFile, EvaluationError, LocationError

from tests.support import compile_program, compile_source, debian, record
from tests.symbols.cursor import cursor_on, plugin


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def covers(ranges, address):
    return any(holds(span, address) for span in ranges)


def test_rows_agree_with_addr2line(values):
    (site,) = values.code.resolve_function("inspect")
    function = values.code.function_at(site.address)
    assert (function.name, function.entry, function.body) == ("inspect", site.entry, site.address)
    assert merged(row.span for row in function.rows) == function.ranges
    assert all(one.span.end == other.span.start for one, other in pairwise(function.rows))
    addresses = [hex(row.span.start - site.module.bias) for row in function.rows]
    lines = re.findall(r":(\d+)", output("addr2line", "-s", "-e", values.program.path, *addresses))
    assert [row.place.line for row in function.rows] == list(map(int, lines))
    assert function.row_at(function.ranges[0].end) is None


def test_a_line_is_its_code_and_columns(values):
    place = values.place("loop")
    (code,) = values.code.line_code(place)
    assert len(code.ranges) == 2  # before the body, and after it
    assert code.ranges[0].start == values.sites("loop")[0].address
    text = values.program.source.read_text().splitlines()[place.line - 1]
    starts = {
        text[column - 1 :]
        for span, column in values.code.columns(code.function)
        if covers(code.ranges, span.start)
    }
    assert any(each.startswith("< 3") for each in starts)


def test_a_line_without_code_moves_to_the_next(values):
    assert values.sites("blank") == values.sites("loop")
    assert values.code.line_code(values.place("blank")) == []
    for line in (9999, 0, -1, 10**30):
        with pytest.raises(LocationError, match="no code at or after"):
            values.code.resolve_line("values.c", line)


def test_inlined_and_cold_code(optimised):
    code = optimised.code
    (site,) = optimised.sites("square")
    assert code.scopes_at(site.address) == [
        Scope(name, optimised.place(name)) for name in ("square", "area", "work")
    ]
    function = code.function_at(site.address)
    assert [(call.name, call.call, call.depth) for call in function.inlined_at(site.address)] == [
        ("area", optimised.place("work"), 1),
        ("square", optimised.place("area"), 2),
    ]
    assert covers(code.line_ranges(optimised.place("work")), site.address)
    assert not covers(code.line_ranges(optimised.place("after")), site.address)
    assert len(function.ranges) == 2
    assert code.function_at(optimised.sites("cold")[0].address) is function


@pytest.mark.parametrize("mark", ["work", "area", "square", "after", "consume"])
def test_sites_are_where_gdb_breaks(optimised, mark):
    command = f"break {optimised.program.location(mark)}"
    listing = output(
        "gdb", "-nx", "-batch", "-ex", command, "-ex", "info break", optimised.program.path
    )
    expected = {int(text, 16) for text in re.findall(r"y +(0x[0-9a-f]+)", listing)}
    assert {site.address - site.module.bias for site in optimised.sites(mark)} == expected


def test_project_ranges_leave_out_the_plt_and_the_c_library(values):
    ranges = values.code.project_ranges()
    assert covers(ranges, values.sites("inspect")[0].address)
    (start,) = [site for site in values.code.resolve_function("_start") if site.module.is_program]
    plt = re.search(r"(\w+) <raise@plt>:", output("objdump", "-d", values.program.path))
    assert not covers(ranges, start.address)
    assert not covers(ranges, start.module.bias + int(plt[1], 16))
    (library,) = values.code.resolve_function("raise")
    assert "libc" in library.module.path
    assert not covers(ranges, library.address)
    assert values.code.function_at(library.address) is None


def test_an_indirect_function_is_found_whichever_variant_runs(values):
    symbols = values.go("inspect")
    values.run_to(values.code.resolve_function("strlen"))
    assert symbols.evaluate("(char *) $rdi").text.endswith('"label"')
    assert symbols.frame(level=1).function == "inspect"


def test_overloads_and_templates(containers):
    code = containers.code
    assert len(code.resolve_function("Circle::scale")) == 2
    (site,) = code.resolve_function("shapes::Circle::scale(int)")
    assert (site.function, site.place) == ("shapes::Circle::scale", containers.place("method"))
    assert {site.function for site in containers.sites("template")} == {"twice<int>", "twice<long>"}
    assert len(code.resolve_function("twice")) == 2


def test_unknown_names_get_a_suggestion(values):
    with pytest.raises(LocationError, match="Did you mean `inspect`"):
        values.code.resolve_function("inspetc")
    with pytest.raises(LocationError, match="Did you mean `inspect`"):
        values.code.resolve_function("nspect")
    with pytest.raises(LocationError, match=r"Did you mean `values\.c`"):
        values.code.resolve_line("value.c", 1)
    with pytest.raises(LocationError):
        values.code.resolve_file("alues.c")


def test_file_names(tmp_path):
    files = [tmp_path / "built" / folder / "util.c" for folder in ("left", "right")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text(f"int {file.parent.name}(void) {{ return 1; }}\n")
    program = compile_source("int main(void) {}", flags=files, folder=tmp_path / "built")
    recorded = record(program, folder=tmp_path / "run")
    (tmp_path / "built").rename(tmp_path / "here")
    (tmp_path / "link").symlink_to(tmp_path / "here")
    source_map = {str(tmp_path / "built"): str(tmp_path / "here")}
    with recorded.open() as recording, Code(recording, source_map) as code:
        with pytest.raises(AmbiguousFile) as error:
            code.resolve_line("util.c", 1)
        assert error.value.candidates == list(map(str, files))
        for name in ("left/util.c", tmp_path / "here/left/util.c", tmp_path / "link/left/util.c"):
            (site,) = code.resolve_line(str(name), 1)
            assert (site.function, site.place) == ("left", Place(str(files[0]), 1))
        source = code.sources.find(str(files[0]))
        assert (source.path, source.changed) == (tmp_path / "here/left/util.c", False)
        source.path.write_text("edited")
        assert code.sources.find(str(files[0])).changed


def test_without_debug_information():
    program = compile_program("symbols/values.c", flags=("-g0",))
    with record(program).open() as recording, Code(recording) as code:
        with pytest.raises(LocationError, match="rebuild it with `-g`"):
            code.resolve_line("values.c", 1)
        (site,) = code.resolve_function("inspect")
        assert code.scopes_at(site.address) == [Scope("inspect", None)]
        assert code.project_ranges() == ()


def test_a_live_program_adds_modules(tmp_path):
    launch = Launch([str(compile_program("symbols/host.c").path), str(plugin(1).path)])
    with (
        Recorder(launch, tmp_path / "recording", paused=True) as recorder,
        Timeline(recorder.recording, recorder=recorder) as timeline,
        Code(recorder.recording) as code,
    ):
        with pytest.raises(LocationError):
            code.resolve_function("plugin_entry")
        timeline.forward()
        assert code.complete_function("plugin_e") == ["plugin_entry"]
        (site,) = code.resolve_function("plugin_entry")
        assert code.function_at(site.address).name == "plugin_entry"


def test_separate_debug_information(tmp_path):
    program = compile_program("symbols/values.c", folder=tmp_path)
    debug = tmp_path / "values.debug"
    output("objcopy", "--only-keep-debug", program.path, debug)
    output("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program.path)
    recorded = record(program, folder=tmp_path / "run")
    debug.unlink()
    with cursor_on(recorded) as cursor:
        assert cursor.go("inspect").evaluate("count").number == -5
        assert covers(cursor.code.project_ranges(), cursor.symbols.frame().pc)


EXPRESSIONS = [
    "count",
    "count / 2 + count % 2",
    "count >> 1",
    "(unsigned) count / 2",
    "count < 0 && byte > 100",
    "-count * 3000000000",
    "byte + 100",
    "(char) byte",
    "colour",
    "done",
    "list->next->at.y",
    "list->next - list",
    "flags.middle",
    "flags.high ^ ~flags.low",
    "grid[1][i]",
    "shadow ? counter : 0",
    "label[1] == 'a'",
    "huge[999999] <= 42",
    "&counter",
    "$rbp",
]


def check_bytecode(cursor, expressions):
    """Compares the tool's results with gdb's at the cursor. Returns what could be compiled."""
    address, clock = cursor.timeline.registers().pc, cursor.timeline.clock
    compiled = {text: code for text in expressions if (code := cursor.code.compile(text, address))}
    probe = CodeProbe(address, collect=tuple(each.code for each in compiled.values()))
    (hit,) = cursor.timeline.scan([probe], clock, clock + 1)
    for (text, code), value in zip(compiled.items(), hit.values, strict=True):
        assert value is not None, text
        assert code.number(value) == cursor.symbols.evaluate(text).number, text
    return list(compiled)


def test_bytecode_gives_what_gdb_evaluates(values):
    address = values.go("inspect").frame().pc
    assert check_bytecode(values, EXPRESSIONS) == EXPRESSIONS
    assert values.code.compile("colour", address).show(5) == "GREEN"


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
@pytest.mark.parametrize("flags", [(), ("-fomit-frame-pointer",)])
@pytest.mark.full
def test_bytecode_where_the_frame_base_is_a_register(flags):
    program = compile_program("symbols/values.c", compiler="clang", flags=flags)
    with cursor_on(record(program)) as cursor:
        cursor.go("inspect")
        assert {"count", "byte + 100", "list->next->at.y"} <= set(
            check_bytecode(cursor, EXPRESSIONS)
        )


@pytest.mark.full
def test_bytecode_for_the_variables_of_optimised_lua():
    chunk = "local t = {} for i = 1, 300 do t[i] = ('%d'):format(i * i) end table.sort(t)"
    with cursor_on(record(debian.build("lua5.4", "-O2"), "-e", chunk)) as cursor:
        symbols, end, checked = cursor.symbols, cursor.timeline.recording.end, 0
        for clock in range(end // 4, end, end // 80):
            cursor.timeline.seek(clock)
            found = [*symbols.arguments(), *symbols.locals()]
            names = [
                each.name for each in found if each.number is not None and "@" not in each.name
            ]
            if names:
                checked += len(check_bytecode(cursor, names))
        assert checked > 50


def test_a_compiled_condition_stops_when_it_holds(values):
    address = values.sites("inspect")[0].address
    values.timeline.seek(0)
    condition = values.code.compile("shadow == 4", address, condition=True)
    values.timeline.forward([CodeProbe(address, condition.code)])
    assert values.symbols.evaluate("i").number == 2


def test_what_cannot_be_compiled(values, containers):
    address = values.sites("inspect")[0].address
    for text in ("ratio > 0", "(int) ratio", "first", "(_Bool) byte", "$xmm0.v4_int32[0]"):
        assert values.code.compile(text, address) is None, text
    for text, message in (("nothing > 1", "No symbol"), ("i +", "syntax"), ("i = 1", "assign")):
        with pytest.raises(EvaluationError, match=message):
            values.code.compile(text, address, condition=True)
    address = containers.sites("ready")[0].address
    for text in ("alias == 3", "holder.target == 3", "(&holder)[0].target + 1"):
        assert containers.code.compile(text, address, condition=True) is None, text
    assert containers.code.compile("shape->id == plain", address, condition=True)
