"""What `explain` is asked, as stakes for the walk and a goal for the experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from backslice.analyses.explain import stakes
from backslice.analyses.explain.code import Code
from backslice.analyses.explain.stakes import Piece, Stake
from backslice.analyses.explain.verdicts import Goal
from backslice.analyses.symptoms.expected_output import written_forms
from backslice.analyses.symptoms.symptom import Symptom, SymptomKind
from backslice.model import Time
from backslice.session import Debugger
from backslice.session.cursor import seek
from backslice.session.own_frames import own_frame

_CHECKS = (SymptomKind.ASSERTION, SymptomKind.TEST_CHECK, SymptomKind.ERROR_EXIT)


@dataclass(frozen=True)
class Question:
    symptom: Symptom | None
    """None for a run that was stopped, whose symptom is still to be found."""
    expected: bytes | None = None
    printed: bytes = b""
    passing: Sequence[Debugger] = ()
    seconds: float = 60
    trials: int = 500_000


class Framing:
    def __init__(self, debugger: Debugger, question: Question, symptom: Symptom) -> None:
        self._debugger, self._question, self._symptom = debugger, question, symptom
        recording = debugger.recording
        self._stdout = stakes.pieces(recording, 1)
        self._written = _text(self._stdout)
        is_open_ended = symptom.kind is SymptomKind.MISSING_OUTPUT and not symptom.decision
        self.until = recording.end if is_open_ended else symptom.clock
        """What first ran later cannot have caused the symptom."""
        self.stdouts: tuple[bytes, ...] = ()
        if question.expected is not None:
            crashed = bool(recording.fatal_signal)
            self.stdouts = tuple(
                written_forms(question.expected, self._written, crashed=crashed)[0]
            )

    def stakes(self) -> Iterator[Stake]:
        symptom, recording = self._symptom, self._debugger.recording
        if symptom.kind is SymptomKind.WRONG_OUTPUT and all(each.address for each in self._stdout):
            yield from stakes.on_output(self._stdout, stakes.graded(self._written, self.stdouts[0]))
            return
        for value in symptom.values:
            yield from stakes.on_value(value)
        yield from stakes.on_value(symptom.criterion, 0.5 if symptom.values else 1)
        if symptom.decision:
            yield stakes.on_instruction(symptom.decision.clock, symptom.decision.thread)
        if symptom.kind is SymptomKind.MISSING_OUTPUT:  # A complaint may have come in its place.
            yield from stakes.all_of(stakes.pieces(recording, 2), stakes.WRONG)
        if self.until > symptom.clock:  # The walk begins at its last stake.
            yield stakes.on_instruction(Time(self.until - 1), symptom.thread, 0)
        if symptom.kind is SymptomKind.PRINTED:
            yield from self._around_printed()
        elif self.stdouts and self.stdouts[0].startswith(self._written):
            yield from stakes.all_of(self._stdout, stakes.RIGHT)
        elif symptom.kind not in (SymptomKind.TEST_CHECK, SymptomKind.HANG):
            earlier = [each for each in self._stdout if each.clock < symptom.clock]
            yield from stakes.all_of(earlier, stakes.PRESUMED_RIGHT)

    def _around_printed(self) -> Iterator[Stake]:
        """The lines before the text are presumed to be right."""
        end = self._written.rfind(b"\n", 0, max(self._written.find(self._question.printed), 0)) + 1
        span = (max(end - stakes.AROUND, 0), end, stakes.PRESUMED_RIGHT)
        return stakes.on_output(self._stdout, [span])

    def goal(self, code: Code) -> Goal:
        """Moves the cursor."""
        symptom, decision = self._symptom, self._symptom.decision
        goal = Goal(self.stdouts, self._question.printed)
        # A wrong test may be all that lies behind an error exit, which the right output can show.
        if symptom.kind in _CHECKS and not (
            symptom.kind is SymptomKind.ERROR_EXIT and self.stdouts
        ):
            goal = replace(goal, spared=decision.place if decision else symptom.place)
        if symptom.kind is SymptomKind.TEST_CHECK and decision:
            jump = code.at(decision.address)
            side = jump.near_branch_target if decision.taken else jump.next_ip
            return replace(goal, checkpoint=decision.address, failing_side=side)
        if symptom.kind is SymptomKind.ASSERTION and decision:
            return replace(goal, checkpoint=decision.address)
        if symptom.kind is SymptomKind.SIGNAL and symptom.criterion.storage:
            return replace(goal, checkpoint=self._faulting_instruction())
        return goal

    def _faulting_instruction(self) -> int | None:
        """None if it is a library's, which a run may come to in many ways."""
        seek(self._debugger.timeline, self._symptom.clock)
        frame = own_frame(self._debugger.symbols, self._symptom.thread)
        is_on_top = frame and frame.pc == self._debugger.timeline.registers(frame.thread).pc
        return frame.pc if frame and is_on_top else None


def _text(written: Sequence[Piece]) -> bytes:
    return b"".join(each.data for each in written)
