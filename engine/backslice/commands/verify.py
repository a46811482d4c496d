"""The `verify` command, which shows that a replay is the recorded run."""

from backslice.commands import (
    CommandLine,
    Context,
    Group,
    Nothing,
    Record,
    Result,
    Status,
    standalone,
)
from backslice.errors import Divergence
from backslice.replay.timeline.verify import verify as replay_all


class Diverged(Record):
    clock: int
    last_syscall: str | None
    message: str


class Verified(Record):
    exact: bool
    instructions: int
    complete: bool
    divergence: Diverged | None


@standalone("verify", Group.RECORDING, CommandLine("Replaying"))
def verify(context: Context, arguments: Nothing) -> Result[Verified]:
    """Check that a recording replays exactly.

    Exits with 1 if the replay diverges from the recorded run.
    """
    recording, diverged = context.recording(), None
    try:
        replay_all(recording, context.progress)
    except Divergence as error:
        diverged = Diverged(error.clock, error.last_syscall, str(error))
    if diverged is None and recording.unseen_writes:
        context.warn(recording.unseen_writes)
    if not recording.complete:
        context.warn("The recording is incomplete: only its whole chunks were replayed.")
    verified = Verified(not diverged, recording.end - recording.start, recording.complete, diverged)
    if diverged:
        return Result(verified, diverged.message, status=Status.NO)
    return Result(verified, f"The replay of {verified.instructions:,} instructions is exact.")
