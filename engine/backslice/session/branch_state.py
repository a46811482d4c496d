"""What a session keeps for each branch, of which the original run is the first."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import ClassVar

from backslice.findings.finding import Run
from backslice.index import Index
from backslice.model import Closing
from backslice.replay.timeline.timeline import Timeline
from backslice.session.executions import Executions
from backslice.session.stop_sources import StopSource
from backslice.symbols.code import Code


class BranchState:
    def __init__(self, timeline: Timeline, code: Code, run: Run) -> None:
        self.timeline = timeline
        self.run = run
        self.executions = Executions(timeline, code)
        self.stop_sources: list[StopSource] = []
        self.states = FeatureStates()
        self.index = Index(timeline)
        self.states.own(self.index)


class Feature:
    """What a feature keeps between commands. `Debugger.state` makes it on first use."""

    spans_branches: ClassVar[bool] = False
    """Whether one object serves the whole session. Otherwise each branch has its own."""

    def branch_changed(self) -> None:
        """The debugger has left the branch in which this object was in use, for another."""

    def close(self) -> None:
        """Its branch, or the session, has ended."""


class FeatureStates:
    """The features' own objects, by the function that made each."""

    def __init__(self) -> None:
        self.made: dict[Callable[..., Feature], Feature] = {}
        self._resources = ExitStack()

    def add(self, factory: Callable[..., Feature], feature: Feature) -> None:
        self.made[factory] = feature
        self._resources.callback(feature.close)

    def own(self, resource: Closing) -> None:
        """It is closed with the features."""
        self._resources.enter_context(resource)

    def close(self) -> None:
        self._resources.close()
