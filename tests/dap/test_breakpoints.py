"""Every kind of breakpoint, in both directions."""

import pytest

from tests.support import compile_source, record


def test_a_breakpoint_moves_to_the_line_that_has_code(tour):
    tour.go("first")
    breakpoint = tour.break_at("comment")
    assert (breakpoint["verified"], breakpoint["line"]) == (True, tour.program.line("aim"))
    stop = tour.move("continue")
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("breakpoint", [breakpoint["id"]])
    assert tour.is_at("aim")


def test_a_request_replaces_the_files_set_and_keeps_ids(tour):
    source, line = tour.program.source, tour.program.line
    tour.go("first")
    _, kept = tour.set_breakpoints(source, line("aim"), line("print"))
    assert tour.set_breakpoints(source, line("print")) == [kept]
    tour.move("continue")
    assert tour.is_at("print")


@pytest.mark.parametrize(
    ("fields", "stops"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"condition": "i % 2 == 0"}, [2, 4]),
        ({"hitCondition": "3"}, [3]),
        ({"hitCondition": ">= 4", "condition": " "}, [4, 5]),
    ],
)
def test_the_same_hits_are_found_in_both_directions(tour, fields, stops):
    tour.go("first")
    tour.break_at("add", **fields)
    for motion, expected in (("continue", stops), ("reverseContinue", stops[::-1])):
        seen = []
        while tour.move(motion)["reason"] == "breakpoint":
            seen.append(int(tour.evaluate("i")))
        assert seen == expected


def test_log_messages_fall_in_order_with_the_output(client, program, crash):
    client.start({"recording": str(crash.folder), "stopOnEntry": True})
    logging = {"logMessage": "{i} squared is {part}", "condition": "i > 3"}
    client.set_breakpoints(program.source, {"line": program.line("add"), **logging})
    before = len(client.output("console", "stdout"))
    assert client.move("continue")["reason"] == "exception"
    shown = client.output("console", "stdout")[before:]
    assert shown.startswith("begin\n4 squared is 16\n5 squared is 25\ntotal 55\n")


def test_one_bad_breakpoint_does_not_spoil_the_others(tour):
    line = tour.program.line("add")
    unknown_name, bad_count, beyond, good = tour.set_breakpoints(
        tour.program.source,
        {"line": line, "condition": "nowhere > 1"},
        {"line": line, "hitCondition": "often"},
        9000,
        line,
    )
    assert [each["verified"] for each in (unknown_name, bad_count, beyond)] == [False] * 3
    assert "nowhere" in unknown_name["message"]
    assert "often" in bad_count["message"]
    assert "9000" in beyond["message"]
    assert good["verified"]


@pytest.mark.full
def test_a_column_in_utf16_units_picks_a_statement(client):
    line = '  const char *s = "😀😀😀😀😀😀"; n = 1; n = 2; n = 3;'
    program = compile_source(f"int n;\nint main(void) {{\n{line}\n  return !s;\n}}\n")
    column = len(line.partition("n = 2")[0].encode("utf-16-le")) // 2 + 1
    client.start({"recording": str(record(program).folder)})
    [breakpoint] = client.set_breakpoints(program.source, {"line": 3, "column": column})
    assert (breakpoint["verified"], breakpoint["column"]) == (True, column)
    client.move("reverseContinue")
    assert client.evaluate("n") == "1"


def test_function_breakpoints(tour):
    tour.go("fill")
    wanted = [{"name": "square", "condition": "n == 2"}, {"name": "sqare"}]
    found, missing = tour.request("setFunctionBreakpoints", breakpoints=wanted)["breakpoints"]
    assert (found["line"], missing["verified"]) == (tour.program.line("square"), False)
    stop = tour.move("reverseContinue")
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("function breakpoint", [found["id"]])
    assert tour.evaluate("n") == "2"


def test_instruction_breakpoints(tour):
    tour.go("add")
    here = tour.top()["instructionPointerReference"]
    third = tour.request("disassemble", memoryReference=here, instructionCount=3)["instructions"][2]
    offset = int(third["address"], 16) - int(here, 16)
    wanted = [{"instructionReference": here, "offset": offset}, {"instructionReference": "here"}]
    answers = tour.request("setInstructionBreakpoints", breakpoints=wanted)["breakpoints"]
    assert [each["verified"] for each in answers] == [True, False]
    assert tour.move("continue")["reason"] == "instruction breakpoint"
    assert tour.top()["instructionPointerReference"] == third["address"]


def test_from_the_crash_back_to_the_write_that_caused_it(tour):
    tour.go("last")
    watch = tour.watch("target")
    stop = tour.move("reverseContinue")
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("data breakpoint", [watch["id"]])
    assert tour.is_at("corrupt")
    assert tour.output("console").endswith(" to 0x0\n")


def test_a_field_is_watched_from_the_variables_view(tour):
    tour.go("aim")
    corner = tour.children(tour.locals()["box"])["corner"]
    tour.children(corner)
    assert tour.watch("y", corner["variablesReference"])["verified"]
    assert tour.move("continue")["reason"] == "data breakpoint"
    assert tour.evaluate("box.corner.y") == "1200"


def test_read_and_conditional_data_breakpoints(tour):
    tour.go("fill")
    tour.watch("total", accessType="read")
    tour.move("continue")
    assert tour.is_at("print")
    tour.go("aim")
    tour.watch("total", condition="total > 10")
    tour.move("continue")
    assert tour.evaluate("total") == "14"


def test_a_range_of_bytes_is_watched_by_address(tour):
    tour.go("aim")
    address = tour.inspect("&squares[100]")["memoryReference"]
    info = tour.request("dataBreakpointInfo", name=address, asAddress=True, bytes=4000)
    tour.request("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"]}])
    tour.move("continue")
    assert (tour.top()["name"], tour.evaluate("i")) == ("fill", "100")


def test_what_cannot_be_watched_says_why(tour):
    tour.go("aim")
    info = tour.request("dataBreakpointInfo", name="total + 1", frameId=tour.top()["id"])
    assert info["dataId"] is None
    assert "total + 1" in info["description"]
    [stale] = tour.request("setDataBreakpoints", breakpoints=[{"dataId": "old"}])["breakpoints"]
    assert not stale["verified"]


def test_deleting_in_the_console_removes_the_editors_breakpoint(tour):
    breakpoint = tour.break_at("add")
    tour.console("delete")
    event = tour.event("breakpoint")
    assert (event["reason"], event["breakpoint"]["id"]) == ("removed", breakpoint["id"])
