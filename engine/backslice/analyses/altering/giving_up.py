"""Tells a trial that got past the failure from one that only quit before it came to it.

A switch can make a program print its usage, or leave its main loop at once, and exit with 0. Such a
trial does much less after the switch than the recorded run did before it failed.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from iced_x86 import ConditionCode

from backslice.analyses.altering.candidates import Candidate
from backslice.analyses.altering.edits import redirects
from backslice.analyses.altering.targets.target import Target
from backslice.model import Address, Time
from backslice.program.assembly import decode
from backslice.replay.sandbox import Outcome, create_branch
from backslice.replay.timeline.probes import CodeProbe
from backslice.scratch import ScratchFolder
from backslice.session import Debugger
from backslice.session.hit_history import Instances

_EXIT_INSTRUCTIONS = 100_000
"""More than it takes the libraries to print a message and exit."""

_FEWEST_STEPS = 8
"""So many calls and decisions may just be the way to the failure, and no work that was lost."""


class GivingUp:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._ends: dict[Target, Time] = {}

    def gave_up(self, switched: Candidate, outcome: Outcome) -> bool:
        """Whether the trial did less than half of the good work that the recorded run still did."""
        end = self._end_of_good_work(switched.target)
        due, done = end - switched.clock, outcome.end - switched.clock
        if due <= 0 or 2 * (done - _EXIT_INSTRUCTIONS) >= due:
            return False
        if 2 * done < due - _EXIT_INSTRUCTIONS:
            return True
        # In so short a stretch the libraries outweigh the program, so only its own steps count.
        timeline = self._debugger.timeline
        steps = Instances(timeline, self._steps).count(switched.clock, end)
        if steps < _FEWEST_STEPS:
            return False
        switch = redirects(switched.target, 1, thread=switched.thread)
        with (
            ScratchFolder() as scratch,
            create_branch(timeline, switched.clock, switch, scratch.path / "run") as branch,
        ):
            taken = Instances(branch.timeline, self._steps).between(switched.clock)
            return 2 * len(list(islice(taken, steps))) < steps

    def _end_of_good_work(self, target: Target) -> Time:
        """The round that fails begins with the last evaluation of a condition that has rounds.

        To skip a block that runs once, and go on after it, loses no work but that block's.
        """
        if target not in self._ends:
            recording = self._debugger.recording
            instances = Instances(self._debugger.timeline, target.plan.probes)
            has_last_round = target.is_detour or instances.numbered(-2)
            self._ends[target] = (
                instances.numbered(-1) if has_last_round else None
            ) or recording.end
        return self._ends[target]

    @cached_property
    def _steps(self) -> Sequence[CodeProbe]:
        """The project's calls and decisions."""
        code = self._debugger.symbols.code
        return [
            CodeProbe(Address(each.ip))
            for module in self._debugger.recording.modules()
            for each in decode(module, code.project_ranges([module]))
            if each.condition_code != ConditionCode.NONE
            or each.is_call_near
            or each.is_call_near_indirect
        ]
