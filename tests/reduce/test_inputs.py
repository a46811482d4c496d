import json
from pathlib import Path

import pytest
from backslice.commands import execute
from backslice.errors import BacksliceError
from backslice.findings.store import load, stored_paths
from backslice.session import Debugger

from tests.support import backslice, compile_program, compile_source, record

DOCUMENT = b'H"t"/HSFFFSFFNP"a"/PP"b"/PBP"c"/PP"d"/P/BP"e"/PP"f"/P/N/S/S'


pytestmark = pytest.mark.usefixtures("workspace")


def ask(debugger, question=""):
    return execute(debugger, f"inputs {question}").data["inputs"]


def sets(found):
    """The thesis's three sets, with `=` after exact text."""
    return tuple(
        [each["text"] + "=" * each["exact"] for each in found if each["role"] == role]
        for role in ("derived", "control", "address")
    )


def constants(each):
    return [(hop["value"], hop["variable"], hop["line"]) for hop in each["mappings"]]


def test_roles_are_those_of_figure_4_3():
    program = compile_program("inputs/sums.c")
    with Debugger.open(record(program, stdin=b"3 -15 0").folder) as debugger:

        def roles(expression, mark, execution=-1):
            found = ask(debugger, f"{expression} --at {program.location(mark)}#{execution}")
            # The figure leaves out strength, and takes a number as a whole.
            return [" ".join(each).replace("=", "").replace("- ", "-") for each in sets(found)]

        assert roles("gains", "print") == ["3", "3", ""]
        assert roles("losses", "print") == ["-15", "3 -15", "3"]
        assert roles("numbers[1]", "stored", 2) == ["-15", "", ""]
        assert roles("number", "loaded", 3) == ["0", "3 -15", "3 -15"]
        assert roles("count", "print") == ["", "", ""]


def test_strength_and_mappings_are_those_of_figure_4_5():
    program = compile_program("inputs/body.c")
    with Debugger.open(record(program, stdin=b"body\0rest").folder) as debugger:
        found = ask(debugger, f"seen --at {program.location('return')}")
    assert sets(found)[0] == ["\0="]
    assert sets(found)[1:] == (["body=", "\0="], ["body"])
    assert constants(found[0]) == [
        ("0", "order", program.line("order")),
        ("BODY", "tag", program.line("tag")),
        ("true", "seen", program.line("seen")),
    ]


def test_each_kind_of_input_is_found_at_its_offset(workspace):
    program = compile_program("inputs/sources.c")
    file = workspace / "ten"
    file.write_bytes(b"0123456789")
    lines = b"slow one\nfast lane\nlast\nxy\n"
    recorded = record(program, file, -42, stdin=lines, env={"COLOUR": "red"}, folder=workspace)
    with Debugger.open(recorded.folder) as debugger:
        found = ask(debugger, f"--at {program.location('end')}")
        listed = execute(debugger, "info inputs").data["inputs"]
    derived = {
        (each["source"], each["start"], each["text"], each["exact"])
        for each in found
        if each["role"] == "derived"
    }
    assert derived == {
        ("argv[2]", 0, "-", False),
        ("argv[2]", 1, "42", True),
        ("env COLOUR", 1, "e", True),
        (str(file), 4, "4", True),
        (str(file), 7, "7", True),
        ("socket 1", 5, "f", True),
        ("stdin", 9, "fast", True),  # no more than `strncmp` compares, though it loads 32 bytes
        ("stdin", 24, "xy\n", False),
    }
    assert sum(e["end"] - e["start"] for e in found if e["role"] != "derived") == len("fast")
    assert [each["source"] for each in listed] == [str(file), "socket 1", "stdin"]


@pytest.mark.full
def test_a_crash_is_explained_on_the_input_file(workspace):
    """Figure 4.6: the exact bytes alone make a document that crashes."""
    program = compile_program("inputs/frames.c")
    file = workspace / "document"
    file.write_bytes(DOCUMENT)
    recorded = record(program, file, folder=workspace)
    found = json.loads(backslice("inputs", recorded.folder, "--json").stdout)["inputs"]
    exact = {at for each in found if each["exact"] for at in range(each["start"], each["end"])}
    assert bytes(DOCUMENT[at] for at in sorted(exact)) == b"SFFFSNB/BP"
    assert [
        (each["start"], each["role"], constants(each)) for each in found if each["mappings"]
    ] == [
        (10, "derived", [("0x0", "node->next", program.line("null"))]),
        (10, "control", [("0x0", "node->next", program.line("null"))]),
        (40, "control", [("1", "body_ended", program.line("ended"))]),
    ]
    (finding,) = map(load, stored_paths(workspace))
    first = finding.marks[0]
    assert (first.code, first.place.file) == ("derived", str(file))
    assert (first.place.line, first.place.column, first.place.end_column) == (1, 11, 12)
    assert "node->next" in first.message


ECHO = r"""
#include <stdio.h>
int main(void) {
    int sum = 0;
    for (int c; (c = getchar()) != EOF;)
        sum += c;
    return sum < 0; /* @end */
}
"""


def test_hostile_input_stays_text_and_a_stream_gets_a_copy(workspace):
    program = compile_source(ECHO)
    data = b"\x1b]0;title\x07[bold]\xff\nsecond"
    recorded = record(program, stdin=data, folder=workspace / "run")
    (workspace / "run" / "stdin").unlink()
    with Debugger.open(recorded.folder) as debugger:
        text = execute(debugger, f"inputs sum --at {program.location('end')}").text
        assert r"\x1b]0;title\x07[bold]\xff\nsecond" in text.plain
        assert "red" in {str(span.style) for span in text.spans}
        first, *_, last = (mark.place for mark in load(*stored_paths(workspace)).marks)
        assert Path(first.file).parent == workspace / ".backslice" / "inputs"
        assert Path(first.file).read_bytes() == data
        assert (first.line, first.column, last.end_line, last.end_column) == (1, 1, 2, 7)

        result = execute(debugger, f"inputs $rsp --at {program.location('end')}")
        assert result.text.plain.startswith("No byte of input reaches")
        assert stored_paths(workspace) == []
        debugger.goto_end()
        with pytest.raises(BacksliceError, match="did not crash"):
            ask(debugger)


@pytest.mark.full
def test_the_bytes_that_change_an_optimised_value_are_named():
    """The oracle is the program itself, run with each byte changed for one of its kind."""
    program = compile_source(FIELDS, flags=["-O2"])
    data = b"a=17;b=25;c=99;rest of the line\n"
    with Debugger.open(record(program, stdin=data).folder) as debugger:
        found = ask(debugger, f"total --at {program.location('print')}")
    named = {at for each in found for at in range(each["start"], each["end"])}
    matter = {
        at
        for at in range(len(data))
        for other in [b"3" if data[at : at + 1].isdigit() else b"#"]
        if program.run(stdin=data[:at] + other + data[at + 1 :]).stdout != b"42\n"
    }
    assert matter <= named
    assert named.isdisjoint(range(data.index(b"c=99") + 2, len(data)))
    assert {2, 3, 7, 8} <= {
        at for e in found if e["role"] == "derived" for at in range(e["start"], e["end"])
    }


FIELDS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
volatile int total;
int main(void) {
    char line[80];
    if (!fgets(line, sizeof line, stdin))
        return 1;
    for (char *at = line; at && (at[0] == 'a' || at[0] == 'b'); at = at ? at + 1 : at) {
        total += atoi(at + 2);
        at = strchr(at, ';');
    }
    printf("%d\n", total); /* @print */
}
"""


STRING_FUNCTIONS = r"""
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    char copy[64], joined[64] = "";
    strcpy(copy, argv[1]);
    strcat(joined, getenv("WANTED"));
    int sum = copy[1] + strlen(joined) + (strrchr(argv[1], 'b') - argv[1]);
    sum += strcasecmp(argv[1], "ABC") + !strstr(argv[1], "bc") + strcspn(argv[1], "c");
    sum += snprintf(copy, sizeof copy, "%s!", argv[1]);
    return sum == 0; /* @end */
}
"""


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_the_neighbours_of_a_string_are_not_blamed(workspace, flags):
    program = compile_source(STRING_FUNCTIONS, flags=flags)
    env = {"BEFORE": "one", "WANTED": "12", "AFTER": "two", "LANG": "C.UTF-8"}
    with Debugger.open(record(program, "abc", env=env, folder=workspace).folder) as debugger:
        found = ask(debugger, f"sum --at {program.location('end')}")
    sources = {each["source"] for each in found if not each["source"].startswith("/")}
    assert sources == {"argv[1]", "env WANTED"}
