"""Carries out calls. All of it runs on one thread, which owns the replays and gdb."""

import os
import re
import traceback
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from backslice.analyses.detectors.masking import EnvironmentMask
from backslice.cli.record import RecordArguments
from backslice.cli.record_outcome import EXIT_NOT_RECORDED
from backslice.commands import Nothing
from backslice.commands.describe import info
from backslice.errors import BacksliceError
from backslice.mcp.answers import Answer, Json
from backslice.mcp.jobs import Job
from backslice.mcp.recorder import run_recorder
from backslice.mcp.sessions import CallContext, Sessions
from backslice.mcp.tools import LONGEST_SECONDS, Call, Moment, Paging, Subject, Surroundings
from backslice.record.environment import inherited_environment
from backslice.workspace import find_workspace, new_recording_folder, remember_latest

_ADVICE = re.compile(r" (Debug it|Find the cause) with: .*")
"""The recorder's, which is about the command line."""
_KEPT_ANSWERS = 8
_ENDING = ("recording", "process", "exit", "signal", "stopped", "instructions", "threads")


class Engine:
    def __init__(self) -> None:
        self._sessions = Sessions()
        self._answers: dict[str, Answer] = {}
        """The last few, for their later pages."""

    def close(self) -> None:
        self._sessions.close()

    def answer(self, call: Call, job: Job) -> Json:
        """Raises only `BacksliceError`."""
        job.check_cancelled()
        try:
            return self._record(call, job) if call.tool.runs_program else self._ask(call, job)
        except BacksliceError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise BacksliceError(f"{where}{error.strerror}.") from None
        except Exception as error:
            traceback.print_exception(error)
            self._sessions.close()
            raise BacksliceError(
                f"Internal error in Backslice ({type(error).__name__}). "
                "Please report it, with the server's standard error output."
            ) from None

    def _ask(self, call: Call, job: Job) -> Json:
        command, arguments, page = call.tool.command, call.arguments, call.part(Paging).page
        line, moment = command.command_line, call.part(Moment)
        if moment.clock is not None and call.own.get("at"):
            raise BacksliceError("Give `clock` or `at`, but not both.")
        job.activity = line.activity if line else "Replaying"
        with CallContext(self._sessions, job, call.part(Subject), moment) as context:
            is_about_a_run = line is None or line.takes_recording
            key = repr((call.tool.name, arguments, moment, is_about_a_run and context.identity))
            if page > 1 and key in self._answers:
                return self._answers[key].page(page)
            try:
                if line is None:
                    context.debugger(at_end=True)
                result = command.run(context, arguments)
            except BacksliceError as error:
                mask = context.mask
                raise BacksliceError(mask.sentence(str(error))) if mask else error from None
            job.check_cancelled()
            answer = Answer(result.data | _messages(job), context.mask)
        self._answers.pop(key, None)
        self._answers = dict([*self._answers.items(), (key, answer)][-_KEPT_ANSWERS:])
        return answer.page(page)

    def _record(self, call: Call, job: Job) -> Json:
        job.activity = "Recording"
        arguments, given, workspace = call.arguments, call.part(Surroundings), find_workspace()
        assert isinstance(arguments, RecordArguments)
        if not 0 < given.time_limit <= LONGEST_SECONDS:
            raise BacksliceError(f"Give a `time_limit` above 0, and of at most {LONGEST_SECONDS}.")
        cwd = given.cwd or Path.cwd()
        if not cwd.is_dir():
            raise BacksliceError(f"There is no folder {cwd}: correct `cwd`.")
        if arguments.output and os.path.lexists(arguments.output):
            raise BacksliceError(f"{arguments.output} exists already: give another `output`.")
        folder = (arguments.output or new_recording_folder(workspace, arguments.argv[0])).absolute()
        env = inherited_environment() | dict(map(_variable, given.env))
        linger = min(arguments.linger, given.time_limit)
        arguments = replace(arguments, output=folder, time_limit=given.time_limit, linger=linger)
        with ExitStack() as cleanup:
            stdin = _open_input(given.stdin or Path(os.devnull))
            cleanup.callback(os.close, stdin)
            run = run_recorder(arguments, cwd, env, stdin, job)
        # The process that failed may not have been given all that the first one printed.
        mask = EnvironmentMask({name: os.fsencode(value) for name, value in env.items()})
        data: Json = {"stdout": mask.whole_values(run.stdout)}
        data["stderr"] = mask.whole_values(run.stderr)
        said = [_ADVICE.sub("", each) for each in run.messages]
        errors = [each.removeprefix("error: ") for each in said if each.startswith("error: ")]
        if errors or (run.status and not folder.is_dir()):
            failed = f"The recorder ended with status {run.status or EXIT_NOT_RECORDED}."
            raise BacksliceError(" ".join(errors) or " ".join([failed, *said]))
        if not folder.is_dir():
            return Answer({"recording": None, **data, "messages": said}, mask).whole()
        remember_latest(workspace, folder)
        with CallContext(self._sessions, job, Subject(folder), Moment()) as context:
            facts = info(context, Nothing()).data
            ending = {key: facts[key] for key in _ENDING}
            return Answer({**ending, **data, "messages": said}, context.mask).whole()


def _messages(job: Job) -> Json:
    return {"messages": list(dict.fromkeys(job.messages))} if job.messages else {}


def _variable(entry: str) -> tuple[str, str]:
    name, equals, value = entry.partition("=")
    if not (name and equals):
        raise BacksliceError("Write each entry of `env` as NAME=VALUE.")
    return name, value


def _open_input(path: Path) -> int:
    """Not a pipe or a terminal, which could be the client's, or could block for good."""
    if not (path.is_file() or path == Path(os.devnull)):
        raise BacksliceError(f"There is no file {path}: correct `stdin`, or leave it out.")
    return os.open(path, os.O_RDONLY)
