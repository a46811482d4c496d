"""Keeps recordings open between calls, and lends them to one command at a time.

No call sees where an earlier one left the cursor, or its branches.
"""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from backslice.analyses.altering.branches import Branches
from backslice.analyses.detectors.masking import EnvironmentMask
from backslice.commands import Context
from backslice.commands.common.locations import location_of
from backslice.errors import BacksliceError
from backslice.format.recording import Recording
from backslice.mcp.jobs import Job
from backslice.mcp.tools import Moment, Subject
from backslice.model import ThreadId, Time
from backslice.replay.sandbox import Limits
from backslice.session import Debugger, Listener
from backslice.workspace import find_workspace, latest_recording

_MOST_OPEN = 2
"""A failing run and a passing one. Each has a gdb, and checkpoints of up to 2 GB."""

Identity = tuple[Path, str, int, Time]
"""A folder may be recorded into again, or still be growing."""


class Session(Listener):
    def __init__(self, folder: Path, process: int) -> None:
        self.job = Job()
        self.debugger = Debugger.open(folder, process=process, listener=self)
        self.problems = self.job.messages
        """Those of the recording itself, which bear on every answer."""

    @cached_property
    def mask(self) -> EnvironmentMask:
        return EnvironmentMask.of(self.debugger.original.timeline)

    def progress(self, done: int, total: int) -> None:
        self.job.amount = done, total

    def message(self, text: str) -> None:
        self.job.messages.append(text)

    def begin(self, job: Job) -> None:
        self.job = job
        job.messages += self.problems
        self.debugger.clear_interrupt()
        branches = self.debugger.state(Branches)
        for node in [each for each in branches if each.parent is branches.original]:
            branches.delete(node)
        branches.limits = Limits()


class Sessions:
    def __init__(self) -> None:
        self._open: dict[Identity, Session] = {}
        """The one that was used last comes last."""

    def get(self, identity: Identity) -> Session:
        folder, _, process, _ = identity
        session = self._open.pop(identity, None)
        while len(self._open) >= _MOST_OPEN:
            self._open.pop(next(iter(self._open))).debugger.close()
        self._open[identity] = session or Session(folder, process)
        return self._open[identity]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].debugger.close()


class CallContext(Context):
    def __init__(self, sessions: Sessions, job: Job, subject: Subject, moment: Moment) -> None:
        self.folder, self.process = subject.recording, subject.process
        self._sessions, self._job, self._moment = sessions, job, moment
        self._resources = ExitStack()
        self._session: Session | None = None
        self._is_placed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @cached_property
    def identity(self) -> Identity:
        folder = self.folder or latest_recording(find_workspace())
        with Recording.open(folder, self.process) as recording:
            return folder.resolve(), recording.id, recording.process, recording.end

    @property
    def mask(self) -> EnvironmentMask | None:
        return self._session.mask if self._session else None

    def session(self) -> Session:
        if self._session is None:
            session = self._sessions.get(self.identity)
            session.begin(self._job)
            _ = session.mask  # Made now, since it needs a replay and an interrupted one has none.
            self._resources.enter_context(self._job.interrupted_by(session.debugger.interrupt))
            self._session = session
        return self._session

    def debugger(self, at_end: bool = False) -> Debugger:
        debugger = self.session().debugger
        if not self._is_placed and (at_end or self._moment != Moment()):
            self._is_placed = True
            self._go(debugger, self._moment)
        return debugger

    def recording(self) -> Recording:
        return self.session().debugger.recording

    def tell(self, text: str) -> None:
        self._job.messages.append(text)

    def warn(self, text: str) -> None:
        self._job.messages.append(text)

    def progress(self, done: int, total: int) -> None:
        self._job.check_cancelled()
        self._job.amount = done, total

    def _go(self, debugger: Debugger, moment: Moment) -> None:
        if moment.clock is not None and moment.at is not None:
            raise BacksliceError("Give `clock` or `at`, but not both.")
        if moment.at is not None:
            if ":" not in moment.at:
                raise BacksliceError("Give `at` as FILE:LINE, or as FILE:LINE#N.")
            debugger.goto_location(location_of(debugger, moment.at))
        elif moment.clock is not None:
            debugger.goto(Time(moment.clock))
        else:
            debugger.goto_end()
        self._job.check_cancelled()
        if moment.thread is not None:
            debugger.select_thread(ThreadId(moment.thread))
        if moment.frame is not None:
            debugger.select_frame(moment.frame)
