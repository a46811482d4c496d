"""Finds the failed checks of GoogleTest, Catch2 and doctest, from the functions that report them.

A framework is often built without debug information, so its records are read by their layouts.
"""

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from backslice.analyses.slicing.answers import Criterion, Storage
from backslice.analyses.symptoms.printed_text import quoted
from backslice.model import ThreadId, Time
from backslice.replay.timeline.probes import CodeProbe, Hit
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import read_word, seek
from backslice.session.library_calls import entries, read_text, string_span
from backslice.symbols.agent import constant, program, register

NAMESPACES = ("testing::", "Catch::", "doctest::")
_LONGEST = 4096
_BATCH = 1024


@dataclass(frozen=True)
class Verdict:
    message: str
    threw: bool = False
    """The test did not expect the exception that is being handled."""


@dataclass(frozen=True)
class FailedCheck:
    clock: Time
    """When it is reported."""
    thread: ThreadId
    verdict: Verdict
    framework: "Framework"
    test: str
    since: Time | None


def _has_bits(offset: int, bits: int) -> bytes:
    """Tests a byte of the record that a method is given."""
    return program(register("rsi"), constant(offset), "add", "ref8", constant(bits), "bit_and")


class Framework(ABC):
    """Its methods read the arguments of a function that is about to begin."""

    starts: str
    """The symbols of the function that begins a test, as a pattern."""
    reports: dict[str, bytes]
    """Those that may report a failure, each with a first test that the tool can make."""
    compares: str
    """Those that are given the value, or both sides of the comparison, that has failed."""
    sides: tuple[tuple[str, ...], ...]
    """What these may call them."""
    compares_later = False
    """They run after the report begins, and not before."""

    def __init__(self, timeline: Timeline, thread: ThreadId) -> None:
        self._timeline, self._registers = timeline, timeline.registers(thread)

    @abstractmethod
    def test_name(self) -> str: ...

    @abstractmethod
    def verdict(self, report: str) -> Verdict | None:
        """None if it is no failure after all."""

    def bare_sides(self, names: frozenset[str], at: Criterion) -> list[Criterion]:
        """Those of a comparing function without debug information, which begins `at`."""
        return []

    def _word(self, address: int) -> int:
        return read_word(self._timeline, address)

    def _int(self, address: int) -> int:
        return self._word(address) & 0xFFFFFFFF

    def _text(self, address: int, size: int = _LONGEST) -> str:
        return read_text(self._timeline, address, min(size, _LONGEST)).decode(errors="replace")

    def _string(self, address: int) -> str:
        start, end = string_span(self._timeline, address)
        return self._text(start, end - start)


class GoogleTest(Framework):
    starts = "_ZN7testing8TestInfo3RunEv"
    reports = {r"_ZN7testing8UnitTest17AddTestPartResultE[^.]*": b""}  # noqa: RUF012
    _STRINGS = "_ZN7testing8internal14CmpHelperSTR(EQ|NE)EPKcS2_S2_S2_"
    compares = (
        rf"{_STRINGS}|_ZN7testing8internal(20DoubleNearPredFormatE"
        r"|\d+CmpHelper(EQ|NE|[LG][ET]|EQFailure|OpFailure|FloatingPointEQ)I)[^.]*"
    )
    sides = (("lhs", "rhs"), ("val1", "val2"), ("lhs_value", "rhs_value"))
    _FAILURES = (1, 2)

    def test_name(self) -> str:
        info = self._registers["rdi"]
        return f"{self._string(info)}.{self._string(info + 32)}"

    def verdict(self, report: str) -> Verdict | None:
        if self._registers["rsi"] & 0xFFFFFFFF not in self._FAILURES:
            return None
        message = self._string(self._registers["r8"])
        if self._registers["rdx"] or "exception" not in message:  # A check names its file.
            return Verdict(message)
        return Verdict("".join(re.findall(r'description "(.*)" thrown', message)), threw=True)

    def bare_sides(self, names: frozenset[str], at: Criterion) -> list[Criterion]:
        registers = self._timeline.registers(at.thread)
        if any("DoubleNear" in each for each in names):
            numbers = (struct.unpack_from("<d", registers.ymm(index))[0] for index in (0, 1))
            return [
                replace(at, storage=(Storage.register(f"xmm{index}", 8),), value=repr(number))
                for index, number in enumerate(numbers)
            ]
        pointers = [registers["rcx"], registers["r8"]]
        if not (all(pointers) and any(re.fullmatch(self._STRINGS, each) for each in names)):
            return []
        texts = [read_text(self._timeline, each) for each in pointers]
        return [
            replace(
                at,
                storage=(Storage.memory(start, len(text) + 1),),
                value=quoted(text),
                is_text=True,
            )
            for start, text in zip(pointers, texts, strict=True)
        ]


class Catch2(Framework):
    _DISPOSITION, _MESSAGE, _RESULT = 48, 56, 136
    _FAILED, _THREW, _FATAL, _SUPPRESSED = 0x10, 0x111, 0x210, 0x08
    starts = r"_ZN5Catch10RunContext7runTestE[^.]*"
    reports = {  # noqa: RUF012
        r"_ZN5Catch10RunContext14assertionEndedE[^.]*": _has_bits(_RESULT, _FAILED)
    }
    compares = r"_ZNK5Catch(10Binary|9Unary)ExprI.*29streamReconstructedExpressionERSo"
    sides = (("m_lhs", "m_rhs"), ("m_lhs",))
    compares_later = True

    def test_name(self) -> str:
        test = self._registers["rdx"]  # Version 3 gives a handle, and version 2 the test itself.
        is_handle = self._word(test + 8) > _LONGEST
        return self._string(self._word(test) if is_handle else test)

    def verdict(self, report: str) -> Verdict | None:
        result = self._registers["rsi"]
        kind = self._int(result + self._RESULT)
        if kind == self._FATAL or self._int(result + self._DISPOSITION) & self._SUPPRESSED:
            return None
        macro, expression = (
            self._text(self._word(each), self._word(each + 8)) for each in (result, result + 32)
        )
        message = self._string(result + self._MESSAGE)
        if kind == self._THREW:
            return Verdict(message, threw=True)
        return Verdict(f"{macro}({expression}) {message}")


class Doctest(Framework):
    _IS_WARNING, _IS_NORMAL = 1, 8
    _KIND, _EXPRESSION, _FAILED, _THREW, _EXCEPTION, _VALUES = 8, 32, 40, 41, 48, 72
    _REPORTER = r"_ZN7doctest12_GLOBAL__N_1\d+(Console|Xml|JUnit)Reporter"
    starts = rf"{_REPORTER}15test_case_startE[^.]*"
    reports = {  # noqa: RUF012
        rf"{_REPORTER}10log_assertE[^.]*": _has_bits(_FAILED, 1),
        rf"{_REPORTER}11log_messageE[^.]*": b"",
        rf"{_REPORTER}19test_case_exceptionE[^.]*": b"",
    }
    compares = (
        r"_ZN7doctest6detail(19stringifyBinaryExprI[^.]*|14Expression_lhsI.*cvNS0_6ResultEEv)"
    )
    sides = (("lhs", "rhs"), ("lhs",))

    def test_name(self) -> str:
        return self._text(self._word(self._registers["rsi"] + 32))

    def verdict(self, report: str) -> Verdict | None:
        data = self._registers["rsi"]
        if "exception" in report:
            is_crash = self._word(data + 24) & 0xFF
            return None if is_crash else Verdict(self._own_string(data), threw=True)
        is_message = "message" in report
        kind = self._int(data + (36 if is_message else self._KIND))
        if kind & self._IS_WARNING:
            return None
        if is_message:
            return Verdict(self._own_string(data))
        if kind & self._IS_NORMAL and self._word(data + self._THREW) & 0xFF:
            return Verdict(self._own_string(data + self._EXCEPTION).strip('"'), threw=True)
        expression = self._text(self._word(data + self._EXPRESSION))
        values = self._own_string(data + self._VALUES)
        return Verdict(f"{expression} is not so" + f": {values}" * bool(values))

    def _own_string(self, address: int) -> str:
        is_on_heap = self._word(address + 16) >> 63
        return self._text(self._word(address) if is_on_heap else address)


_FRAMEWORKS = (GoogleTest, Catch2, Doctest)


def _hits(timeline: Timeline, probes: list[CodeProbe]) -> Iterator[Hit]:
    """A batch at a time, since the cursor must not move in the middle of a scan."""
    start = timeline.recording.start
    while probes and (batch := list(islice(timeline.scan(probes, start), _BATCH))):
        yield from batch
        if len(batch) < _BATCH:
            return
        start = Time(batch[-1].clock + 1)


def failed_checks(timeline: Timeline) -> Iterator[FailedCheck]:
    """In order. It moves the cursor."""
    modules = timeline.recording.modules()
    roles = {
        CodeProbe(entry, condition): (framework, symbol)
        for framework in _FRAMEWORKS
        for symbol, condition in [(framework.starts, b""), *framework.reports.items()]
        for entry in entries(modules, symbol)
    }
    started: Hit | None = None
    names: dict[Time, str] = {}
    for hit in _hits(timeline, list(roles)):
        assert isinstance(hit.probe, CodeProbe)
        framework, symbol = roles[hit.probe]
        if symbol == framework.starts:
            started = hit
            continue
        if started and started.clock not in names:
            seek(timeline, started.clock)
            names[started.clock] = framework(timeline, started.thread).test_name()
        seek(timeline, hit.clock)
        reader = framework(timeline, hit.thread)
        if verdict := reader.verdict(symbol):
            verdict = Verdict(re.sub(r"\s+", " ", verdict.message).strip(), verdict.threw)
            test, since = (names[started.clock], started.clock) if started else ("", None)
            yield FailedCheck(hit.clock, hit.thread, verdict, reader, test, since)
