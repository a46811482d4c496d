"""Failures and symptoms as records for programs."""

from typing import Self

from backslice.analyses.symptoms.symptom import Failure, SymptomKind
from backslice.commands import Record


class FailureRecord(Record):
    """Its file and line are null if none of the user's code was running."""

    kind: SymptomKind
    message: str
    file: str | None
    line: int | None
    function: str
    clock: int
    thread: int
    test: str

    @classmethod
    def of(cls, found: Failure) -> Self:
        file, line = (found.place.file, found.place.line) if found.place else (None, None)
        where = (file, line, found.function, found.clock, found.thread)
        return cls(found.kind, found.message, *where, found.test)
