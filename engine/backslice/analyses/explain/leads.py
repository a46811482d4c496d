"""A line, with all that speaks for it."""

from dataclasses import dataclass, field

from backslice.analyses.explain.blame import Tally
from backslice.analyses.explain.clues import Clue
from backslice.analyses.explain.edits import Edit
from backslice.analyses.explain.experiments import Experiment
from backslice.analyses.explain.nearby_runs import Reach
from backslice.analyses.explain.suspicions import Suspicion
from backslice.analyses.explain.verdicts import Verdict
from backslice.symbols.descriptions import Place


@dataclass(eq=False)
class Lead:
    place: Place
    function: str
    suspicions: list[Suspicion] = field(default_factory=list)
    """Of its instructions. The greatest comes first."""
    clues: list[Clue] = field(default_factory=list)
    reach: Reach | None = None
    neighbours: list["Lead"] = field(default_factory=list)
    """The nearest lines of its function that ran."""
    prior: float = 0
    """From the walks and the clues."""
    score: float = 0
    tried: int = 0
    helpful: dict[Experiment, Verdict] = field(default_factory=dict)
    """By the sieve, until the sandbox has said otherwise."""
    harms: dict[Experiment, float | None] = field(default_factory=dict)
    """Of some changes of the code that got rid of the symptom."""
    checked: set[Experiment] = field(default_factory=set)
    """Those that the sandbox has run. Only they are shown."""

    @property
    def may_mend(self) -> bool:
        return Verdict.MENDS in self.helpful.values()

    @property
    def clue(self) -> Clue | None:
        return max(self.clues, key=lambda each: each.strength, default=None)

    @property
    def outlet(self) -> Tally:
        """The instruction through which most blame came from another line."""
        return max((each.tally for each in self.suspicions), key=lambda tally: tally.passed)

    def best_first(self) -> list[Experiment]:
        """Of equally helpful ones, a change of the code comes first, and then the mildest."""
        return sorted(
            self.helpful,
            key=lambda e: (-self.helpful[e], not e.edit.is_replacement, e.edit.value, -e.odds),
        )

    @property
    def experiment(self) -> Experiment | None:
        """The one that is known to have helped most."""
        return next((each for each in self.best_first() if each in self.checked), None)

    @property
    def verdict(self) -> Verdict:
        best = self.experiment
        return self.helpful[best] if best else Verdict.NOTHING

    def switches(self) -> list[Experiment]:
        """Those that users can repeat, and that got rid of the symptom."""
        found = (each for each in self.best_first() if each.edit is Edit.SWITCH)
        return [each for each in found if self.helpful[each] >= Verdict.AVOIDS]
