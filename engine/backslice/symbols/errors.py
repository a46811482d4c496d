"""What can go wrong with a question about symbols."""

from backslice.errors import BacksliceError


class GdbError(BacksliceError):
    """gdb died or stopped answering, also after a restart."""


class EvaluationError(BacksliceError):
    """An expression is wrong, is refused, or has no value here."""


class LocationError(BacksliceError):
    """A file, line or function names no code."""


class AmbiguousFile(LocationError):
    def __init__(self, file: str, candidates: list[str]) -> None:
        listed = "".join(f"\n  {candidate}" for candidate in candidates)
        super().__init__(f"`{file}` names several files. Give more of its path:{listed}")
        self.candidates = candidates
