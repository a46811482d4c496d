"""The stretches of the run that `record on` and `record off` confine slices to."""

from backslice.errors import BacksliceError
from backslice.model import Range, Time
from backslice.program.ranges import merged


class Regions:
    def __init__(self) -> None:
        self.closed: tuple[Range, ...] = ()
        self.opened: Time | None = None

    def open(self, clock: Time) -> None:
        if self.opened is not None:
            raise BacksliceError(f"A region is open since clock {self.opened}: `record off` first.")
        self.opened = clock

    def close(self, clock: Time) -> Range:
        """The cursor may have gone either way since the region was opened."""
        if self.opened is None:
            raise BacksliceError("No region is open. `record on` opens one at the cursor.")
        region = Range(min(self.opened, clock), max(self.opened, clock))
        self.opened = None
        if region.start < region.end:
            self.closed = merged([*self.closed, region])
        return region

    def clear(self) -> None:
        self.closed, self.opened = (), None

    def before(self, clock: Time) -> tuple[Range, ...]:
        """Those that a walk from `clock` goes through. With none, it has the whole run."""
        spans = [*self.closed, *([] if self.opened is None else [Range(self.opened, clock)])]
        found = merged((start, min(end, clock)) for start, end in spans if start < clock)
        if spans and not found:
            raise BacksliceError(
                "No recorded region lies before this moment. `record clear` forgets the regions."
            )
        return found
