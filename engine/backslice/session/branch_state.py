"""What a session keeps for each branch, of which the original run is the first."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from backslice.findings.finding import Run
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
        self.states = States()


class States:
    """The features' own objects, by the function that made each."""

    def __init__(self) -> None:
        self.made: dict[Callable[..., Any], Any] = {}
        self._resources = ExitStack()

    def add(self, factory: Callable[..., Any], state: object) -> None:
        self.made[factory] = state
        if hasattr(state, "close"):
            self._resources.callback(state.close)

    def close(self) -> None:
        self._resources.close()
