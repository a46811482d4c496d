"""Which instances of a target to alter, and from which clock a run has to be taken up for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePath

from backslice.analyses.altering.labels import Label
from backslice.analyses.altering.targets.target import Target, Verb
from backslice.errors import BacksliceError
from backslice.model import ThreadId, Time
from backslice.replay.sandbox import Alteration, Divert, Redirect
from backslice.replay.timeline.timeline import Timeline
from backslice.session.hit_history import Instances


class Span(Enum):
    ALL = "all"
    ONCE = "once"


@dataclass(frozen=True)
class Edit:
    target: Target
    which: Span | int = Span.ALL
    """A number counts instances from the start of the run, or from its end if negative."""
    since: Time | None = None
    """Where `all` and `once` begin. None is the start of the run."""

    def label(self, first: Time | None = None) -> Label:
        target = self.target
        text = f"{target.verb.value} {name_of(target)}"
        if isinstance(self.which, int):
            text += f"#{self.which}"
        elif self.which is Span.ONCE:
            text += " once" if first is None else f" at clock {first}"
        else:
            text += " all" if self.since is None else f" all from clock {self.since}"
        return Label(target.verb.value, text, target.file, target.line, target.column)


def name_of(target: Target) -> str:
    return f"{PurePath(target.file).name}:{target.line}"


def redirects(
    target: Target,
    count: int | None,
    skip: int = 0,
    label: str = "",
    thread: ThreadId | None = None,
) -> list[Alteration]:
    return [Redirect(rules, count, skip, thread, label) for rules in target.plan.rules]


def first_instance(timeline: Timeline, edit: Edit) -> Time | None:
    instances = Instances(timeline, edit.target.plan.probes)
    if isinstance(edit.which, int):
        return instances.numbered(edit.which)
    since = edit.since
    # The cursor at the start of a loop is just past the edge at which the loop is skipped.
    by_edge = isinstance(edit.target.plan.rules[0][0], Divert)
    if since and by_edge and edit.target.verb is Verb.SUPPRESS:
        since = Time(since - 1)
    return instances.next(since)


def schedule(
    timeline: Timeline, edits: Sequence[Edit], firsts: Sequence[Time | None], clock: Time
) -> list[Alteration]:
    """What to apply at `clock`, which is no later than any first instance."""
    alterations = []
    for edit, first in zip(edits, firsts, strict=True):
        instances = Instances(timeline, edit.target.plan.probes)
        skip = 0
        if first is not None:
            skip = instances.count(clock, first) if first > clock else 0
        elif isinstance(edit.which, int):
            # It may still come: the program is live, or another edit makes it run more often.
            skip = edit.which - 1 - instances.count(end=clock)
            if skip < 0:
                raise no_such_instance(timeline, edit)
        count = None if edit.which is Span.ALL else 1
        alterations += redirects(edit.target, count, skip, edit.label(first).encode())
    return alterations


def no_such_instance(timeline: Timeline, edit: Edit) -> BacksliceError:
    target = edit.target
    count = Instances(timeline, target.plan.probes).count()
    is_condition = target.verb is Verb.SWITCH
    subject = f"The {'condition' if is_condition else 'statement'} at {name_of(target)}"
    so_far = " so far" if timeline.live else ""
    if not count:
        never = "was never evaluated" if is_condition else "never ran"
        return BacksliceError(f"{subject} {never}{so_far}. Alter what leads to it instead.")
    times = "once" if count == 1 else f"{count} times"
    return BacksliceError(
        f"{subject} {'was evaluated' if is_condition else 'ran'} only {times}{so_far}: "
        f"give a number from 1 to {count}, or -1 for the last."
    )
