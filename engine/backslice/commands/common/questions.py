"""The arguments that say what `why`, `slice`, `inputs` and `explain` are asked about."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from backslice.commands import Argument, Option, Record, Takes
from backslice.commands.common import completers
from backslice.commands.common.features import slices_of, symptoms_of
from backslice.commands.common.locations import location_of
from backslice.errors import BacksliceError
from backslice.session import Debugger

if TYPE_CHECKING:
    from backslice.analyses.slicing.answers import Criterion
    from backslice.analyses.symptoms.symptom import Failure, Symptom


def numbered_failure(debugger: Debugger, number: int) -> "Failure":
    failures = symptoms_of(debugger).failures(number)
    if len(failures) < number:
        raise BacksliceError(f"There is no failure {number}. `info failures` lists them.")
    return failures[-1]


class SymptomQuestion(Record, kw_only=True):
    printed: Annotated[
        str | None,
        Option("TEXT", "Ask about the values that became this text, at its last printing."),
    ] = None
    output_line: Annotated[
        int | None,
        Option("N", "Likewise, about this line of `info output`.", noun="a line's number", least=1),
    ] = None
    expect_stdout: Annotated[
        Path | None,
        Option("FILE", "Ask about the first byte of stdout that differs from this file."),
    ] = None
    failure: Annotated[
        int | None,
        Option("N", "Ask about this one of `info failures`.", noun="a failure's number", least=1),
    ] = None

    def __post_init__(self) -> None:
        if len(given := self._given()) > 1:
            raise BacksliceError(f"Give either {given[0]} or {given[1]}: each is a question.")

    def _given(self) -> list[str]:
        options = {
            "--printed": self.printed,
            "--output-line": self.output_line,
            "--expect-stdout": self.expect_stdout,
            "--failure": self.failure,
        }
        return [name for name, value in options.items() if value is not None]

    def names_symptom(self) -> bool:
        return bool(SymptomQuestion._given(self))

    def wrong_text(self, debugger: Debugger) -> bytes:
        """The output that is asked about, if any."""
        if self.output_line:
            return symptoms_of(debugger).output_line(self.output_line)[2]
        return os.fsencode(self.printed or "")

    def expected(self) -> bytes | None:
        from backslice.analyses.symptoms.expected_output import read_expected

        return read_expected(self.expect_stdout) if self.expect_stdout else None

    def symptom(self, debugger: Debugger, expected: bytes | None = None) -> "Symptom":
        """Without any of the options, the run's own failure.

        Whoever has read the `expected` output passes it, since a pipe can be read only once.
        """
        symptoms = symptoms_of(debugger)
        if self.printed is not None:
            return symptoms.printed(os.fsencode(self.printed))
        if self.output_line:
            return symptoms.printed_line(self.output_line)
        expected = self.expected() if expected is None else expected
        if expected is not None:
            return symptoms.unexpected(expected)
        if self.failure:
            return symptoms.symptom(numbered_failure(debugger, self.failure))
        return symptoms.failure()


class Question(SymptomQuestion):
    expression: Annotated[
        str,
        Argument(
            "EXPR",
            "An expression, a register ($rax) or memory (ADDRESS,SIZE).",
            takes=Takes.TEXT,
            complete=completers.expressions,
        ),
    ] = ""
    at: Annotated[
        str | None,
        Option(
            "LOC",
            "Ask just before FILE:LINE[#N], by default its last execution. Without it, ask at the "
            "cursor, which on the command line is at the end of the run.",
            complete=completers.files,
        ),
    ] = None

    def _given(self) -> list[str]:
        own = ["an expression"] if self.expression else ["--at"] if self.at else []
        return [*own, *super()._given()]

    def needs_cursor(self) -> bool:
        return self.at is None and not self.names_symptom()

    def meant_symptom(self, debugger: Debugger) -> "Symptom | None":
        """The one that is named, or with no question at all, the failure at the cursor."""
        if self.names_symptom():
            return self.symptom(debugger)
        if self.expression or self.at:
            return None
        if debugger.clock == debugger.recording.end and not debugger.timeline.live:
            return self.symptom(debugger)
        failure = symptoms_of(debugger).failure_at(debugger.clock)
        return symptoms_of(debugger).symptom(failure) if failure else None

    def criterion(self, debugger: Debugger) -> "Criterion":
        """Without an expression or a symptom: what the line uses."""
        is_of_line = debugger.frame_level and not self.names_symptom()
        if not is_of_line and (symptom := self.meant_symptom(debugger)):
            return symptom.criterion
        at = None if self.at is None else location_of(debugger, self.at)
        return slices_of(debugger).criterion(self.expression, at)
