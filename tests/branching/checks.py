"""What the tests of branches share."""

from contextlib import contextmanager
from dataclasses import replace

from backslice.format.recording import Recording
from backslice.replay.sandbox import Outcome, create_branch
from backslice.replay.timeline.probes import CodeProbe
from backslice.replay.timeline.timeline import Timeline
from backslice.replay.timeline.verify import verify

from tests.replay.checks import symbol_span


@contextmanager
def opened(run):
    with run.open() as recording, Timeline(recording) as timeline:
        yield timeline


def address_of(timeline, name):
    return symbol_span(timeline.recording, name)[0]


def clocks_of(timeline, name):
    """When the function or label is reached."""
    return [hit.clock for hit in timeline.scan([CodeProbe(address_of(timeline, name))])]


def essence(outcome: Outcome):
    """What two runs have in common if they are the same run."""
    return replace(outcome, pc=None, notes=())


def checked_branch(timeline, clock, alterations, folder, **options):
    """Also shows that its folder, opened afresh, replays exactly."""
    branch = create_branch(timeline, clock, alterations, folder, **options)
    with Recording.open(folder) as reopened:
        verify(reopened)
        assert reopened.end == branch.outcome.end
    return branch
