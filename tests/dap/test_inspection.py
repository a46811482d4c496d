"""The stack, variables, memory, code and modules at a stop."""

import base64
import struct
import subprocess

import pytest

from tests.dap.editing import refused
from tests.support import compile_program, record


def test_a_deep_stack_comes_in_pages(tour):
    tour.go("bottom")
    first = tour.request("stackTrace", threadId=1, levels=20)
    assert len(first["stackFrames"]) == 20
    assert "totalFrames" not in first
    assert tour.evaluate("depth", first["stackFrames"][19]) == "19"
    last = tour.request("stackTrace", threadId=1, startFrame=1200, levels=20)
    assert [frame["name"] for frame in last["stackFrames"]] == ["descend", "main"]
    assert last["totalFrames"] == 1202


@pytest.mark.full
def test_an_unpaged_stack_says_where_it_was_cut(tour):
    tour.go("bottom")
    *frames, label = tour.frames()
    assert (len(frames), label["presentationHint"]) == (1000, "label")


def test_a_frame_has_a_column_exactly_if_it_has_a_source(tour):
    tour.go("begin")
    tour.request("setFunctionBreakpoints", breakpoints=[{"name": "write"}])
    tour.move("continue")
    frames = tour.frames()
    assert {("source" in frame, frame["column"]) for frame in frames} == {(False, 0), (True, 1)}
    assert frames[-1]["name"] == "main"


def test_only_the_locals_are_cheap(tour):
    tour.go("print")
    local, file, registers = tour.scopes()
    assert [scope["expensive"] for scope in (local, file, registers)] == [False, True, True]
    assert list(tour.children(local)) == ["argc", "argv", "box"]
    assert tour.children(file)["total"]["value"] == "55"
    assert tour.top()["instructionPointerReference"] in tour.children(registers)["rip"]["value"]


def test_structs_and_pointers_open(tour):
    tour.go("fill")
    box = tour.children(tour.locals()["box"])
    x = tour.children(box["corner"])["x"]
    assert (x["value"], x["type"], x["variablesReference"]) == ("3", "int", 0)
    assert tour.evaluate(x["evaluateName"]) == "3"
    assert tour.children(tour.inspect("target", "hover"))["y"]["value"] == "4"
    assert "ox" in box["name"]["value"]
    assert "\033" not in box["name"]["value"]


def test_an_array_comes_in_pages(tour):
    tour.go("print")
    squares = tour.inspect("squares")
    assert squares["indexedVariables"] == 3000
    assert tour.children(squares, filter="named") == {}
    page = tour.children(squares, filter="indexed", start=1700, count=1400)
    assert [int(each["value"]) for each in page.values()] == [i * i for i in range(1700, 3000)]


@pytest.mark.full
def test_a_client_that_does_not_page_is_led_on_in_lots(tour):
    tour.go("print")
    rest, values = tour.inspect("squares"), []
    while rest:
        lot = tour.children(rest)
        rest = lot.pop("more", None)
        assert len(lot) <= 500
        values += [int(each["value"]) for each in lot.values()]
    assert values == [i * i for i in range(3000)]


def test_numbers_may_be_hexadecimal(tour):
    tour.go("print")
    hexadecimal = {"format": {"hex": True}}
    assert tour.request("evaluate", expression="total", **hexadecimal)["result"] == "0x37"
    assert tour.children(tour.scopes()[0], **hexadecimal)["argc"]["value"] == "0x2"
    assert tour.children(tour.inspect("box.corner"), **hexadecimal)["y"]["value"] == "0x4b0"


def test_references_die_on_resume_and_are_not_reused(tour):
    tour.go("call")
    frame, box = tour.top(), tour.locals()["box"]
    tour.move("next")
    tour.children(tour.locals()["box"])
    with refused("ask for the stack again"):
        tour.children(box)
    with refused("ask for the stack again"):
        tour.scopes(frame)


def test_memory_is_read_as_it_was_at_the_cursor(tour):
    def three_squares():
        reference = tour.inspect("squares")["memoryReference"]
        body = tour.request("readMemory", memoryReference=reference, offset=8, count=12)
        assert int(body["address"], 16) == int(reference, 16) + 8
        return struct.unpack("<3i", base64.b64decode(body["data"]))

    tour.go("print")
    assert three_squares() == (4, 9, 16)
    tour.go("fill")
    assert three_squares() == (0, 0, 0)
    unmapped = tour.request("readMemory", memoryReference="0x10", count=32)
    assert (unmapped["data"], unmapped["unreadableBytes"]) == ("", 32)


def test_disassembly_around_the_cursor_agrees_with_objdump(tour):
    tour.go("add")
    here = tour.top()["instructionPointerReference"]
    instructions = tour.request(
        "disassemble", memoryReference=here, instructionOffset=-10, instructionCount=20
    )["instructions"]
    assert len(instructions) == 20
    assert (instructions[10]["address"], instructions[10]["line"]) == (
        here,
        tour.program.line("add"),
    )
    command = ["objdump", "-d", "--insn-width=16", tour.program.path]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    encodings = [line.split("\t")[1].strip() for line in listing.splitlines() if ":\t" in line]
    assert "|".join(each["instructionBytes"] for each in instructions) in "|".join(encodings)


def test_unmapped_code_is_padded_to_the_count_asked_for(tour):
    body = tour.request("disassemble", memoryReference="0x1000", instructionCount=3)
    assert [each["presentationHint"] for each in body["instructions"]] == ["invalid"] * 3


def test_modules_come_in_pages_and_frames_name_theirs(tour):
    tour.go("aim")
    modules = tour.request("modules")["modules"]
    own = next(module for module in modules if module["id"] == tour.top()["moduleId"])
    assert (own["name"], own["symbolStatus"]) == ("tour", "Debug information loaded")
    assert any(module["name"].startswith("libc") for module in modules)
    page = tour.request("modules", startModule=1, moduleCount=1)
    assert page == {"modules": modules[1:2], "totalModules": len(modules)}


@pytest.mark.full
def test_standard_containers_show_their_elements(client):
    program = compile_program("dap/containers.cpp")
    launch = {"recording": str(record(program).folder)}
    client.start(launch, {program.source: [program.line("filled")]})
    client.move("reverseContinue")
    variables = client.locals()
    assert '"oak"' in variables["word"]["value"]
    assert variables["numbers"]["indexedVariables"] == 1200
    page = client.children(variables["numbers"], filter="indexed", start=1100, count=2)
    assert [each["value"] for each in page.values()] == ["2200", "2202"]
    ages = client.children(variables["ages"])
    assert [("ash" in name, each["value"]) for name, each in ages.items()] == [
        (True, "30"),
        (False, "70"),
    ]
