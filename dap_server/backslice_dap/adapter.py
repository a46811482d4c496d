"""The state that the handlers share.

It belongs to the worker thread. The reader thread may only read it, and call `interrupt`.
"""

from pathlib import Path

from backslice.errors import BacksliceError
from backslice.model import ThreadId
from backslice.session import Debugger
from backslice.symbols.descriptions import Frame, Place

from backslice_dap.client_settings import Editor
from backslice_dap.configuration import Configuration
from backslice_dap.editor_breakpoints import EditorBreakpoints
from backslice_dap.exception_filters import Filters
from backslice_dap.path_spellings import Spellings
from backslice_dap.protocol.connection import Connection
from backslice_dap.protocol.framing import Json
from backslice_dap.protocol.progress import ProgressReporter
from backslice_dap.protocol.request import Request
from backslice_dap.protocol.worker import Worker
from backslice_dap.references import References
from backslice_dap.session import Session
from backslice_dap.source_catalog import SourceCatalog
from backslice_dap.variable_containers import Container


class Adapter:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.worker = Worker(self)
        self.progress = ProgressReporter(connection)
        self.base_folder = Path.cwd()
        self.editor = Editor()
        self.spellings = Spellings()
        self.sources = SourceCatalog(self.spellings)
        self.breakpoints = EditorBreakpoints(connection, self.locate)
        self.filters = Filters()

        self.initialized = False
        self.configured = False
        self.terminated = False
        self.configuration: Configuration | None = None
        self.session: Session | None = None
        self.disconnect: Request | None = None
        """Answered once every process has ended."""

        # What the editor has been told.
        self.threads: dict[ThreadId, str] = {}
        self.modules: dict[str, Json] = {}

        # Valid until the cursor moves.
        self.frames: References[tuple[int, Frame]] = References("frame")
        """With the level at which each is shown."""
        self.containers: References[Container] = References("variable reference")
        self.focus: tuple[ThreadId, int] | None = None
        """The thread and level of the editor's frame at the last console line."""

    @property
    def active(self) -> Session:
        if self.session is None:
            raise BacksliceError("Nothing is being debugged: send `launch` first.")
        return self.session

    @property
    def debugger(self) -> Debugger:
        return self.active.debugger

    @property
    def is_busy(self) -> bool:
        """Motions and `launch` are answered before their work is done, but each is a task."""
        return self.worker.owes_answers or self.progress.has_task

    def frame(self, frame_id: int | None) -> Frame:
        return self.debugger.frame if frame_id is None else self.frames[frame_id][1]

    def locate(self, place: Place | None) -> Json:
        """The `source`, `line` and `column` of a place; nothing if it has no text to show."""
        source = self.sources.describe(self.debugger.symbols.sources, place)
        if place is None or source is None:
            return {}
        line = self.editor.line_out(place.line)
        return {"source": source, "line": line, "column": self.editor.first_column}

    def forget_stop(self) -> None:
        self.frames.clear()
        self.containers.clear()
        self.focus = None

    def close_session(self) -> None:
        session, self.session = self.session, None
        self.forget_stop()
        self.breakpoints.detach()
        if session:
            session.close()

    def terminate(self) -> None:
        """Close the editor's debugger. `exited` waits until now, as some editors close on it."""
        recording = self.session.debugger.recording if self.session else None
        status = recording.exit_code if recording else None
        if recording and recording.fatal_signal:
            status = 128 + recording.fatal_signal.number
        self.close_session()
        if status is not None:
            self.connection.event("exited", {"exitCode": status})
        if not self.terminated:
            self.terminated = True
            self.connection.event("terminated")

    def interrupt(self) -> None:
        if session := self.session:
            session.debugger.interrupt()

    def clear_interrupt(self) -> None:
        if session := self.session:
            session.debugger.clear_interrupt()
