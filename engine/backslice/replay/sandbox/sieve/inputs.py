"""Trials in which the program reads something other than it did."""

from array import array
from collections.abc import Callable, Generator, Iterable, Sequence

from backslice.replay.sandbox.alterations import Alteration
from backslice.replay.sandbox.outcome import Outcome
from backslice.replay.sandbox.sieve.protocol import OtherInput, S, Sieved
from backslice.replay.sandbox.sieve.start import Start


class OtherInputs:
    def __init__(
        self, start: Start, descriptor: int, inputs: Iterable[bytes], check: Callable[[], None]
    ) -> None:
        self._start, self._check = start, check
        self._inputs = [OtherInput(start.image.add(each), len(each), descriptor) for each in inputs]

    def census(self, watched: Sequence[int]) -> Generator[Sieved | None]:
        """For each input, which of these instructions run after the start. They are in order."""
        start = self._start
        place = start.image.add(array("Q", watched).tobytes())
        start.end_processes()
        try:
            for each in self._inputs if len(watched) <= S.MOST_WATCHED else ():
                fields = start.most._asdict() | each._asdict()
                trial = S["Trial"].pack(**fields, watched=place, watched_count=len(watched))
                yield next(iter(start.run([trial], self._check)), None)
        finally:
            start.end_processes()  # Their code is no longer protected.

    def run(self, alterations: Sequence[Alteration], numbers: Sequence[int]) -> list[Outcome]:
        """On the inputs with those numbers, after a census. Nothing if it cannot be done."""
        start = self._start
        trials = [start.encoder.encode(alterations, start.most, self._inputs[n]) for n in numbers]
        results = start.run(filter(None, trials), self._check) if trials and all(trials) else []
        return [each.outcome for each in results]
