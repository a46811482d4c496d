"""What runs that work have done, to set against the one that fails."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from backslice.analyses.comparing.differences import require_same_program
from backslice.analyses.explain import stakes
from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.code import Code
from backslice.analyses.slicing.slicer import Slicer
from backslice.analyses.slicing.walker_protocol import W
from backslice.errors import BacksliceError
from backslice.format.manifest import StoredFile
from backslice.format.saved_sources import is_system_module
from backslice.replay.sandbox import outcome_of
from backslice.session import Debugger

_FOR_RUNNING = 0.1
"""The trust that an instruction earns by running at all, with no part in the output."""


class Instructions:
    """Names an instruction so that it is known again in another build."""

    def __init__(self, debugger: Debugger, code: Code) -> None:
        self._text_of, self._code = cache(debugger.state(Slicer.of).text_of), code

    def key(self, tally: Tally) -> object:
        text = self._text_of(tally.line.place).strip() or tally.line.place.line
        decoded = self._code.at(tally.address)
        constant = decoded.immediate32 if not decoded.is_ip_rel_memory_operand else 0
        kind = (decoded.mnemonic, 0 if decoded.flow_control else constant)
        return tally.line.function, text, kind, tally.taken


class PassingRuns:
    def __init__(self, failing: Debugger, code: Code) -> None:
        self._failing = failing
        self._names = Instructions(failing, code)
        self._trust: dict[object, float] | None = None

    def check(self, other: Debugger, expected: Sequence[bytes]) -> None:
        """Refuses a run that shows nothing about the failing one."""
        name = other.recording.folder.name
        require_same_program(self._failing, other)
        ours, theirs = outcome_of(self._failing.recording), outcome_of(other.recording)
        is_alike = (ours.exit_code, ours.stdout) == (theirs.exit_code, theirs.stdout)
        fails_alike = bool(ours.exit_code) and ours.exit_code == theirs.exit_code and not expected
        if theirs.exit_code is None or is_alike or fails_alike:
            how = "does not end by itself" if theirs.exit_code is None else "fails in the same way"
            raise BacksliceError(
                f"`{name}` is no passing run: it {'was killed' if theirs.signal else how}. "
                "Record one that works, or leave --passing out."
            )

    def add(self, other: Debugger, tallies: Sequence[Tally]) -> None:
        names = Instructions(other, Code(other.recording.modules()))
        self._trust = self._trust or defaultdict(float)
        for each in tallies:
            self._trust[names.key(each)] += each.trust_sum + _FOR_RUNNING

    def trust(self, tally: Tally) -> float | None:
        """None if there is no passing run."""
        return None if self._trust is None else self._trust.get(self._names.key(tally), 0)


def is_same_build(one: Debugger, other: Debugger) -> bool:
    """Whether their own code is the same, and at the same addresses."""

    def own(debugger: Debugger) -> set[tuple[int, StoredFile]]:
        modules = (each for each in debugger.recording.modules() if not is_system_module(each))
        return {(each.bias, StoredFile.of(each.copy)) for each in modules}

    return own(one) == own(other)


def all_right(debugger: Debugger) -> list[stakes.Stake]:
    whole = stakes.Stake(debugger.recording.end, debugger.thread, W.IN_CONTROL, stakes.Weight())
    return [whole, *stakes.all_of(stakes.pieces(debugger.recording, 1), stakes.RIGHT)]
