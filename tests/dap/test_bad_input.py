"""Malformed messages and wrong launch configurations get a clear answer, and no traceback."""

import pytest

from tests.dap.editing import refused
from tests.support.dap_client import DapClient, Refused, frame


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("idle")
    (folder / "notes.txt").write_text("not a program")
    (folder / "notes.txt").chmod(0o755)
    (folder / "data").write_text("not executable")
    with DapClient(cwd=folder) as client:
        client.initialize()
        yield client
    assert client.stderr == ""


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"{not json", "is not JSON"),
        (b"", "is not JSON"),
        (b'{"seq": "\xff"}', "is not UTF-8"),
        (b"[1, 2]", "must be a JSON object"),
        (b'{"type": "request", "command": "threads"}', "`seq`"),
        (b'{"seq": true}', "`seq`"),
        (b'{"a":' * 70 + b"1" + b"}" * 70, "nested more than 64"),
        (b"[" * 100_000, "nested more than 64"),
    ],
    ids=range(8),
)
def test_a_malformed_message_is_named_and_skipped(idle, body, complaint):
    idle.write(frame(body))
    assert complaint in idle.event("output")["output"]
    assert idle.request("threads") == {"threads": []}


def test_a_length_that_counts_characters_costs_only_that_message(idle):
    text = '{"seq": 7000, "type": "request", "command": "threads", "remark": "ééé"}'
    idle.write(b"Content-Length: %d\r\n\r\n%s" % (len(text), text.encode()))
    assert "must count bytes" in idle.event("output")["output"]
    assert idle.request("threads") == {"threads": []}


def test_other_headers_and_bare_line_feeds_are_accepted(idle):
    body = b'{"seq": 7001, "type": "request", "command": "threads"}'
    idle.write(b"Content-Type: application/json\ncontent-length:%d\n\n%s" % (len(body), body))
    assert idle.result(7001) == {"threads": []}


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"help\n", "start it from an editor"),
        (b"Content-Length: 99999999999\r\n\r\n", "over the limit of 16 MiB"),
        (b"Content-Length: 50\r\n\r\n{}", "ended after 2 of"),
    ],
)
def test_a_broken_stream_ends_the_adapter_with_a_reason(client, data, complaint):
    client.write(data)
    client.process.stdin.close()
    assert client.process.wait() == 2
    client.wait_for_output(complaint, "important")
    assert complaint in client.stderr


@pytest.mark.parametrize("fields", [{}, {"arguments": None}, {"arguments": []}])
def test_arguments_may_be_missing_or_null(idle, fields):
    assert idle.result(idle.send_unchecked("setExceptionBreakpoints", **fields)) == {
        "breakpoints": []
    }


@pytest.mark.parametrize(
    ("command", "arguments", "complaint"),
    [
        ("frobnicate", {}, "does not support the request `frobnicate`"),
        ("{braces}", {}, "does not support the request `{braces}`"),
        ("backslice/nonesuch", {}, "does not support"),
        ("", {}, "needs"),
        ("attach", {}, '"launch"'),
        ("initialize", {}, "only once"),
        ("restart", {}, "send `launch` first"),
        ("continue", {}, "send `launch` first"),
        ("backslice/when", {}, "send `launch` first"),
        ("stackTrace", "1", "must be an object"),
        ("stackTrace", {}, "missing required field `threadId`"),
        ("stackTrace", {"threadId": 1, "levels": -1}, "`$.levels`"),
        ("setBreakpoints", {"source": {"name": "a.c"}}, "needs a `path`"),
        ("setBreakpoints", {"source": {"path": "/a\0.c"}}, "cannot be the name of a file"),
        ("launch", {}, 'either "program"'),
        ("launch", {"program": "a", "recording": "b"}, 'either "program"'),
        ("launch", {"program": "./missing"}, "missing"),
        ("launch", {"program": "notes.txt"}, "not an ELF program"),
        ("launch", {"program": "data"}, "not executable"),
        ("launch", {"program": "true", "args": "a b"}, "`$.args`"),
        ("launch", {"program": "true", "args": ["a\0"]}, "NUL"),
        ("launch", {"program": "true", "env": {"A=B": "c"}}, 'correct "env"'),
        ("launch", {"program": "true", "cwd": "nowhere"}, 'correct "cwd"'),
        ("launch", {"program": "true", "stdin": "nothing"}, 'set "stdin"'),
        ("launch", {"program": "true", "console": "tv"}, "`$.console`"),
        ("launch", {"recording": "nowhere"}, "nowhere"),
        ("launch", {"recording": ".", "startAt": "middle"}, "`$.startAt`"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(idle, command, arguments, complaint):
    with refused(complaint):
        idle.result(idle.send_unchecked(command, arguments=arguments))


@pytest.mark.parametrize(
    ("command", "arguments", "complaint"),
    [
        ("stackTrace", {"threadId": 99}, "99"),
        ("next", {"threadId": 99}, "99"),
        ("scopes", {"frameId": 10**6}, "no frame"),
        ("variables", {"variablesReference": 10**6}, "no variable reference"),
        ("source", {"sourceReference": 99}, "no source"),
        ("source", {"sourceReference": 0, "source": {"path": "/no/such.c"}}, "has no copy"),
        ("readMemory", {"memoryReference": "main", "count": 1}, "not an address"),
        ("readMemory", {"memoryReference": "0x1", "offset": -2, "count": 1}, "not an address"),
        ("readMemory", {"memoryReference": "0x1", "count": 2**30}, "at most 16 MiB"),
        ("disassemble", {"memoryReference": "0x1", "instructionCount": 10**6}, "at most 10,000"),
        ("evaluate", {"expression": "1+" * 10**4}, "longer than the limit"),
    ],
)
def test_a_wrong_query_is_refused_with_its_cause(tour, command, arguments, complaint):
    with refused(complaint):
        tour.request(command, **arguments)


def test_an_expression_cannot_smuggle_in_a_gdb_command(tour):
    with pytest.raises(Refused):
        tour.evaluate(f'total"\nshell touch {tour.workspace}/smuggled\n')
    assert not (tour.workspace / "smuggled").exists()


def test_a_missing_tool_is_reported_and_ends_debugging(tmp_path, program):
    with DapClient(cwd=tmp_path, env={"PATH": str(tmp_path), "HOME": str(tmp_path)}) as client:
        client.launch({"program": str(program.path)})
        client.event("terminated")
    assert "install" in client.output("important").lower()
    assert client.stderr == ""
