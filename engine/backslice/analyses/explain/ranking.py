"""Merges the evidence into one order of lines, and picks the experiments that are worth most."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import accumulate, islice

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.clues import Clue
from backslice.analyses.explain.experiments import Code, Edit, Experiment
from backslice.analyses.explain.verdicts import Verdict
from backslice.model import Time
from backslice.symbols.descriptions import Place

# The powers and factors were fitted to the first half of the `localisation` benchmark.
_BLAME_POWER, _TRUST_POWER, _COUNT_POWER, _LATENESS_POWER, _LENGTH_POWER = 1.15, 1.4, 0.5, 1.3, 0.45
_EFFECT_POWER = 1
_EARLIEST = 0.03
_BESIDE = 0.1
_UNRELATED = 0.003
_DECIDING, _COMPUTING = 4.5, 2.5
"""How much likelier a fault is in such an instruction than in a copy."""
_EDITS = list(Edit)
_UNSEEN = 8
_GAINS = {Verdict.IMPROVES: (4, 4), Verdict.AVOIDS: (6, 8), Verdict.MENDS: (40, 200)}
"""How much likelier a line is once an alteration has helped: of one execution, and of its code.
Lines that help alike share this."""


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
    through: Place | None
    """The line from which blame came, if not from the symptom itself."""


@dataclass
class Lead:
    """A line, with all that speaks for it."""

    place: Place
    prior: float = 0
    suspicion: Suspicion | None = None
    outlet: Tally | None = None
    """The instruction through which most blame came from another line."""
    clue: Clue | None = None
    experiment: Experiment | None = None
    """The one that helped most."""
    switch: Experiment | None = None
    """One that users can repeat, and that also got rid of the symptom."""
    verdict: Verdict = Verdict.NOTHING
    gain: float = 0


@dataclass
class Evidence:
    code: Code
    until: Time
    """What first ran later cannot have caused the symptom."""
    is_plain: Callable[[Tally], bool]
    passing_trust: Callable[[Tally], float | None] = lambda tally: None
    clues: list[Clue] = field(default_factory=list)
    verdicts: dict[Experiment, Verdict] = field(default_factory=dict)
    _walks: dict[str, list[Suspicion]] = field(default_factory=dict)
    _best: list[Suspicion] = field(default_factory=list)
    """Each instruction's, of all walks. The greatest comes first."""
    _experiments: dict[int, list[Experiment]] = field(default_factory=dict)

    def set_walk(
        self, name: str, tallies: Sequence[Tally], share: float = 1, through: Place | None = None
    ) -> None:
        """In place of an earlier walk of that name. Its lines get `share` in all."""
        self.code.learn(tallies)
        possible = [each for each in tallies if each.blame or each.first <= self.until]
        found = [self._suspicion(each, through) for each in sorted(possible, key=lambda t: t.first)]
        lengths = Counter(each.line for each in possible)
        # Code that first ran long before the other suspects has had longer to show a fault.
        earlier = list(accumulate(each.score**2 for each in found))
        for each, mass in zip(found, earlier, strict=True):
            each.score *= (_EARLIEST + mass / earlier[-1]) ** _LATENESS_POWER
            each.score /= lengths[each.tally.line] ** _LENGTH_POWER
        total = sum(map(self._weighted, found))
        for each in found:
            each.score *= share / total
        self._walks[name] = found
        ordered = sorted((each for walk in self._walks.values() for each in walk), key=_score)
        best = {(each.tally.address, each.tally.taken): each for each in ordered}
        self._best = sorted(best.values(), key=_score, reverse=True)
        self._experiments.clear()

    def _suspicion(self, tally: Tally, through: Place | None) -> Suspicion:
        """Blame counts for less, the more often the instruction ran, and led to something right."""
        blame, basis = max(tally.blame, tally.echo), Basis.DEPENDENCE
        if _BESIDE * tally.beside > blame:
            blame, basis = _BESIDE * tally.beside, Basis.SAME_OBJECT
        if blame < _UNRELATED:
            blame, basis = _UNRELATED, basis if blame else Basis.RARITY
        passing = self.passing_trust(tally)
        trust = 1 + tally.trust_sum + (passing or 0)
        score = blame**_BLAME_POWER / trust**_TRUST_POWER / tally.count**_COUNT_POWER
        is_unseen = passing == 0
        return Suspicion(score * (_UNSEEN if is_unseen else 1), basis, tally, is_unseen, through)

    def _weighted(self, suspicion: Suspicion) -> float:
        decoded = self.code.at(suspicion.tally.address)
        kind = _DECIDING if decoded.condition_code else _COMPUTING if decoded.rflags_written else 1
        return kind * suspicion.score

    def leads(self) -> list[Lead]:
        """Best first."""
        leads: dict[Place, Lead] = {}
        for each in self._best:
            place = each.tally.line.place
            lead = leads.get(place) or leads.setdefault(place, Lead(place, suspicion=each))
            lead.prior += self._weighted(each)
            if each.tally.passed > (lead.outlet.passed if lead.outlet else 0):
                lead.outlet = each.tally
        effects = self._effects()
        for lead in leads.values():
            assert lead.suspicion
            lead.prior *= effects.get(lead.suspicion.tally.line.function, 1) ** _EFFECT_POWER
        for clue in sorted(self.clues, key=lambda each: each.strength):
            lead = leads.setdefault(clue.place, Lead(clue.place))
            lead.prior, lead.clue = lead.prior + clue.strength, clue
        mildest_first = sorted(self.verdicts.items(), key=lambda item: _EDITS.index(item[0].edit))
        for experiment, verdict in mildest_first:
            if verdict in _GAINS and (helped := leads.get(experiment.tally.line.place)):
                if experiment.edit is Edit.SWITCH and verdict >= max(
                    helped.verdict, Verdict.AVOIDS
                ):
                    helped.switch = experiment
                gain = _GAINS[verdict][not experiment.edit.is_single]
                if (verdict, gain) > (helped.verdict, helped.gain):
                    helped.experiment, helped.verdict, helped.gain = experiment, verdict, gain
        counts = Counter(each.verdict for each in leads.values())
        rivals = {one: sum(counts[other] for other in Verdict if other >= one) for one in Verdict}
        return sorted(leads.values(), key=lambda e: -e.prior * (1 + e.gain / rivals[e.verdict]))

    def untried(self, count: int) -> list[Experiment]:
        """The most promising."""
        promises: dict[Experiment, float] = {}
        bar, effects = 0.0, self._effects()
        for number, each in enumerate(self._best):
            if each.score <= bar:
                break
            for experiment in self._experiments_of(number):
                promise = each.score * experiment.odds * effects.get(each.tally.line.function, 1)
                if promise > promises.get(experiment, bar) and experiment not in self.verdicts:
                    promises[experiment] = promise
            if len(promises) > 2 * count:
                promises = dict(heapq.nlargest(count, promises.items(), key=lambda item: item[1]))
                bar = min(promises.values())
        return heapq.nlargest(count, promises, key=promises.__getitem__)

    def rarest_switches(self, count: int) -> list[Experiment]:
        """Of those that are untried, however little blame they have. Of equals, the latest."""
        jumps = [
            n
            for n, each in enumerate(self._best)
            if self.code.at(each.tally.address).condition_code
        ]
        evaluations: Counter[int] = Counter()
        for tally in (self._best[number].tally for number in jumps):
            evaluations[tally.address] += tally.count
        jumps.sort(
            key=lambda n: (evaluations[self._best[n].tally.address], -self._best[n].tally.last)
        )
        found = (each for number in jumps for each in self._experiments_of(number))
        untried = (each for each in found if each.edit is Edit.SWITCH and each not in self.verdicts)
        return list(islice(untried, count))

    def _effects(self) -> dict[str, float]:
        """For each function, about what share of its experiments changed anything at all."""
        tried = Counter(each.tally.line.function for each in self.verdicts)
        felt = Counter(each.tally.line.function for each, seen in self.verdicts.items() if seen)
        return {name: (felt[name] + 1) / (count + 1) for name, count in tried.items()}

    def _experiments_of(self, number: int) -> list[Experiment]:
        if number not in self._experiments:
            tally = self._best[number].tally
            found = self.code.experiments(tally, is_plain=self.is_plain(tally))
            until = max(self.until, tally.executions[0].clock if tally.blame else 0)
            self._experiments[number] = [each for each in found if each.clock <= until]
        return self._experiments[number]


def _score(suspicion: Suspicion) -> float:
    return suspicion.score
