"""What a front end offers to a command that does not simply work on an open debugger."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backslice.format.recording import Recording
    from backslice.session import Debugger


class Context(ABC):
    """A recording is opened at the first call that needs it, and closed after the command."""

    folder: Path | None = None
    """The recording that the user named. None means the workspace's latest."""
    process: int | None = None

    @abstractmethod
    def debugger(self, at_end: bool = False) -> "Debugger":
        """One that has to be opened starts at the end of the run, or else at its start."""

    @abstractmethod
    def recording(self) -> "Recording":
        """For a command that needs no replay of its own, or no symbols."""

    @abstractmethod
    def tell(self, text: str) -> None:
        """Says something that is not part of the result."""

    @abstractmethod
    def warn(self, text: str) -> None: ...

    @abstractmethod
    def progress(self, done: int, total: int) -> None: ...

    def confirm(self, question: str) -> bool:
        """False if the user says no, or cannot be asked."""
        return False


class SessionContext(Context):
    """For the consoles, whose debugger is open already and keeps its cursor."""

    def __init__(self, debugger: "Debugger") -> None:
        self._debugger = debugger
        self.folder = debugger.original.timeline.recording.folder

    def debugger(self, at_end: bool = False) -> "Debugger":
        return self._debugger

    def recording(self) -> "Recording":
        return self._debugger.recording

    def tell(self, text: str) -> None:
        self._debugger.listener.log(text)

    def warn(self, text: str) -> None:
        self._debugger.listener.message(text)

    def progress(self, done: int, total: int) -> None:
        self._debugger.listener.progress(done, total)
