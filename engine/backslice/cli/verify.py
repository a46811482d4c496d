"""`backslice verify`: replays a whole recording, to show that the replay is the recorded run."""

import typer

from backslice.cli.options import JsonOption, ProcessOption, RecordingArgument, open_recording
from backslice.cli.output import EXIT_NO, print_json, print_text, report_warning
from backslice.cli.progress import progress_bar
from backslice.errors import Divergence


def verify(
    folder: RecordingArgument = None, process: ProcessOption = None, as_json: JsonOption = False
) -> None:
    """Check that a recording replays exactly.

    Exits with 1 if the replay diverges from the recorded run.
    """
    from backslice.replay.timeline.verify import verify as replay_all

    divergence = None
    with open_recording(folder, process) as recording:
        try:
            with progress_bar("Replaying") as progress:
                replay_all(recording, progress)
        except Divergence as error:
            divergence = error
        instructions, complete = recording.end - recording.start, recording.complete
        if divergence is None and recording.unseen_writes:
            report_warning(recording.unseen_writes)

    if not complete:
        report_warning("The recording is incomplete: only its whole chunks were replayed.")
    if as_json:
        print_json(
            {
                "exact": divergence is None,
                "instructions": instructions,
                "complete": complete,
                "divergence": None if divergence is None else _details(divergence),
            }
        )
    elif divergence is None:
        print_text(f"The replay of {instructions:,} instructions is exact.")
    else:
        print_text(str(divergence))
    if divergence is not None:
        raise typer.Exit(EXIT_NO)


def _details(divergence: Divergence) -> dict[str, object]:
    return {
        "clock": divergence.clock,
        "last_syscall": divergence.last_syscall,
        "message": str(divergence),
    }
