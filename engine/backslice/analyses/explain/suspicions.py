"""How suspect each instruction is from the backward walks alone, before anything has been tried."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.code import Code
from backslice.model import Time

# The powers and factors were fitted to the first half of the `localisation` benchmark.
_BLAME_POWER, _TRUST_POWER, _COUNT_POWER, _LATENESS_POWER, _LENGTH_POWER = 1.15, 1.4, 0.5, 1.3, 0.45
_EARLIEST = 0.03
_BESIDE = 0.1
_UNRELATED = 0.003
_DECIDING, _COMPUTING = 4.5, 2.5
"""How much likelier a fault is in such an instruction than in a copy."""
_UNSEEN = 8


class Basis(Enum):
    """Why an instruction is suspected."""

    DEPENDENCE = auto()
    SAME_OBJECT = auto()
    RARITY = auto()


@dataclass(slots=True)
class Suspicion:
    score: float
    basis: Basis
    tally: Tally
    is_unseen: bool
    """No passing run does this."""
    kind: float
    """The factor for what sort of instruction it is."""


def suspicions(
    tallies: Sequence[Tally],
    code: Code,
    until: Time,
    passing_trust: Callable[[Tally], float | None],
    share: float,
) -> list[Suspicion]:
    """Their scores, each times its `kind`, add up to `share`.

    What first ran after `until` cannot have caused the symptom.
    """
    possible = [each for each in tallies if each.blame or each.first <= until]
    possible.sort(key=lambda each: each.first)
    found = [_suspicion(each, code, passing_trust(each)) for each in possible]
    lengths = Counter(each.line for each in possible)
    # Code that first ran long before the other suspects has had longer to show a fault.
    earlier = list(accumulate(each.score**2 for each in found))
    for each, mass in zip(found, earlier, strict=True):
        each.score *= (_EARLIEST + mass / earlier[-1]) ** _LATENESS_POWER
        each.score /= lengths[each.tally.line] ** _LENGTH_POWER
    total = sum(each.score * each.kind for each in found)
    for each in found:
        each.score *= share / total
    return found


def _suspicion(tally: Tally, code: Code, passing: float | None) -> Suspicion:
    """Blame counts for less, the more often the instruction ran, and led to something right."""
    blame, basis = max(tally.blame, tally.echo), Basis.DEPENDENCE
    if _BESIDE * tally.beside > blame:
        blame, basis = _BESIDE * tally.beside, Basis.SAME_OBJECT
    if blame < _UNRELATED:
        blame, basis = _UNRELATED, basis if blame else Basis.RARITY
    trust = 1 + tally.trust_sum + (passing or 0)
    score = blame**_BLAME_POWER / trust**_TRUST_POWER / tally.count**_COUNT_POWER
    decoded, is_unseen = code.at(tally.address), passing == 0
    kind = _DECIDING if decoded.condition_code else _COMPUTING if decoded.rflags_written else 1
    return Suspicion(score * (_UNSEEN if is_unseen else 1), basis, tally, is_unseen, kind)
