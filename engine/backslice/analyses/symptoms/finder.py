"""The one place where commands get the symptom that they start from."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from backslice.analyses.slicing.answers import Criterion
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.expected_output import common_length, written_forms
from backslice.analyses.symptoms.failures import FailureFinder, Found
from backslice.analyses.symptoms.missing_output import missing_output
from backslice.analyses.symptoms.print_calls import PrintCalls
from backslice.analyses.symptoms.printed_text import STREAM_NAMES, quoted
from backslice.analyses.symptoms.printed_values import MOST_BYTES, PrintedValues
from backslice.analyses.symptoms.symptom import Failure, Symptom, SymptomKind
from backslice.errors import BacksliceError
from backslice.model import Range, Time
from backslice.session import Debugger
from backslice.session.branch_state import Feature
from backslice.session.cursor import excursion

_LAST_BYTES = 4096


class Symptoms(Feature):
    """For `Debugger.state`. Its methods leave the cursor where it was."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger, self._timeline = debugger, debugger.timeline
        self._found: dict[Failure, Found] = {}
        self._symptoms: dict[Failure, Symptom] = {}

    def failures(self, most: int | None = None) -> list[Failure]:
        """In the order of the run. Failed checks explain an error exit, so it is left out."""
        with excursion(self._timeline):
            return [self._keep(each) for each in islice(self._all(), most)]

    def failure(self) -> Symptom:
        """The signal that ended the run, or else its first failed check, or else its error exit."""
        with excursion(self._timeline):
            found = FailureFinder(self._debugger).death() or next(self._all(), None)
        if found is None:
            raise BacksliceError(
                "The run did not crash or fail, so say what to explain: an expression, "
                "`--at FILE:LINE`, `--printed TEXT` or `--expect-stdout FILE`."
            )
        return self.symptom(self._keep(found))

    def ending(self) -> Criterion:
        """The signal or the exit status as such, for work that must bring about just that again."""
        if self._debugger.recording.fatal_signal:
            return self._debugger.state(Slicer.of).crash()
        with excursion(self._timeline):
            status = FailureFinder(self._debugger).exit_status()
        return replace(status, text="the exit status", control=True)

    def outcome(self) -> Criterion:
        """For a run that is wrong in an unknown way: its last output, unless it crashed."""
        is_crash = self._debugger.recording.fatal_signal
        output = None if is_crash else self._debugger.state(PrintCalls).last_write(_LAST_BYTES)
        return replace(output, text="the wrong output", control=True) if output else self.ending()

    def failure_at(self, clock: Time) -> Failure | None:
        """Of those that have been listed."""
        return next((each for each in self._found if each.clock == clock), None)

    def symptom(self, failure: Failure) -> Symptom:
        if failure not in self._symptoms:
            with excursion(self._timeline):
                self._symptoms[failure] = self._found[failure].symptom()
        return self._symptoms[failure]

    def printed(self, text: bytes) -> Symptom:
        """Of the last printing of the text."""
        if len(text) > MOST_BYTES:
            raise BacksliceError(f"Give at most {MOST_BYTES:,} bytes of the printed text.")
        calls, candidates = self._debugger.state(PrintCalls), []
        with excursion(self._timeline):
            for number in STREAM_NAMES:
                if (start := calls.text.stream(number).text.rfind(text)) >= 0:
                    [(_, last)] = calls.handovers(number, [start + len(text) - 1])
                    candidates.append((last.clock, number, Range(start, start + len(text))))
            if not candidates:
                raise BacksliceError(
                    f"The run never printed {quoted(text)}. `find --regex` searches more loosely."
                )
        _, number, span = max(candidates)
        return self._printed_at(number, span, text)

    def printed_line(self, number: int) -> Symptom:
        """Of a line of the output, counted from 1."""
        return self._printed_at(*self.output_line(number))

    def output_line(self, number: int) -> tuple[int, Range, bytes]:
        """Its stream, where it lies in that, and its text."""
        printed = self._debugger.state(PrintCalls).text
        _, stream, (start, end) = printed.line(number)
        line = printed.stream(stream).text[start : min(end, start + MOST_BYTES)]
        text = line.removesuffix(b"\n") or line
        return stream, Range(start, start + len(text)), text

    def _printed_at(self, number: int, span: Range, text: bytes) -> Symptom:
        with excursion(self._timeline):
            message = f"{quoted(text)} was printed on {STREAM_NAMES[number]}."
            return PrintedValues(self._debugger, number, span).symptom(
                SymptomKind.PRINTED, message, f"the printed {quoted(text)}"
            )

    def unexpected(self, expected: bytes, *, quietly: bool = False) -> Symptom:
        """Of the first byte of stdout that differs."""
        recording = self._debugger.recording
        with excursion(self._timeline):
            written = bytes(self._debugger.state(PrintCalls).text.stream(1).text)
            forms, note = written_forms(expected, written, crashed=bool(recording.fatal_signal))
            if note and not quietly:
                self._debugger.listener.message(note)
            if written in forms:
                raise BacksliceError(
                    "The run's stdout is just what was expected. "
                    "Give the output that it should have had, or record a run that goes wrong."
                )
            offset, wanted = common_length(written, forms[0]), forms[0]
            line = written.count(b"\n", 0, offset) + 1
            start = written.rfind(b"\n", 0, offset) + 1
            has, lacks = (_line_at(each, start) for each in (written, wanted))
            if offset == len(written):
                return self._missing(offset, f"Stdout ends at line {line:,}, before {lacks}.")
            message = f"Line {line:,} of stdout is {has}" + (
                f", and not {lacks}." if offset < len(wanted) else ", where it should have ended."
            )
            return PrintedValues(self._debugger, 1, _culprit(written, offset)).symptom(
                SymptomKind.WRONG_OUTPUT, message, "the wrong output"
            )

    def _missing(self, size: int, message: str) -> Symptom:
        """The run's failure explains it, or else the last decision that the program made."""
        if self.failures(1):
            symptom = self.failure()
            return replace(symptom, message=f"{message} {symptom.message}")
        return missing_output(self._debugger, size, message)

    def _all(self) -> Iterator[Found]:
        finder, has_checks = FailureFinder(self._debugger), False
        for found in finder.checks():
            has_checks = True
            yield found
        if last := finder.death() or (None if has_checks else finder.error_exit()):
            yield last

    def _keep(self, found: Found) -> Failure:
        self._found[found.failure] = found
        return found.failure


def _line_at(data: bytes, start: int) -> str:
    return quoted(data[start : start + MOST_BYTES].partition(b"\n")[0])


def _culprit(written: bytes, offset: int) -> Range:
    """Where 12 stands for 123, the first byte that differs is the one after the wrong value."""
    is_cut_short = offset and written[offset - 1 : offset].isalnum()
    return Range(
        offset - bool(is_cut_short and not written[offset : offset + 1].isalnum()), offset + 1
    )
