"""Alterations and outcomes in the wire format of native/sieve/protocol.h."""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from backslice.format.layout import C, Headers
from backslice.model import Signal, ThreadId, Time
from backslice.program.assembly import assemble, decode_at, jump_to, negated
from backslice.replay.sandbox.alterations import Alteration, Invert, Jump, Redirect, SetMemory
from backslice.replay.sandbox.branch_protocol import PAGE, WORD
from backslice.replay.sandbox.outcome import Ending, Outcome

S = Headers("sieve/protocol.h")

SPARE_PAGE = C.TOOL_START - PAGE
"""Holds copies of the instruction at a trap. No program has memory so near the tool."""

_TRIAL = struct.Struct(f"<16Q{S.PATCH_BYTES}s{S.PATCH_BYTES}s")
_HALF = S.PATCH_BYTES // 2
_MOST_SKIPPED = 5_000
"""Each arrival costs a signal. Beyond this, a trial in the sandbox is quicker."""
_NO_PATCH = SetMemory(0, b"")
_ENDINGS = {
    S.SIEVED_EXIT: Ending.EXITED,
    S.SIEVED_SIGNAL: Ending.KILLED,
    S.SIEVED_ENDLESS: Ending.ENDLESS,
    S.SIEVED_MEMORY: Ending.MEMORY,
    S.SIEVED_OUTPUT: Ending.OUTPUT,
}


class Cost(NamedTuple):
    ticks: int
    pages: int


class OtherInput(NamedTuple):
    input: int
    input_size: int
    input_descriptor: int


_AS_RECORDED = OtherInput(0, 0, 0)


class Sieved(NamedTuple):
    outcome: Outcome
    cost: Cost
    has_run: bytes
    """For each watched instruction."""


class TrialEncoder:
    def __init__(self, read_code: Callable[[int, int], bytes], watched: int | None) -> None:
        """`watched` is the place of an address, which each trial then watches."""
        self._watched = watched or 0, watched is not None
        self._read_code = read_code
        self._copies = cache(self._copy)

    def encode(
        self, alterations: Sequence[Alteration], most: Cost, given: OtherInput = _AS_RECORDED
    ) -> bytes | None:
        """None unless they are one change of code, and one rule for any thread."""
        patch, copies, trap = _NO_PATCH, _NO_PATCH, (0, 0, 0, 0, 0)
        for each in alterations:
            match each:
                case SetMemory() if patch is _NO_PATCH and len(each.data) <= S.PATCH_BYTES:
                    patch = each
                case Redirect((Jump() | Invert() as rule,), count, skip, None) if not trap[0]:
                    code = self._copies(rule.at, isinstance(rule, Invert))
                    if code is None or skip > _MOST_SKIPPED:
                        return None
                    copies = SetMemory(SPARE_PAGE, code)
                    altered = rule.to if isinstance(rule, Jump) else SPARE_PAGE + _HALF
                    trap = (rule.at, SPARE_PAGE, skip, altered, WORD if count is None else count)
                case _:
                    return None
        one, other = (copies, patch) if trap[0] else (patch, copies)
        sizes = len(one.data), len(other.data)
        patches = one.address, other.address, *sizes, one.data, other.data
        return _TRIAL.pack(*most, *trap, *given, *self._watched, *patches)

    def _copy(self, address: int, also_negated: bool) -> bytes | None:
        decoded = decode_at(self._read_code, address)
        onward = jump_to(decoded.next_ip)
        same = assemble([decoded, onward], SPARE_PAGE)
        other = assemble([negated(decoded), onward], SPARE_PAGE + _HALF) if also_negated else b""
        if same is None or other is None or max(len(same), len(other)) > _HALF:
            return None
        return same.ljust(_HALF) + other


def decode_outcomes(reply: bytes, clock: Time, before: tuple[bytes, bytes]) -> Iterator[Sieved]:
    """`before` is what the run had written by the clock. An outcome has no clock of its own."""
    layout, offset = S["Sieved"], 0
    while offset < len(reply):
        ending, code, pc, ticks, pages, out, err, watched = layout.words(reply, offset)
        start = offset + layout.size
        end = start + out + err
        offset = end + watched
        outcome = Outcome(
            _ENDINGS[ending],
            clock,
            exit_code=code if ending == S.SIEVED_EXIT else None,
            signal=Signal(clock, ThreadId(0), code, 0, None) if ending == S.SIEVED_SIGNAL else None,
            pc=pc,
            fired=tuple(reply[end:offset][:1]),
            stdout=before[0] + reply[start : start + out],
            stderr=before[1] + reply[start + out : end],
        )
        yield Sieved(outcome, Cost(ticks, pages), reply[end:offset])
