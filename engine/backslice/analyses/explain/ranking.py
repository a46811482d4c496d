"""Merges the evidence into one order of lines."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from backslice.analyses.explain.clues import Clue
from backslice.analyses.explain.experiments import Experiment
from backslice.analyses.explain.leads import Lead
from backslice.analyses.explain.nearby_runs import Reach
from backslice.analyses.explain.suspicions import Suspicion
from backslice.analyses.explain.verdicts import Verdict
from backslice.model import Time
from backslice.symbols.descriptions import Place

# A line's score is a product of factors. Their powers and sizes were fitted to the first half of
# the `localisation` benchmark, for the greatest likelihood of the true causes.
_PRIOR_POWER, _FUNCTION_POWER, _CLUE_POWER = 0.37, 0.45, 1.4
_CLUE_UNIT, _NEIGHBOURS_CLUE = 0.1, 0.7
_PASSING_POWER, _REFUSED_POWER = -0.38, -0.28
_HELP_POWER, _LEAST_HELP = 0.54, 0.02
_MEND, _REPLACEMENT, _NEIGHBOURS_MEND = 16, 5, 4.6
_RIVALS_POWER = -0.44
_HARM_POWER, _USUAL_HARM = -0.7, 0.7
_COUNT_POWER, _OFTEN = 0.55, 32
"""An edit of a line that ran often is less likely to mend the run by chance."""
_AVOIDS, _GETS_PAST = 1.65, 8
_AGE_POWER, _LEAST_AGE = -0.4, 30
"""A line's age is how many of the program's instructions first ran between it and the symptom."""
_SMOOTHING = 2
"""So many trials of a line count as much as those of its whole function."""
_UNCROWDED = 3


class Evidence:
    def __init__(self, until: Time, knows_output: bool) -> None:
        self.until = until
        """The symptom's clock."""
        self.trials = 0
        self._knows_output = knows_output
        self._walks: dict[str, Sequence[Suspicion]] = {}
        self._leads: dict[Place, Lead] = {}
        self._first_runs: list[Time] = []

    def set_walk(self, name: str, found: Sequence[Suspicion]) -> None:
        """In place of an earlier walk of that name."""
        self._walks[name] = found
        every = sorted((each for walk in self._walks.values() for each in walk), key=_score)
        best = {(each.tally.address, each.tally.taken): each for each in every}
        self._first_runs = sorted(each.tally.first for each in best.values())
        for lead in self._leads.values():
            lead.suspicions.clear()
        for each in sorted(best.values(), key=_score, reverse=True):
            self._lead(each.tally.line.place, each.tally.line.function).suspicions.append(each)

    def add_clues(self, clues: Iterable[Clue]) -> None:
        for each in clues:
            self._lead(each.place, each.function).clues.append(each)

    def set_reaches(self, reaches: Mapping[Place, Reach]) -> None:
        for place, lead in self._leads.items():
            lead.reach = reaches.get(place)

    def add_trial(self, experiment: Experiment, verdict: Verdict) -> None:
        lead = self._leads[experiment.tally.line.place]
        self.trials, lead.tried = self.trials + 1, lead.tried + 1
        if verdict >= Verdict.IMPROVES:
            lead.helpful[experiment] = verdict

    def add_check(self, experiment: Experiment, verdict: Verdict) -> None:
        """The sandbox's verdict on an experiment that has been counted."""
        lead = self._leads[experiment.tally.line.place]
        lead.checked.add(experiment)
        lead.helpful[experiment] = verdict
        if verdict < Verdict.IMPROVES:
            del lead.helpful[experiment]

    def menders(self) -> int:
        """How many lines seem able to mend the run."""
        return sum(each.may_mend for each in self._leads.values())

    def leads(self) -> list[Lead]:
        """Best first."""
        leads = [each for each in self._leads.values() if each.suspicions or each.clues]
        functions: dict[tuple[str, str], list[Lead]] = defaultdict(list)
        for lead in leads:
            lead.prior = sum(each.score * each.kind for each in lead.suspicions)
            lead.prior += sum(each.strength for each in lead.clues)
            functions[lead.place.file, lead.function].append(lead)
        total, help_rate = sum(each.prior for each in leads), _help_rate(leads, 0)
        rivals = self.menders()
        for lines in functions.values():
            _link_neighbours(lines)
            function_factor = (sum(each.prior for each in lines) / total + 1e-5) ** _FUNCTION_POWER
            function_rate = _help_rate(lines, help_rate)
            for lead in lines:
                lead.score = function_factor * (lead.prior / total + 1e-6) ** _PRIOR_POWER
                lead.score *= (_help_rate([lead], function_rate) + _LEAST_HELP) ** _HELP_POWER
                lead.score *= _by_clues(lead) * _by_reach(lead.reach) * _by_harm(lead)
                if not self._knows_output:
                    lead.score *= self._by_survival(lead)
                elif lead.may_mend:
                    lead.score *= _by_mends(lead) * rivals**_RIVALS_POWER
                elif any(each.may_mend for each in lead.neighbours):
                    lead.score *= _NEIGHBOURS_MEND
            _make_room(lines)
        return sorted(leads, key=lambda each: -each.score)

    def _lead(self, place: Place, function: str) -> Lead:
        return self._leads.get(place) or self._leads.setdefault(place, Lead(place, function))

    def _by_survival(self, lead: Lead) -> float:
        """With no right output to go by, many alterations get a run past its failure."""
        firsts = (each.tally.first for each in lead.suspicions)
        clock = max(firsts, default=lead.clues[0].clock if lead.clues else 0)
        age = bisect(self._first_runs, self.until) - bisect(self._first_runs, clock)
        factor = math.pow(_LEAST_AGE + max(age, 0), _AGE_POWER)
        survivors = [e for e, verdict in lead.helpful.items() if verdict >= Verdict.AVOIDS]
        factor *= _AVOIDS ** (bool(survivors) + any(e.edit.is_replacement for e in survivors))
        return factor * (_GETS_PAST if lead.verdict is Verdict.MENDS else 1)


def _score(suspicion: Suspicion) -> float:
    return suspicion.score


def _link_neighbours(lines: list[Lead]) -> None:
    for each in lines:
        each.neighbours = []
    for above, below in pairwise(sorted(lines, key=lambda each: each.place.line)):
        above.neighbours.append(below)
        below.neighbours.append(above)


def _make_room(lines: Sequence[Lead]) -> None:
    """The lines of a function share their evidence, so each further one says less that is new."""
    for number, each in enumerate(sorted(lines, key=lambda each: -each.score), 1):
        each.score *= min(_UNCROWDED / number, 1)


def _help_rate(leads: Sequence[Lead], usual: float) -> float:
    helped, tried = sum(len(each.helpful) for each in leads), sum(each.tried for each in leads)
    return (helped + _SMOOTHING * usual) / (tried + _SMOOTHING)


def _by_clues(lead: Lead) -> float:
    """Missing code belongs beside the line that a clue names as much as on it."""
    shares = [(lead, 1.0), *((each, _NEIGHBOURS_CLUE) for each in lead.neighbours)]
    most = max(share * sum(clue.strength for clue in each.clues) for each, share in shares)
    return math.pow(1 + most / _CLUE_UNIT, _CLUE_POWER)


def _by_reach(reach: Reach | None) -> float:
    if reach is None:
        return 1
    return math.pow(reach.passing, _PASSING_POWER) * math.pow(reach.refused, _REFUSED_POWER)


def _by_harm(lead: Lead) -> float:
    least = min(filter(None, lead.harms.values()), default=_USUAL_HARM)
    return math.pow(least / _USUAL_HARM, _HARM_POWER)


def _by_mends(lead: Lead) -> float:
    mends = [each for each, verdict in lead.helpful.items() if verdict is Verdict.MENDS]
    count = max((each.tally.total for each in mends if not each.edit.is_single), default=1)
    is_replaced = any(each.edit.is_replacement for each in mends)
    return _MEND * (_REPLACEMENT if is_replaced else 1) * math.pow(min(count, _OFTEN), _COUNT_POWER)
