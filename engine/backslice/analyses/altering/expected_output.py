"""Fits what a trial must write to the way in which the program writes."""

from dataclasses import replace

from backslice.analyses.altering.verdicts import Expectation
from backslice.analyses.symptoms.expected_output import written_forms
from backslice.replay.sandbox import Outcome


def as_the_program_writes(expectation: Expectation, original: Outcome) -> tuple[Expectation, str]:
    """Also returns a note for the user, which may be empty."""
    if not expectation.stdout:
        return expectation, ""
    crashed = original.signal is not None
    (first, *others), note = written_forms(expectation.stdout, original.stdout, crashed=crashed)
    return replace(expectation, stdout=first, other_stdouts=tuple(others)), note
