"""Tries the most promising experiments, and looks further back from each condition that helps."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import count

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.experiments import Edit, Experiment
from backslice.analyses.explain.ranking import Evidence
from backslice.analyses.explain.stakes import Stake, on_instruction
from backslice.analyses.explain.verdicts import Tester, Verdict

_BATCH = 32
_FAVOURITES = 200
_MOST_REFOCUSINGS = 2
_AFTER_A_MEND = 150
"""Trials that follow the first mend of the code, to look for a likelier one."""


def investigate(
    evidence: Evidence,
    tester: Tester,
    weigh: Callable[[Sequence[Stake]], Sequence[Tally]],
    right: Sequence[Stake],
    budget: int,
) -> Generator[None]:
    """Yields after each trial. `right` is what is known to be right in the run."""
    focus: list[Experiment] = []
    for number in count():
        size = min(_BATCH, budget - len(evidence.verdicts))
        # Once the favourites have failed, the fault may be in a decision that blame hardly reaches.
        broadens = len(evidence.verdicts) >= _FAVOURITES and number % 2
        batch = (broadens and evidence.rarest_switches(size)) or evidence.untried(size)
        if not batch:
            return
        with closing(tester.run(batch)) as verdicts:
            for experiment, verdict in verdicts:
                evidence.verdicts[experiment] = verdict
                if verdict is Verdict.MENDS and not experiment.edit.is_single:
                    done = len(evidence.verdicts)
                    # A mend that was no favourite leaves more in doubt.
                    budget = min(budget, done + _AFTER_A_MEND if done < _FAVOURITES else 3 * done)
                yield
        if len(evidence.verdicts) >= budget:
            return
        critical = _earliest_critical(evidence)
        if critical and critical not in focus and len(focus) < _MOST_REFOCUSINGS:
            focus.append(critical)
            tallies = weigh([*right, on_instruction(critical.clock, critical.thread)])
            evidence.set_walk("critical", tallies, through=critical.tally.line.place)


def _earliest_critical(evidence: Evidence) -> Experiment | None:
    """If switching one evaluation mends the run, then all that is wrong passes through it."""
    switches = (
        each
        for each, verdict in evidence.verdicts.items()
        if verdict is Verdict.MENDS and each.edit is Edit.SWITCH
    )
    return min(switches, key=lambda each: each.clock, default=None)
