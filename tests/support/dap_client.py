"""A headless editor: drives any debug adapter over its pipes, and checks all that it says.

    with DapClient(cwd=workspace) as client:
        client.start({"program": str(program)}, {source: [12]})
        client.move("stepBack")
        assert client.evaluate("total") == "3"

It shares no code with the adapter. The checks run at the end, so they cost a benchmark nothing.
"""

import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from tests.support.dap_schema import violations

Json = dict[str, Any]
T = TypeVar("T")

BACKSLICE_DAP = (str(Path(sys.executable).with_name("backslice-dap")),)
PATIENCE_SECONDS = 120

CAPABILITIES = {
    "adapterID": "backslice",
    "linesStartAt1": True,
    "columnsStartAt1": True,
    "pathFormat": "path",
    "supportsVariableType": True,
    "supportsVariablePaging": True,
    "supportsMemoryReferences": True,
    "supportsProgressReporting": True,
    "supportsRunInTerminalRequest": True,
}


class Refused(Exception):
    """An error response. `reason` is its short form, such as `notStopped`."""

    def __init__(self, response: Json) -> None:
        error = response.get("body", {}).get("error", {})
        self.reason: str = response.get("message", "")
        text = error.get("format", self.reason)
        super().__init__(text.format_map(error["variables"]) if "variables" in error else text)


class DapClient:
    def __init__(
        self,
        argv: Sequence[str] = BACKSLICE_DAP,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts until `close`)
        self.process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            cwd=cwd,
            env=env,
        )
        self.received: list[Json] = []
        """Every message from the adapter, in order."""
        self.thread = 1
        """The thread of the last stop."""
        self.handlers: dict[str, Callable[[Json], Json]] = {}
        """Answers to the adapter's own requests, by command. An OSError is a refusal."""
        self.excused: set[str] = set()
        """Known faults of another project's adapter, as `check` words them."""
        self._sent: list[Json] = []
        self._asked: list[int] = []
        self._numbers = itertools.count(1)
        self._responses: dict[int, Json] = {}
        self._events: dict[str, list[Json]] = {}
        self._taken: Counter[str] = Counter()
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._ended = False
        self._problems: list[str] = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.close()
        if failure is None:
            self.check()

    # Messages

    def write(self, data: bytes) -> None:
        assert self.process.stdin
        with self._writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send_unchecked(self, command: str, **fields: Any) -> int:
        """Send a request that need not be valid. Returns its number, for `response`."""
        number = next(self._numbers)
        self._asked.append(number)
        self.write(frame({"seq": number, "type": "request", "command": command, **fields}))
        return number

    def send(self, command: str, /, **arguments: Any) -> int:
        number = self.send_unchecked(command, arguments=arguments)
        request = {"seq": number, "type": "request", "command": command, "arguments": arguments}
        self._sent.append(request)
        return number

    def response(self, number: int) -> Json:
        return self.wait(lambda: self._responses.get(number), f"a response to request {number}")

    def result(self, number: int) -> Json:
        """The body of a response. Raises Refused for an error."""
        response = self.response(number)
        if not response["success"]:
            raise Refused(response)
        return dict(response.get("body") or {})

    def request(self, command: str, /, **arguments: Any) -> Json:
        return self.result(self.send(command, **arguments))

    def event(self, name: str) -> Json:
        """The body of the next such event that no earlier call has returned."""
        taken = self._taken[name]
        body = self.wait(lambda: self.events(name)[taken:], f"a `{name}` event")[0]
        self._taken[name] += 1
        if name == "stopped":
            self.thread = body["threadId"]
        return body

    def skip_events(self) -> None:
        """Make `event` and `stop` pass over all that have come so far."""
        self._taken = Counter({name: len(bodies) for name, bodies in list(self._events.items())})

    def events(self, name: str) -> list[Json]:
        """The bodies of all such events so far."""
        return list(self._events.get(name, ()))

    def wait(self, find: Callable[[], T | None], what: str) -> T:
        """Wait until `find`, which looks at the messages, returns something true."""
        with self._changed:
            self._changed.wait_for(lambda: find() or self._ended, PATIENCE_SECONDS)
            found = find()
        assert found, f"Never got {what}.\nLast messages: {self.received[-6:]}\n{self.stderr}"
        return found

    def output(self, *categories: str) -> str:
        return "".join(
            body["output"] for body in self.events("output") if body.get("category") in categories
        )

    def wait_for_output(self, text: str, category: str = "stdout") -> None:
        self.wait(lambda: text in self.output(category), f"{text!r} on {category}")

    def story(self, since: int = 0) -> list[str]:
        """The names of the responses and events from `received[since]` on."""
        return [message.get("event") or message["command"] for message in self.received[since:]]

    @property
    def stderr(self) -> str:
        return Path(f"/proc/self/fd/{self._stderr.fileno()}").read_text(errors="replace")

    # What an editor does

    def initialize(self, **capabilities: Any) -> Json:
        return self.request("initialize", **(CAPABILITIES | capabilities))

    def launch(
        self, arguments: Json, breakpoints: Mapping[Path, Iterable[int | Json]] | None = None
    ) -> None:
        """Initialize if need be, launch and configure, in VS Code's order."""
        if not self._asked:
            self.initialize()
        launch = self.send("launch", **arguments)
        self.event("initialized")
        for source, lines in (breakpoints or {}).items():
            self.set_breakpoints(source, *lines)
        self.request("configurationDone")
        self.result(launch)

    def start(
        self, arguments: Json, breakpoints: Mapping[Path, Iterable[int | Json]] | None = None
    ) -> Json:
        """Launch, and wait for the first stop."""
        self.launch(arguments, breakpoints)
        return self.stop()

    def stop(self) -> Json:
        """The next `stopped` event. Fails at once if debugging ends instead."""
        self.wait(
            lambda: self.events("stopped")[self._taken["stopped"] :] or self.events("terminated"),
            "a stop",
        )
        more = len(self.events("stopped")) > self._taken["stopped"]
        assert more, f"Debugging ended: {self.output('important', 'console')}{self.stderr}"
        return self.event("stopped")

    def set_breakpoints(self, source: Path, *lines: int | Json) -> list[Json]:
        wanted = [{"line": line} if isinstance(line, int) else line for line in lines]
        body = self.request("setBreakpoints", source={"path": str(source)}, breakpoints=wanted)
        return list(body["breakpoints"])

    def watch(self, name: str, container: int | None = None, **fields: Any) -> Json:
        """Make a variable, or an expression in the top frame, the only data breakpoint."""
        where = {"variablesReference": container} if container else {"frameId": self.top()["id"]}
        data = self.request("dataBreakpointInfo", name=name, **where)["dataId"]
        body = self.request("setDataBreakpoints", breakpoints=[{"dataId": data, **fields}])
        return dict(body["breakpoints"][0])

    def move(self, command: str, /, **arguments: Any) -> Json:
        """Make a motion, and return its `stopped` event."""
        self.request(command, **({"threadId": self.thread} | arguments))
        return self.stop()

    def frames(self, **arguments: Any) -> list[Json]:
        body = self.request("stackTrace", **({"threadId": self.thread} | arguments))
        return list(body["stackFrames"])

    def top(self) -> Json:
        return self.frames(levels=1)[0]

    def scopes(self, frame: Json | None = None) -> list[Json]:
        return list(self.request("scopes", frameId=(frame or self.top())["id"])["scopes"])

    def children(self, parent: Json, **paging: Any) -> dict[str, Json]:
        """The variables of a scope, a variable or an evaluation's result, by name."""
        body = self.request("variables", variablesReference=parent["variablesReference"], **paging)
        return {variable["name"]: variable for variable in body["variables"]}

    def locals(self, frame: Json | None = None) -> dict[str, Json]:
        return self.children(self.scopes(frame)[0])

    def inspect(self, expression: str, context: str = "watch", frame: Json | None = None) -> Json:
        number = (frame or self.top())["id"]
        return self.request("evaluate", expression=expression, context=context, frameId=number)

    def evaluate(self, expression: str, frame: Json | None = None) -> str:
        return str(self.inspect(expression, "watch", frame)["result"])

    def console(self, line: str, frame: Json | None = None) -> str:
        """Type a line in the debug console."""
        return str(self.inspect(line, "repl", frame)["result"])

    def command(self, name: str, argument: str = "") -> Json:
        """Run an engine command as a custom request. If it moves, `stop` gives the event."""
        return self.request(f"backslice/{name}", argument=argument)

    # The end

    def close(self) -> None:
        assert self.process.stdin
        # The adapter may be on its way out already, so this one request may go unanswered.
        asked = list(self._asked)
        with contextlib.suppress(OSError, ValueError, AssertionError):
            self.response(self.send("disconnect", terminateDebuggee=True))
        self._asked = asked
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
        self._reader.join(PATIENCE_SECONDS)

    def check(self) -> None:
        """Assert that the whole conversation kept to the protocol."""
        problems = list(self._problems)
        for message in (*self._sent, *self.received):
            problems += violations(message)
        numbers = [message["seq"] for message in self.received]
        if len(set(numbers)) != len(numbers):
            problems.append("A sequence number was used twice.")
        answers = Counter(m["request_seq"] for m in self.received if m["type"] == "response")
        if self.process.returncode == 0:
            problems += [
                f"Request {number} got {answers[number]} responses."
                for number in self._asked
                if answers[number] != 1
            ]
        problems = [problem for problem in problems if problem not in self.excused]
        assert not problems, "\n".join(problems)

    def _read(self) -> None:
        stream = self.process.stdout
        assert stream
        try:
            while header := stream.readline():
                name, _, length = header.partition(b": ")
                if name != b"Content-Length" or stream.readline() != b"\r\n":
                    raise ValueError(f"not a header: {header!r}")
                self._take(json.loads(stream.read(int(length)).decode()))
        except ValueError as error:
            self._problems.append(f"The adapter wrote something else than a message: {error}")
        finally:
            stream.close()
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _take(self, message: Json) -> None:
        with self._changed:
            self.received.append(message)
            if message["type"] == "response":
                self._responses[message["request_seq"]] = message
            elif message["type"] == "event":
                self._events.setdefault(message["event"], []).append(message.get("body") or {})
            self._changed.notify_all()
        if message["type"] == "request":
            self._answer(message)

    def _answer(self, request: Json) -> None:
        response = {
            "type": "response",
            "request_seq": request["seq"],
            "command": request["command"],
        }
        try:
            body = self.handlers[request["command"]](request["arguments"])
            response |= {"success": True, "body": body}
        except (KeyError, OSError) as error:
            response |= {"success": False, "message": str(error), "body": {}}
        self.write(frame({"seq": next(self._numbers), **response}))


def frame(message: object) -> bytes:
    body = (
        message if isinstance(message, bytes) else json.dumps(message, ensure_ascii=False).encode()
    )
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
