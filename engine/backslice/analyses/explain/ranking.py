"""Merges the evidence into one order of lines, and picks the experiments that are worth most."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.clues import Clue
from backslice.analyses.explain.experiments import Code, Experiment
from backslice.analyses.explain.verdicts import Verdict
from backslice.model import Time
from backslice.symbols.descriptions import Place

# These were fitted to the first half of the `localisation` benchmark.
_SHARPNESS = 1.3
_FAMILIARITY = 0.8
_BESIDE = 0.1
_UNRELATED = 0.003
_DECIDING, _COMPUTING = 5, 2
"""How much likelier a fault is in such an instruction than in a copy."""
_UNSEEN = 8
_GAINS = {Verdict.IMPROVES: (3, 3), Verdict.AVOIDS: (4, 6), Verdict.MENDS: (30, 300)}
"""How much likelier a line is once an alteration has helped: of one execution, and of its code."""


class Basis(Enum):
    """Why an instruction is suspected."""

    DEPENDENCE = auto()
    SAME_OBJECT = auto()
    RARITY = auto()


@dataclass(frozen=True)
class Suspicion:
    score: float
    basis: Basis
    tally: Tally
    is_unseen: bool = False
    """No passing run does this."""
    through: Place | None = None
    """The condition from which blame came, if not from the symptom itself."""


@dataclass
class Lead:
    """A line, with all that speaks for it."""

    place: Place
    prior: float = 0
    suspicion: Suspicion | None = None
    clue: Clue | None = None
    experiment: Experiment | None = None
    """The one that helped most."""
    verdict: Verdict = Verdict.NOTHING
    gain: float = 1

    @property
    def score(self) -> float:
        return self.prior * self.gain


def suspicion(tally: Tally, passing_trust: float | None) -> Suspicion:
    """Blame counts for less, the more often the instruction ran, and led to something right."""
    grounds = {
        Basis.DEPENDENCE: max(tally.blame, tally.echo),
        Basis.SAME_OBJECT: _BESIDE * tally.beside,
        Basis.RARITY: _UNRELATED,
    }
    basis = max(grounds, key=grounds.__getitem__)
    trust = tally.trust_sum + (passing_trust or 0)
    score = (grounds[basis] / (1 + trust)) ** _SHARPNESS / tally.count**_FAMILIARITY
    is_unseen = passing_trust == 0
    return Suspicion(score * (_UNSEEN if is_unseen else 1), basis, tally, is_unseen)


@dataclass
class Evidence:
    code: Code
    until: Time
    """What first ran later cannot have caused the symptom."""
    is_plain: Callable[[Tally], bool]
    passing_trust: Callable[[Tally], float | None] = lambda tally: None
    clues: list[Clue] = field(default_factory=list)
    verdicts: dict[Experiment, Verdict] = field(default_factory=dict)
    _walks: dict[object, list[Suspicion]] = field(default_factory=dict)
    _scores: dict[tuple[int, bool], Suspicion] = field(default_factory=dict)
    _experiments: dict[tuple[int, bool], list[Experiment]] = field(default_factory=dict)

    def set_walk(
        self, name: str, tallies: Sequence[Tally], share: float = 1, through: Place | None = None
    ) -> None:
        """In place of an earlier walk of that name. Its lines get `share` in all."""
        self.code.learn(tallies)
        found = [
            suspicion(each, self.passing_trust(each)) for each in tallies if each.blame or each.first <= self.until
        ]
        total = sum(map(self._weighted, found))
        self._walks[name] = [
            Suspicion(share * each.score / total, each.basis, each.tally, each.is_unseen, through)
            for each in found
        ]
        self._scores = {}
        for each in (each for walk in self._walks.values() for each in walk):
            key = (each.tally.address, each.tally.taken)
            if key not in self._scores or each.score > self._scores[key].score:
                self._scores[key] = each
        self._scores = dict(sorted(self._scores.items(), key=lambda item: -item[1].score))
        self._experiments.clear()

    def _weighted(self, suspicion: Suspicion) -> float:
        decoded = self.code.at(suspicion.tally.address)
        kind = _DECIDING if decoded.condition_code else _COMPUTING if decoded.rflags_written else 1
        return kind * suspicion.score

    def leads(self) -> list[Lead]:
        """Best first."""
        leads: dict[Place, Lead] = {}
        for each in self._scores.values():
            place = each.tally.line.place
            lead = leads.get(place) or leads.setdefault(place, Lead(place, suspicion=each))
            lead.prior += self._weighted(each)
        for clue in sorted(self.clues, key=lambda each: each.strength):
            lead = leads.setdefault(clue.place, Lead(clue.place))
            lead.prior, lead.clue = lead.prior + clue.strength, clue
        for experiment, verdict in self.verdicts.items():
            lead = leads.get(experiment.tally.line.place)
            if lead and verdict in _GAINS:
                gain = _GAINS[verdict][not experiment.edit.is_single]
                if (verdict, gain) > (lead.verdict, lead.gain):
                    lead.experiment, lead.verdict, lead.gain = experiment, verdict, gain
        return sorted(leads.values(), key=lambda lead: -lead.score)

    def untried(self, count: int) -> list[tuple[float, Experiment]]:
        """The most promising, each with its promise."""
        best: dict[Experiment, float] = {}
        bar = 0.0
        for each in self._scores.values():
            if each.score < bar:
                break
            for experiment in self._experiments_of(each.tally):
                promise = each.score * experiment.odds
                if promise > best.get(experiment, bar) and experiment not in self.verdicts:
                    best[experiment] = promise
            if len(best) > 2 * count:
                best = dict(heapq.nlargest(count, best.items(), key=lambda item: item[1]))
                bar = min(best.values())
        ordered = heapq.nlargest(count, best.items(), key=lambda item: item[1])
        return [(promise, experiment) for experiment, promise in ordered]

    def _experiments_of(self, tally: Tally) -> Iterator[Experiment]:
        key = (tally.address, tally.taken)
        if key not in self._experiments:
            found = self.code.experiments(tally, is_plain=self.is_plain(tally))
            until = max(self.until, tally.executions[0].clock if tally.blame else 0)
            self._experiments[key] = [each for each in found if each.clock <= until]
        return iter(self._experiments[key])
