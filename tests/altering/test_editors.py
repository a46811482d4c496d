"""Alterations through the debug adapter and the lenses' link."""

import base64

import pytest
from backslice.errors import BacksliceError
from backslice.findings.link import find_adapter
from backslice.findings.store import load, stored_paths

from tests.support import compile_program, record
from tests.support.dap_client import DapClient, Refused


@pytest.fixture
def program():
    return compile_program("altering/grades.c")


@pytest.fixture
def client(workspace):
    with DapClient(cwd=workspace) as client:
        yield client
    assert "Traceback" not in client.stderr, client.stderr


def test_changing_data_in_the_past_starts_branches(client, program):
    client.start({"recording": str(record(program).folder)})
    client.command("goto", f"{program.location('mark')}#1")
    client.stop()
    scope = client.scopes()[0]
    client.children(scope)
    reference = scope["variablesReference"]
    with pytest.raises(Refused, match="No symbol"):
        client.request("setVariable", variablesReference=reference, name="bonus", value="oops")
    body = client.request("setVariable", variablesReference=reference, name="bonus", value="20")
    assert body["value"] == "20"
    client.stop()
    assert client.events("backslice/branch")[-1]["id"] == 1
    assert "[branch 1]" in client.request("threads")["threads"][0]["name"]
    assert "+4 passed" in client.output("console")

    frame = client.top()["id"]
    client.request("setExpression", expression="summary.passed", value="10", frameId=frame)
    client.stop()
    address = client.inspect("marks")["memoryReference"]
    data = base64.b64encode(bytes(4)).decode()
    assert client.request("writeMemory", memoryReference=address, data=data)["bytesWritten"] == 4
    client.stop()
    with pytest.raises(Refused, match="Cannot access"):
        client.request("writeMemory", memoryReference="0x8", data=data)
    assert client.evaluate("is_pass(marks[0])") == "0"
    client.move("continue")
    assert client.output("stdout").endswith("13 passed\n")


@pytest.mark.full
def test_setting_a_variable_of_the_live_program(client, program):
    client.start({"program": str(program.path)}, {program.source: [program.line("print")]})
    frame = client.top()["id"]
    client.request("setExpression", expression="summary.passed", value="9", frameId=frame)
    client.stop()
    client.move("continue")
    client.wait_for_output("9 passed")
    assert client.events("backslice/branch") == []


@pytest.mark.full
def test_lenses_go_to_their_own_branch(client, program, workspace):
    client.start({"recording": str(record(program).folder)})
    client.command("search", "--check 'grep -q ^3'")
    client.command("suppress", program.location("count"))
    client.stop()
    findings = {each.kind: each for each in map(load, stored_paths(workspace))}
    search = findings["search"]
    adapter = find_adapter(workspace, search.run)
    assert "+3 passed" in adapter.execute(search.marks[0].actions[0].command)
    assert [each["id"] for each in client.events("backslice/branch")] == [1, 0, 2]
    [altered] = [each for each in map(load, stored_paths(workspace)) if each.kind == "alteration"]
    undo = altered.marks[0].actions[0].command
    assert "Deleted branch 2" in find_adapter(workspace, altered.run).execute(undo)
    with pytest.raises(BacksliceError, match="cannot run a shell command"):
        adapter.execute("search --check 'touch ran'")
