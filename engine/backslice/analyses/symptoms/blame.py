"""Turns a failure into a symptom, by finding the values that are to blame for each kind."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile

from backslice.analyses.slicing.answers import Branch, Criterion, Storage
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.source_text import argument_text
from backslice.analyses.symptoms.conditions import MOST_VALUES, Conditions
from backslice.analyses.symptoms.expected_output import common_length
from backslice.analyses.symptoms.frameworks import FailedCheck
from backslice.analyses.symptoms.symptom import Failure, Symptom
from backslice.errors import BacksliceError, Cancelled
from backslice.model import Address, Time
from backslice.replay.timeline.probes import CodeProbe, Reason, Step
from backslice.session import Debugger
from backslice.session.cursor import seek, walk_stack
from backslice.session.library_calls import LibraryCall, entries, go_to_own_line, names_at
from backslice.session.own_frames import in_system_header, is_own
from backslice.symbols.descriptions import Frame, FrameKind

_DEEPEST = 64
_HEAP_RULES = ("heap-overflow", "dangling-pointer", "double-free", "unmatched-free")


def symptom_of(
    failure: Failure,
    subject: str,
    values: Sequence[Criterion],
    decision: Branch | None = None,
    clock: Time | None = None,
) -> Symptom:
    """Its slice has the values, and all that brought the thread to `clock`, or to the failure."""
    start = max([clock or failure.clock, *(each.clock for each in values)])
    criterion = Criterion(
        start,
        failure.thread,
        text=subject,
        control=True,
        place=failure.place,
        function=failure.function,
        earlier=tuple(Criterion(each.clock, each.thread, each.storage) for each in values),
    )
    return Symptom(**vars(failure), criterion=criterion, values=tuple(values), decision=decision)


class Blame:
    """Its methods move the cursor."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger, self._timeline, self._symbols = (
            debugger,
            debugger.timeline,
            debugger.symbols,
        )
        self._slicer, self._conditions = debugger.state(Slicer.of), Conditions(debugger)

    def crash(self, failure: Failure, criterion: Criterion) -> Symptom:
        values = (criterion,) if criterion.storage or criterion.target else ()
        return Symptom(**vars(failure), criterion=criterion, values=values)

    def decided(self, failure: Failure, subject: str) -> Symptom:
        """For a failure that the user's own code chose."""
        decision, values = self._conditions.leading_to(failure.clock, failure.thread)
        return symptom_of(failure, subject, values, decision)

    def refused(self, failure: Failure, subject: str, clock: Time) -> Symptom:
        """For a library that did not like what the user's line gave it, and said so at `clock`."""
        values = self._given_to_header(failure, clock)
        values = [each for each in values if not self._conditions.is_literal(each)] or values[:1]
        named = values or self._conditions.named_by_line(failure.clock, failure.thread)
        return symptom_of(failure, subject, named, clock=clock)

    def exit_status(self, failure: Failure, status: Criterion, chosen: Time | None) -> Symptom:
        """`chosen` is when a constant became the status, if one did."""
        decision, values = (
            self._conditions.leading_to(chosen, failure.thread) if chosen else (None, ())
        )
        criterion = replace(status, text="the exit status", control=True)
        return Symptom(
            **vars(failure), criterion=criterion, values=values or (status,), decision=decision
        )

    def allocator(self, failure: Failure, call: LibraryCall, frees: bool) -> Symptom:
        """The allocator only notices damage, so the detectors look for what did it."""
        from backslice.analyses.detectors.check import check
        from backslice.rules import load_rules

        reports = check(self._debugger, load_rules().select(_HEAP_RULES), chains=False).reports
        harmful = [each for each in reports if not each.message.startswith("A read")]
        subject = "the abort in the allocator"
        if not harmful:
            pointer = Criterion(call.clock, call.thread, (Storage.register("rdi"),))
            return symptom_of(failure, subject, [pointer] if frees else [])
        report = min(harmful, key=lambda each: each.clock)
        seek(self._timeline, report.clock)
        own = go_to_own_line(self._timeline, self._symbols, report.thread)
        where = f" at {own.place.short}" if own.place else ""
        message = f"{failure.message} It follows the {report.rule}{where}: {report.message}"
        damage = replace(
            failure,
            message=message,
            clock=own.clock,
            thread=report.thread,
            place=own.place,
            function=own.function,
        )
        is_free = report.rule in ("double-free", "unmatched-free")
        pointer = Criterion(report.clock, report.thread, (Storage.register("rdi"),))
        values = [pointer] if is_free else self._conditions.named_by_line(own.clock, own.thread)
        return symptom_of(damage, f"the {report.rule}", values, clock=report.clock)

    def check(self, failure: Failure, check: FailedCheck) -> Symptom:
        decision, values = None, self._compared(failure, check)
        sides = self._sides(*values) if len(values) == 2 else list(self._conditions.telling(values))
        if values:
            decision = self._slicer.condition(failure.clock, failure.thread)
        if not sides:
            decision, others = self._conditions.leading_to(failure.clock, failure.thread)
            sides = list(others)
        return symptom_of(failure, "the failed check", sides, decision)

    def _compared(self, failure: Failure, check: FailedCheck) -> list[Criterion]:
        """What was checked, as the framework had it when it put it into words."""
        timeline, code, framework = self._timeline, self._symbols.code, check.framework
        probes = [
            CodeProbe(entry, thread=check.thread)
            for entry in entries(timeline.recording.modules(), framework.compares)
        ]
        if not probes or failure.place is None:
            return []
        seek(timeline, check.clock)
        if framework.compares_later:
            base = Address(timeline.registers(check.thread).sp + 8)
            stop = timeline.forward(probes, Step(check.thread, frame_base=base))
        else:
            stop = timeline.backward(probes, until=check.since)
        timeline.driver.check_interrupt()
        function = code.function_at(timeline.registers(check.thread).pc)
        if stop.reason is not Reason.HIT:
            return []
        if function and function.body != function.entry:
            timeline.forward(
                [CodeProbe(function.body, thread=check.thread)], until=timeline.recording.end
            )
        frames = self._symbols.stack(check.thread, 0, _DEEPEST)
        if all(each.place != failure.place for each in frames):  # It was another check's.
            return []
        frame = next(each for each in frames if each.kind is not FrameKind.INLINED)
        if function is None:
            at = Criterion(stop.clock, check.thread, place=failure.place, function=failure.function)
            return (
                framework.bare_sides(names_at(frame.module, frame.pc), at) if frame.module else []
            )
        found = (self._values(failure, frame, names) for names in framework.sides)
        return next((each for each in found if each), [])

    def _sides(self, left: Criterion, right: Criterion) -> list[Criterion]:
        """Of two strings, the first characters that differ."""
        sides = [replace(left, text="(left side)"), replace(right, text="(right side)")]
        if left.is_text and right.is_text and not any(s.storage[-1].in_register for s in sides):
            seek(self._timeline, left.clock)
            spans = [each.storage[-1] for each in sides]
            same = common_length(*(self._timeline.read_memory(s.start, s.size) for s in spans))
            sides = [
                replace(each, storage=(Storage.memory(span.start + same, 1),), header_parts=0)
                if same < span.size
                else each
                for each, span in zip(sides, spans, strict=True)
            ]
        return [each for each in sides if not self._conditions.is_literal(each)]

    def _given_to_header(self, failure: Failure, clock: Time) -> list[Criterion]:
        """The arguments of the template that the user's line called, such as `map::at`."""
        seek(self._timeline, clock)
        stack = islice(walk_stack(self._symbols, failure.thread), _DEEPEST)
        inner = list(takewhile(lambda each: not is_own(self._symbols, each), stack))
        if not inner or not in_system_header(frame := inner[-1]):
            return []
        names = [each.name for each in self._symbols.arguments(frame) if each.name != "this"]
        line = self._slicer.text_of(failure.place)
        return [
            replace(each, text=argument_text(line, frame.function or "", index) or "(argument)")
            for index, name in enumerate(names[:MOST_VALUES])
            for each in self._values(failure, frame, [name])
        ]

    def _values(self, failure: Failure, frame: Frame, names: Sequence[str]) -> list[Criterion]:
        """Those that can be followed, shown at the failure's line."""
        found = []
        for name in names:
            try:
                value = self._slicer.expression(name, frame)
            except Cancelled:
                raise
            except BacksliceError:  # It is optimised out, or too large to follow.
                continue
            if value.storage:
                found.append(replace(value, place=failure.place, function=failure.function))
        return found
