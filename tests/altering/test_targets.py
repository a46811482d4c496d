"""What can be altered, and the reasons given for what cannot."""

import pytest
from backslice.errors import BacksliceError


def refusal(session, line):
    with pytest.raises(BacksliceError) as raised:
        session.run(line)
    return str(raised.value)


def output(session, line):
    stdout = session.run(line).data["outcome"]["stdout"]
    session.run("branch undo")
    return stdout.split()


def test_bad_input_is_refused_with_the_remedy(grades):
    for line, expected in {
        "switch {count}": "There is no condition",
        "switch {comment}": "There is no condition",
        "switch {cases}": "Use `set`",
        "switch {constant}": "constant",
        "switch {two}": ":9 for `bonus`",
        "switch {boundary} 6": "only 5 times",
        "switch {boundary} -6": "only 5 times",
        "switch {boundary} 0": "counted from 1",
        "switch {boundary}#1 all": "not both",
        "switch {boundary} @99999999999": "no clock",
        "switch grades.c:99999": "no condition",
        "switch nowhere.c:1": "No source file",
        "switch sometimes": "not a location",
        "suppress {comment}": "No statement begins",
        "suppress {no}": "would follow",
        "branch enter 7": "no branch 7",
        "branch delete 0": "never deleted",
        "branch save 0 here": "original",
        "branch prune": "takes one of",
        "branch limit 0": "a number of instructions",
        "branch lift 1": "in force",
        "set bonus = 1": "has exited",
    }.items():
        assert expected in refusal(grades, line), line
    assert len(grades.run("branch").data["branches"]) == 1


def test_optimised_code_whose_function_cannot_be_parsed(debug):
    session = debug("unbalanced.c", flags=["-O2"])
    assert "cannot be parsed" in refusal(session, "switch {hidden}")


def test_optimised_code(debug):
    session = debug("optimised.c", flags=["-O2"])
    assert output(session, "switch {move}") == ["10", "0", "2", "30"]
    assert output(session, "switch {set}") == ["20", "1", "2", "30"]
    assert output(session, "suppress {call}") == ["20", "0", "2"]
    [critical] = session.run("search --expect-exit 1 --order latest").data["critical"]
    assert critical["line"] == session.program.line("converted")
    for line, expected in {
        "switch {gone}": "optimised away",
        "switch {loop}": "tests of loops",
        "switch {learned}": "built its outcome",
        "suppress {sum}": "mixed with",
        "suppress {nested}": "built its effects",
    }.items():
        message = refusal(session, line)
        assert expected in message and "-O0" in message, line


@pytest.mark.full
def test_cpp(debug):
    session = debug("shapes.cpp")
    assert output(session, "switch {template}") == ["1", "0.5", "3", "1"]
    assert output(session, "switch {temporaries}") == ["2", "1.5", "1", "1"]
    assert output(session, "switch {lambda}") == ["2", "1.5", "3", "-1"]
    assert output(session, "suppress {push}") == ["2", "1.5", "2", "1"]
    assert output(session, "suppress {range}") == ["2", "1.5", "0", "1"]
    assert "destroyed" in refusal(session, "suppress {object}")
    assert "true or false" in refusal(session, "switch {range}")
    session.run("goto {print}")
    assert session.value("shelf.count('b')") == 1
