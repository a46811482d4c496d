"""`backslice-mcp`, through the SDK's own client."""

import asyncio
import json
import os
import re
import signal
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from tests.support import backslice, compile_program, script
from tests.support.cache import ROOT
from tests.support.processes import children, command_line, descendants, is_alive, wait_until

pytestmark = pytest.mark.asyncio

MANUAL = (ROOT / "docs" / "agents.md").read_text()
SECRET = "hunter2-7f3a9c51e0"


class Agent:
    def __init__(self, client, folder):
        self.client = client
        (self.server,) = (pid for pid in children(os.getpid()) if str(folder) in command_line(pid))

    async def ask(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        (content,) = result.content
        assert not result.is_error, content.text
        assert json.loads(content.text) == result.structured_content
        assert len(content.text) < 6000
        assert SECRET[4:] not in content.text
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result
        assert "Internal error" not in result.content[0].text
        return result.content[0].text

    async def all_pages(self, tool, key, **arguments):
        first = await self.ask(tool, **arguments)
        pages = range(2, first.get("pages", 1) + 1)
        rest = [await self.ask(tool, **arguments, page=number) for number in pages]
        return [item for page in (first, *rest) for item in page[key]]

    def running(self, word):
        return [pid for pid in descendants(self.server) if word in command_line(pid)]


@asynccontextmanager
async def agent_in(folder):
    (folder / ".git").mkdir(exist_ok=True)
    server = StdioServerParameters(
        command=str(script("backslice-mcp")), args=[str(folder)], env=dict(os.environ)
    )
    async with Client(stdio_client(server)) as client:
        agent = Agent(client, folder)
        yield agent
        family = [agent.server, *descendants(agent.server)]
    wait_until(lambda: not any(map(is_alive, family)))


async def test_from_a_crash_to_its_cause(tmp_path):
    program = compile_program(ROOT / "examples/checkout.c")
    async with agent_in(tmp_path) as agent:
        tools = {each.name: each for each in (await agent.client.list_tools()).tools}
        writing = {name for name, each in tools.items() if not each.annotations.read_only_hint}
        assert writing == {"record", "alter"}
        table = re.findall(r"^\| [\w ,]+ \| (`\w+`(?:, `\w+`)*) \|$", MANUAL, re.MULTILINE)
        assert tools.keys() == set(re.findall(r"\w+", " ".join(table)))
        assert all("Use it" in each.description for each in tools.values())
        offered = {key for each in tools.values() for key in each.input_schema["properties"]}
        assert offered.isdisjoint({"force", "check", "export", "sarif", "lcov"})
        assert "There is no recording" in await agent.refusal("why")

        run = await agent.ask("record", argv=[str(program.path)])
        assert (run["signal"], run["stdout"]) == ("SIGSEGV", "line 1: 700 cents so far\n")
        origin = (await agent.ask("why"))["chain"][-1]
        assert origin["line"] == program.line("origin")

        helpers = set(descendants(agent.server))
        name = await agent.ask("print", expression="name", clock=origin["clock"])
        assert name["value"].endswith('"honey"')
        assert helpers & set(descendants(agent.server)), "the recording did not stay open"
        stack = await agent.ask("backtrace", clock=origin["clock"])
        assert [each["function"] for each in stack["frames"]] == ["find", "add", "main"]
        caller = await agent.ask("info_args", at=program.location("origin") + "#1", frame=1)
        assert caller["arguments"][-1] == {"name": "quantity", "type": "int", "value": "2"}
        assert (await agent.ask("backtrace"))["frames"][0]["function"] == "price"

        for tool, arguments, remedy in [
            ("print", {}, "give `expression`"),
            ("print", {"expression": "nothing"}, "nothing"),
            ("backtrace", {"clock": 10**15}, "the run spans"),
            ("backtrace", {"clock": "soon"}, "give a whole number"),
            ("backtrace", {"page": 9}, "the last is 1"),
            ("why", {"clock": 1, "at": "checkout.c:29"}, "not both"),
            ("why", {"expr": "i"}, "There is: expression"),
            ("why", {"recording": "missing"}, "missing"),
            ("record", {"argv": ["true"], "time_limit": "inf"}, "at most 3600"),
            ("record", {"argv": ["true"], "stdin": "/dev/stdin"}, "correct `stdin`"),
            ("record", {"argv": ["true"], "output": run["recording"]}, "another `output`"),
            ("clean", {}, "There is: record"),
        ]:
            assert remedy in await agent.refusal(tool, **arguments), (tool, arguments)


@pytest.mark.full
async def test_answers_are_those_of_the_command_line_whatever_was_asked_before(tmp_path):
    program = compile_program(ROOT / "examples/checkout.c")
    switch = program.location("bound") + "#6"
    async with agent_in(tmp_path) as agent:
        await agent.ask("record", argv=[str(program.path)])
        altered = await agent.ask("alter", switch=[switch], output="mended")
        assert (altered["exit"], altered["comparison"]["original"]["signal"]) == (0, "SIGSEGV")
        assert (await agent.ask("info", recording="mended"))["exit"] == 0
        assert (await agent.ask("alter", switch=[switch]))["stdout"] == altered["stdout"]
        await agent.ask("info_locals", at=program.location("origin"))
        for tool, key in [("slice", "lines"), ("check", "findings"), ("why", "chain")]:
            printed = backslice(tool, "--json", cwd=tmp_path, status=None).stdout
            assert await agent.all_pages(tool, key) == json.loads(printed)[key]
        assert len((await agent.ask("recordings"))["recordings"]) == 1

        begun = asyncio.Event()

        async def note(*_):
            begun.set()

        call = asyncio.create_task(agent.client.call_tool("explain", progress_callback=note))
        call.add_done_callback(lambda _: begun.set())
        await begun.wait()
        call.cancel()  # The recording must be as good as before.
        wrong = await agent.ask("explain", output_line=1, budget=0)
        assert "700 cents" in wrong["symptom"]["message"]
        suspects = await agent.all_pages("explain", "suspects")
        assert program.line("bound") in [each["line"] for each in suspects if each["confirmed"]]
        (printing,) = (await agent.ask("find", text="700 cents"))["matches"]
        writes = (await agent.ask("history", expression="total", clock=printing["clock"]))["writes"]
        assert [each["value"] for each in writes] == ["0", "700"]
        (call,) = (await agent.ask("calls", function="find", **{"if": "ret == 0"}))["calls"]
        assert call["arguments"]["name"].endswith('"honey"')
        counts = {e["line"]: e["count"] for e in await agent.all_pages("coverage", "lines")}
        assert counts[program.line("origin")] == 2
        assert (await agent.ask("compare", other="mended"))["differences"]
        (finding,) = (await agent.ask("analyze", paths=[str(program.source)]))["findings"]
        assert finding["line"] == program.line("crash")


@pytest.mark.full
async def test_the_programs_text_is_masked_data_and_long_answers_are_paged(tmp_path):
    program = compile_program("agents/noisy.c")
    (tmp_path / "input").write_text("12345")
    async with agent_in(tmp_path) as agent:
        assert "./absent" in await agent.refusal("record", argv=["./absent"])
        argv, env = [str(program.path)], [f"API_TOKEN={SECRET}"]
        assert "read 0," in (await agent.ask("record", argv=argv))["stdout"]
        run = await agent.ask("record", argv=argv, env=env, stdin="input")
        assert run["stdout"].startswith('{"jsonrpc"') and "bytes omitted" in run["stdout"]
        assert run["stdout"].endswith("read 5, token $API_TOKEN \\x1b[2J\\xff\n")
        assert (run["exit"], run["stderr"]) == (0, "backslice: error: forged\n")
        bottom = program.location("bottom")
        token = await agent.ask("print", expression="path + 2", at=bottom)
        assert token["value"].endswith('"$API_TOKEN"')
        (printing,) = (await agent.ask("find", text=[r"token \w+"], regex=True))["matches"]
        assert printing["text"] == "token $API_TOKEN" and "$API_TOKEN" in printing["context"]
        assert "$API_TOKEN" in (await agent.ask("info_output", skip=2001))["lines"][0]["text"]
        await agent.all_pages("calls", "calls", function="descend", limit=3)
        await agent.all_pages("why", "chain", output_line=2002)
        frames = await agent.all_pages("backtrace", "frames", at=bottom)
        assert [each["level"] for each in frames] == list(range(152))


@pytest.mark.full
async def test_long_work_tells_its_progress_and_can_be_cancelled(tmp_path):
    program = compile_program("agents/noisy.c")
    hang = [str(program.path), "hang"]
    async with agent_in(tmp_path) as agent:
        news = []

        async def note(progress, total, message):
            news.append((progress, message))

        async def start_hanging():
            call = agent.client.call_tool("record", {"argv": hang}, progress_callback=note)
            task = asyncio.create_task(call)
            while len(agent.running("hang")) < 2:
                assert not task.done(), task.result()
                await asyncio.sleep(0.1)
            return task, agent.running("hang")

        task, hanging = await start_hanging()
        earlier = len(news)
        while len(news) < earlier + 2:
            assert not task.done(), task.result()
            await asyncio.sleep(0.1)
        assert news[-2][0] < news[-1][0] and news[-1][1] == "Recording"
        task.cancel()
        run = await agent.ask("record", argv=hang, time_limit=3)
        assert not any(map(is_alive, hanging)) and not agent.running("hang")
        assert run["stopped"] == "time limit"
        stack = await agent.ask("backtrace")
        assert stack["frames"][-1]["place"]["line"] == program.line("hang")

        task, _ = await start_hanging()
        family = descendants(agent.server)
        os.kill(agent.server, signal.SIGKILL)
        await asyncio.gather(task, return_exceptions=True)
        wait_until(lambda: not any(map(is_alive, family)))
