"""`backslice-mcp`: serves one client on stdin and stdout, and leaves no process behind."""

import argparse
import asyncio
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NoReturn

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from backslice import __version__
from backslice.commands.framework.parameters import LONGEST_QUOTE
from backslice.descendants import end_descendants
from backslice.errors import BacksliceError
from backslice.mcp.answers import Json, as_text
from backslice.mcp.engine import Engine
from backslice.mcp.jobs import Job
from backslice.mcp.tools import INSTRUCTIONS, Tool, offered_tools
from backslice.terminal import printable
from backslice.tuning import collect_garbage_rarely

_PROGRESS_SECONDS = 0.5
_GRACE_SECONDS = 1.2
"""Clients wait about 2 s for a server to end. Work that takes longer to stop is abandoned."""


class Handlers:
    def __init__(self) -> None:
        self._tools = offered_tools()
        self._engine = Engine()
        # One thread that stays, since the kernel ends a replay with the thread that started it.
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._jobs: set[Job] = set()

    async def list_tools(
        self, context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_describe, self._tools.values())))

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            data = await self._run(context, params.name, params.arguments or {})
        except BacksliceError as error:
            problem = types.TextContent(type="text", text=printable(str(error)))
            return types.CallToolResult(content=[problem], is_error=True)
        text = types.TextContent(type="text", text=as_text(data))
        return types.CallToolResult(content=[text], structured_content=data)

    def exit(self) -> NoReturn:
        for job in self._jobs:
            job.cancel()
        wait([self._worker.submit(self._engine.close)], _GRACE_SECONDS)
        end_descendants()
        os._exit(0)  # The thread that reads stdin may be blocked for good.

    async def _run(self, context: ServerRequestContext[Any], name: str, given: Json) -> Json:
        if (tool := self._tools.get(name)) is None:
            known = ", ".join(self._tools)
            raise BacksliceError(f"There is no tool `{name[:LONGEST_QUOTE]}`. There is: {known}.")
        call, job, start = tool.parse(given), Job(), time.monotonic()
        self._jobs.add(job)
        work = asyncio.wrap_future(self._worker.submit(self._engine.answer, call, job))
        try:
            # Progress may only grow, and a command has several phases. So it counts seconds.
            while not (await asyncio.wait([work], timeout=_PROGRESS_SECONDS))[0]:
                seconds = round(time.monotonic() - start, 1)
                await context.session.report_progress(seconds, message=job.news)
            return work.result()
        finally:
            work.cancel()
            job.cancel()
            self._jobs.remove(job)


def _describe(tool: Tool) -> types.Tool:
    # What the program does is its own affair, so for `record` the protocol's worst case stands.
    marks = types.ToolAnnotations(
        read_only_hint=tool.is_read_only, open_world_hint=tool.runs_program
    )
    if not tool.runs_program:
        marks.destructive_hint = False
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=marks
    )


async def _serve() -> NoReturn:
    handlers = Handlers()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, handlers.exit)
    server = Server(
        "backslice",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    try:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())
    finally:
        handlers.exit()


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="backslice-mcp",
        description="Backslice's tools for coding agents. A client starts it, and speaks the "
        "Model Context Protocol on its stdin and stdout.",
    )
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), help="the project (default: this folder)"
    )
    folder = parser.parse_args().folder
    try:
        os.chdir(os.path.expanduser(folder))  # noqa: PTH111 (pathlib raises for an unknown user)
    except OSError as error:
        parser.error(f"cannot work in {folder} ({error.strerror}): name the project's folder")
    collect_garbage_rarely()
    asyncio.run(_serve())
