"""The errors that users meet. Each message names the cause and the remedy."""

from backslice.model import Address, Time


class BacksliceError(Exception):
    """A problem to show as its message alone, without a traceback."""


class SetupError(BacksliceError):
    """Something that Backslice needs is missing from this machine."""


class ProgramError(BacksliceError):
    """The program cannot be recorded."""


class RecordingError(BacksliceError):
    """A recording is missing, damaged or too new, or cannot be written."""


class Cancelled(BacksliceError):
    """The user interrupted long work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


class UnreadableMemory(BacksliceError):
    _CAUSE = ""

    def __init__(self, address: Address) -> None:
        super().__init__(f"Cannot access memory at address {address:#x}{self._CAUSE}.")
        self.address = address


class UnrecordedMemory(UnreadableMemory):
    _CAUSE = ": not recorded, since the program has not touched this page of a large mapping yet"


class Divergence(BacksliceError):
    """Replay stopped matching the recorded run, so nothing from `clock` on can be shown."""

    def __init__(self, message: str, clock: Time, last_syscall: str | None) -> None:
        super().__init__(message)
        self.clock = clock
        self.last_syscall = last_syscall
