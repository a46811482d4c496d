"""`record --chaos`, `--until-failure` and `--time-limit`."""

import math
import secrets
import shutil
import time
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from backslice.cli.output import report, report_warning
from backslice.cli.progress import progress_bar
from backslice.cli.record_outcome import await_recording, exit_status, make_latest, summarise
from backslice.cli.signal_relay import SignalRelay
from backslice.errors import BacksliceError
from backslice.record.launch import Launch

if TYPE_CHECKING:
    from backslice.format.recording import Recording
    from backslice.record.chaos.trials import Trials

_SECONDS_BETWEEN_NEWS = 5.0


@dataclass(frozen=True)
class Series:
    runs: int | None = None
    """None for one run, which is kept however it ends."""
    seed: int | None = None
    """None without chaos."""
    time_limit: float | None = math.inf
    """None to derive it from the runs."""

    @classmethod
    def from_options(
        cls, chaos: bool | None, runs: int | None, seed: int | None, time_limit: float | None
    ) -> Self:
        if chaos is False and seed is not None:
            raise BacksliceError("--seed has no effect with --no-chaos: leave one of them out.")
        if time_limit is not None and not time_limit > 0:
            raise BacksliceError("--time-limit must be more than 0 seconds, or `inf` for none.")
        if seed is None and (runs is not None if chaos is None else chaos):
            seed = secrets.randbelow(10**6)
        return cls(runs, seed, math.inf if time_limit is None and runs is None else time_limit)


def record_series(launch: Launch, workspace: Path, folder: Path, series: Series) -> int:
    from backslice.record.chaos.repeated_input import RepeatedInput
    from backslice.record.chaos.trials import Trials

    with ExitStack() as cleanup:
        relay = cleanup.enter_context(closing(SignalRelay()))
        trials = cleanup.enter_context(Trials(series.seed, series.time_limit))
        repeated = cleanup.enter_context(closing(RepeatedInput())) if series.runs else None
        last_news = time.monotonic()
        for run in range(1, (series.runs or 1) + 1):
            with (
                repeated.for_run() if repeated else nullcontext() as stdin,
                trials.start(replace(launch, stdin=stdin), folder) as recorder,
            ):
                relay.connect(recorder.send_signal)
                if series.runs is None:
                    make_latest(workspace, folder)
                trials.watch(recorder)
                recording = await_recording(recorder)
                relay.disconnect()
                if recorder.status != 0 or series.runs is None:
                    relay.close()
                    if series.runs is not None:
                        make_latest(workspace, folder)
                    _report_run(run, series, relay.interruption is not None)
                    _explain(recording, trials)
                    summarise(recording, folder)
                    return exit_status(recorder.status)
                trials.passed(recording)
            shutil.rmtree(folder)
            if relay.interruption is not None:
                report(f"Interrupted after {_runs(run)}, none of which failed. Nothing was kept.")
                return 128 + relay.interruption
            if run < series.runs and time.monotonic() - last_news > _SECONDS_BETWEEN_NEWS:
                report(f"{run:,} of {series.runs:,} runs have passed.")
                last_news = time.monotonic()
        report(f"No failure in {_runs(run)}{_coverage(series, trials)}. Nothing was kept.")
        return 0


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"


def _coverage(series: Series, trials: "Trials") -> str:
    if trials.planner is None:
        return ""
    return f" (--seed {series.seed}; orders forced: {len(trials.planner.forced):,})"


def _report_run(run: int, series: Series, interrupted: bool) -> None:
    seed = "" if series.seed is None else f" (--seed {series.seed})"
    if series.runs is not None:
        outcome = "was interrupted" if interrupted else "failed"
        report(f"Run {run:,} of {series.runs:,} {outcome}{seed}.")
    elif seed:
        report(f"The threads were scheduled at random{seed}.")


def _explain(recording: "Recording", trials: "Trials") -> None:
    """The recording is safe by now, so nothing here may cost the user its name."""
    from backslice.format.recording import Recording
    from backslice.replay.timeline.timeline import Timeline
    from backslice.session.waits import activities, describe_activities, describe_forced
    from backslice.symbols.symbols import Symbols

    process = next(each for each in recording.processes if each.id == recording.process)
    stopped = process.ending.stopped if process.ending else None
    forced = trials.forced(process.pid)
    if stopped == "time limit":
        report(
            f"It had not ended after {trials.time_limit:g} s. "
            "If it only needs longer, raise --time-limit."
        )
    if not (stopped or forced):
        return
    try:
        with (
            Recording.open(recording.folder, recording.process) as stored,
            Timeline(stored) as timeline,
            Symbols(timeline) as symbols,
        ):
            for line in dict.fromkeys(describe_forced(symbols, each) for each in forced):
                if line:
                    report(line)
            if stopped:
                with progress_bar("Replaying") as timeline.progress:
                    timeline.seek(stored.end)
                lines = describe_activities(activities(timeline, symbols))
                heading = "Deadlock:" if stopped == "deadlock" else "At the end of the recording:"
                report("\n  ".join([heading, *lines]))
    except (BacksliceError, KeyboardInterrupt) as error:
        report_warning(f"The threads were not examined. {error}".strip())
