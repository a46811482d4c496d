"""Turns leads into suspects: a moment, the values then, and a reason in plain words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from backslice.analyses.altering.candidates import Candidates
from backslice.analyses.detectors.masking import EnvironmentMask
from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.blame_protocol import Link
from backslice.analyses.explain.code import Code
from backslice.analyses.explain.experiments import Experiment
from backslice.analyses.explain.leads import Lead
from backslice.analyses.explain.phrasing import phrase
from backslice.analyses.explain.suspicions import Basis
from backslice.analyses.explain.verdicts import Goal, Verdict
from backslice.analyses.slicing.code_map import Line
from backslice.analyses.slicing.lvalues import lvalues, outermost
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.symptoms.expected_output import common_length
from backslice.analyses.symptoms.symptom import Symptom, SymptomKind
from backslice.model import ThreadId, Time
from backslice.replay.sandbox import outcome_of
from backslice.replay.timeline.probes import CodeProbe
from backslice.session import Debugger
from backslice.session.cursor import seek
from backslice.session.own_frames import own_frame
from backslice.symbols.descriptions import Frame, Place
from backslice.symbols.errors import EvaluationError

_MOST_VALUES = 3
_LONGEST_VALUE = 40
_LONGEST_LINE = 400
_OUTPUT = (SymptomKind.WRONG_OUTPUT, SymptomKind.PRINTED, SymptomKind.MISSING_OUTPUT)
_DECLARED = re.compile(r"\b(?!return|else|do|throw|delete)\w+ \**\w+(\[\w*\])*;")
_ONLY_WRITTEN = re.compile(r"(?:(?<=[;{)])|^)[^=;(){}]*[^=!<>+\-*/%&|^;(){}]=(?!=)")

_ROLES = {
    Link.COPY: "It supplies a value that {user} uses.",
    Link.LOAD: "It picks what {user} reads.",
    Link.STORE: "It picks where {user} writes.",
    Link.CALL: "It makes the call that leads to {user}.",
    Link.CONTROL: "It decides that {user} runs.",
    Link.DECISION: "It supplies a value that {user} tests.",
    Link.EQUAL: "It supplies a value that {user} tests.",
    Link.SKIPPED_LOCAL: "It skips code that would have changed what {user} reads.",
    Link.SKIPPED_FIELD: "It skips code that may have changed what {user} reads.",
}


@dataclass(frozen=True)
class Suspect:
    place: Place
    function: str
    text: str
    clock: Time
    thread: ThreadId
    values: tuple[tuple[str, str], ...]
    reason: str
    confirmed: bool
    alteration: str | None
    """A console line that switches its condition and gets rid of the symptom, if one was found."""


class Describer:
    """Its methods move the cursor."""

    def __init__(
        self,
        debugger: Debugger,
        symptom: Symptom,
        goal: Goal,
        code: Code,
        has_passing: bool,
        saw_whole_run: bool,
    ) -> None:
        """Without the whole run, an edit may have begun after its line had first run."""
        self._saw_whole_run = saw_whole_run
        self._debugger, self._symbols = debugger, debugger.symbols
        written = outcome_of(debugger.recording).stdout
        self._is_partly_right = any(common_length(written, each) > 1 for each in goal.stdouts)
        self._mask = EnvironmentMask.of(debugger.timeline)
        self._symptom, self._goal, self._code, self._has_passing = symptom, goal, code, has_passing

    def suspect(self, lead: Lead) -> Suspect:
        function, clock = lead.function, self._moment(lead)
        timeline = self._debugger.timeline
        seek(timeline, clock)
        thread = lead.clue.thread if lead.clue and not lead.experiment else timeline.current_thread
        frame = own_frame(self._symbols, thread)
        frame = frame if frame and frame.place == lead.place else None
        text = self._debugger.state(Slicer.of).text_of(lead.place).strip()
        values = tuple(self._values(text, frame))[:_MOST_VALUES] if frame else ()
        reasons = [
            self._result(lead.experiment, lead.verdict, frame) if lead.experiment else "",
            lead.clue.reason if lead.clue else "",
        ]
        if not any(reasons):
            reasons.append(self._grounds(lead))
        return Suspect(
            *(lead.place, function, text, clock, thread, values, " ".join(filter(None, reasons))),
            confirmed=lead.verdict is Verdict.MENDS,
            alteration=self._alteration(lead),
        )

    def _values(self, text: str, frame: Frame) -> Iterator[tuple[str, str]]:
        """What the line reads. What it only writes may not have its value yet."""
        read = _ONLY_WRITTEN.sub("", _DECLARED.sub("", text[:_LONGEST_LINE]))
        for name in dict.fromkeys([*outermost(read), *lvalues(read)]):
            with suppress(EvaluationError):
                if re.search(r"\+\+|--|=", name) or not self._symbols.is_variable(
                    lvalues(name)[0], frame
                ):
                    continue
                value = self._symbols.evaluate(name, frame)
                if value.available and (value.is_pointer or not value.expandable):
                    shown = self._mask.value(value.text)
                    yield name, shown[:_LONGEST_VALUE] + "..." * (len(shown) > _LONGEST_VALUE)

    def _result(self, tried: Experiment, verdict: Verdict, frame: Frame | None) -> str:
        if verdict is Verdict.IMPROVES:
            effect = "brings the output closer to what is expected"
        elif self._goal.stdouts:
            effect = "gives the expected output" + ", but not the status" * (
                verdict < Verdict.MENDS
            )
        elif self._goal.unwanted:
            effect = "changes that text, and no other line"
        elif verdict is Verdict.MENDS:
            effect = "lets the run get past the failure"
        else:
            effect = "avoids the failure, which does not show that the run is then right"
        subject = phrase(self._symbols, self._code, tried, frame)
        if not (self._saw_whole_run or tried.edit.is_single):
            subject = f"{subject.rstrip(',')}, from clock {tried.tally.since} on,"
        return f"{subject} {effect}."

    def _grounds(self, lead: Lead) -> str:
        suspicion, outlet = lead.suspicions[0], lead.outlet
        tally, symptom = suspicion.tally, self._symptom
        beside = (each for each in lead.neighbours if each.verdict is Verdict.MENDS or each.clues)
        if suspicion.basis is Basis.RARITY and (neighbour := next(beside, None)):
            return f"It is next to {neighbour.place.short}, so code may be missing here."
        if suspicion.basis is Basis.SAME_OBJECT:
            user = self._name(tally.beside_user)
            text = f"It uses an object that {user} reads later: an update may be missing here."
        elif suspicion.basis is Basis.RARITY:
            text = "It runs rarely, and before the symptom. No dependence on it was found."
        elif tally.line.place == symptom.place and outlet.user is None:
            text = "The symptom shows here."
        else:
            text = self._role(outlet).format(user=self._name(outlet.user))
        if suspicion.is_unseen and self._has_passing:
            return f"{text} No passing run does this."
        if lead.reach and lead.reach.is_special:
            return f"{text} Part of it ran on none of the similar inputs that showed no symptom."
        is_new = (
            self._is_partly_right and tally.trust_sum < 0.05 and suspicion.basis is Basis.DEPENDENCE
        )
        return text + " It has no part in the output that is right." * bool(is_new)

    def _role(self, outlet: Tally) -> str:
        """Blame that starts at a test has no link, and a call's link is one inside the library."""
        decoded = self._code.at(outlet.address)
        if decoded.is_jcc_short_or_near and outlet.link is Link.COPY:
            if self._symptom.kind is SymptomKind.HANG:
                return "It is a test on the way to the hang."
            return "It is a test on the way to {user}."
        if decoded.is_call_near and outlet.link is Link.CONTROL:
            return "It makes a call that affects {user}."
        if outlet.user is None and outlet.link is Link.COPY and self._symptom.decision:
            return "It supplies a value that leads to {user}."
        return _ROLES.get(outlet.link, _ROLES[Link.COPY])

    def _name(self, user: Line | None) -> str:
        if user:
            return user.place.short
        return "the wrong output" if self._symptom.kind in _OUTPUT else "the failing line"

    def _alteration(self, lead: Lead) -> str | None:
        tried = next((each for each in lead.switches() if each in lead.checked), None)
        if tried is None:
            return None
        target = Candidates(self._debugger).owner(tried.tally.address)
        if target is None:
            return None
        return f"switch {target.file}:{target.line}:{target.column} @{self._clock_of(tried)}"

    def _moment(self, lead: Lead) -> Time:
        """When to look at it."""
        if tried := lead.experiment:
            return (
                self._clock_of(tried) if tried.edit.is_single else tried.tally.executions[0].clock
            )
        if lead.clue:
            return lead.clue.clock
        basis, tally = lead.suspicions[0].basis, lead.suspicions[0].tally
        moments = {
            Basis.DEPENDENCE: tally.executions[0].clock,
            Basis.SAME_OBJECT: tally.beside_clock,
        }
        return moments.get(basis, tally.first)

    def _clock_of(self, tried: Experiment) -> Time:
        """Of the one execution that it alters."""
        if tried.clock is None:
            hits = self._debugger.timeline.scan([CodeProbe(tried.tally.address)], tried.tally.since)
            tried.clock = next(islice(hits, tried.number, None)).clock
        return tried.clock
