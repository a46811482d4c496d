"""One detector pass: a replay of its own, since its shadows must be built from the start."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from backslice.analyses.detectors.faults import Fault, faults_of
from backslice.analyses.detectors.hit_records import Group, Occasion
from backslice.analyses.detectors.hits import HIT_SIZE, decode_hit
from backslice.analyses.detectors.hooks import Hooks
from backslice.analyses.detectors.layouts import Layouts
from backslice.analyses.detectors.pass_protocol import D, encode_setup
from backslice.analyses.detectors.trackers import trackers_for
from backslice.errors import BacksliceError
from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import Address, Closing, Progress, ThreadId, Time
from backslice.record.channel import ToolGone
from backslice.replay.timeline.replay import Replay, Replays
from backslice.rules.model import RuleSet

_LEG = 1 << 24

_PROBLEMS = {
    D.PROBLEM_NO_ROOM: "The detectors could not reserve address space for their shadow memory: "
    "lift `ulimit -v`, and do not set `vm.overcommit_memory` to 2.",
    D.PROBLEM_HIGH_MAPPING: "The program maps memory above address 2^44, where the detectors keep "
    "their shadow memory: check a build without a sanitizer, and without such fixed mappings.",
    D.PROBLEM_TOO_MANY_BLOCKS: "The program has more than 2^28 heap blocks at once, which is more "
    "than the detectors can follow: check a smaller run.",
}


class Detection(Closing):
    def __init__(self, recording: Recording, rules: RuleSet) -> None:
        if recording.segment.excerpt == "slice":
            raise BacksliceError(
                "This recording skips all code outside one slice, so its memory cannot be "
                "checked. Check the recording that it was cut from."
            )
        self.recording = recording
        self.rules = rules
        self.trackers = trackers_for(rules.clauses)
        self.groups: list[Group] = []
        self.clock = recording.start
        self.block_records = 0
        """How many the tool holds. Those of freed blocks that no pointer names are reused."""
        self._midway = recording.start > 0
        self._hooks = Hooks(recording.folder, rules, self.trackers, midway=self._midway)
        self._layouts = Layouts(recording)
        self._undescribed = 0
        self._replays = Replays(recording)
        self._replay: Replay | None = None
        self._stacks: dict[int, tuple[Address, ...]] = {}
        self.latest_hit = Time(-1)
        self._faults = lru_cache(1)(lambda _end: faults_of(recording, self._replays))
        self._last_fault = -1
        self._has_blamed_jump = False
        self._histories_dropped = 0

    def close(self) -> None:
        self._replays.close()

    @property
    def failed(self) -> bool:
        """Its process is gone, so it cannot advance."""
        return self._replay is not None and self._replay.closed

    @property
    def warnings(self) -> list[str]:
        is_over = self.recording.complete and self.clock == self.recording.end
        found = [*self.rules.warnings, *(self._hooks.warnings() if is_over else ())]
        if self._midway:
            found.append(
                "The recording starts midway, so older blocks and the C library are not checked."
            )
        if self._histories_dropped:
            found.append(
                "The threads touch more memory than can be remembered, so races between accesses "
                "that lie far apart in time may be missed. Check a smaller run."
            )
        return found

    def advance(
        self,
        until: Time | None = None,
        *,
        progress: Progress | None = None,
        check_interrupt: Callable[[], None] | None = None,
        stop_after: Time | None = None,
    ) -> None:
        """Finds the hits up to `until`, or to the first that is later than `stop_after`.

        It can be called again, also after an interruption or once the recording has grown.
        """
        recording = self.recording
        goal = recording.end if until is None else min(until, recording.end)
        with self._explaining_death():
            replay = self._process()
            changes, faults = recording.module_changes(), self._faults(recording.end)
            stops = sorted({*changes, *faults, goal})
            while True:
                if self.clock in faults and self.clock > self._last_fault:
                    self._judge_fault(replay, faults[self.clock])
                if self.clock >= goal or (stop_after is not None and self.latest_hit > stop_after):
                    return
                if check_interrupt:
                    check_interrupt()
                stop = stops[bisect_right(stops, self.clock)]
                self.clock = replay.run(min(self.clock + _LEG, stop)).clock
                self._take(replay)
                if self.clock in changes:
                    self._describe_code(replay)
                if self._undescribed:
                    unit = self._layouts.request(self._undescribed, self.clock)
                    self._check(replay.ask(D.REQUEST_DETECT_UNIT, unit))
                if progress:
                    progress(self.clock - recording.start, goal - recording.start)

    def look_at(self, address: int, size: int) -> tuple[bool, Occasion | None]:
        """Whether the bytes are all defined now, and the allocation that holds the first."""
        span = C["Span"].pack(address=address, size=size)
        with self._explaining_death():
            defined, born, thread, stack = D["MemoryState"].words(
                self._process().ask(D.REQUEST_DETECT_LOOK, span)
            )
            allocated = Occasion(Time(born), ThreadId(thread), self._stack(stack), 0)
        return bool(defined), allocated if born else None

    @contextmanager
    def _explaining_death(self) -> Iterator[None]:
        try:
            yield
        except ToolGone:
            raise BacksliceError(
                "The detectors' replay process died: try again with more free memory, or with "
                f"fewer rules. Valgrind said: {self._replays.last_words() or 'nothing'}"
            ) from None

    def _stack(self, number: int) -> tuple[Address, ...]:
        if number not in self._stacks:
            reply = self._process().ask(D.REQUEST_DETECT_STACK, D["StackQuery"].pack(stack=number))
            self._stacks[number] = tuple(map(Address, array("Q", reply)))
        return self._stacks[number]

    def _process(self) -> Replay:
        if self._replay:
            return self._replay
        replay = self._replays.start()
        setup = encode_setup(self.rules.clauses, self.trackers, midway=self._midway)
        self._check(replay.ask(D.REQUEST_DETECT_START, setup))
        self._describe_code(replay)
        self._replay = replay
        return replay

    def _describe_code(self, replay: Replay) -> None:
        modules = self.recording.modules_at(self.clock)
        self._layouts.keep_only(modules)
        replay.ask(D.REQUEST_DETECT_CODE, self._hooks.request(modules))

    def _check(self, reply: bytes) -> None:
        status = D["DetectStatus"].words(reply)
        problem, self.block_records, self._histories_dropped, self._undescribed = status
        if problem:
            self._replays.end_all()
            raise BacksliceError(_PROBLEMS[problem])

    def _take(self, replay: Replay) -> None:
        reply, layout = replay.ask(D.REQUEST_DETECT_TAKE), D["DetectHit"]
        self._check(reply)
        for offset in range(D["DetectStatus"].size, len(reply), HIT_SIZE):
            data = reply[offset : offset + HIT_SIZE]
            number, count = layout.words(data)[:2]
            if number == len(self.groups):
                self.groups.append(Group())
            hit = decode_hit(data, self.rules, self._hooks.names, self._stack, self._layouts)
            self.groups[number].hits.append(hit)
            self.groups[number].count = count
            self.latest_hit = max(self.latest_hit, hit.clock)

    def _judge_fault(self, replay: Replay, fault: Fault) -> None:
        self._last_fault = self.clock
        accesses = list(fault.accesses(replay))
        if fault.is_fatal and not fault.is_next and not accesses and not self._has_blamed_jump:
            accesses = [fault.unexplained()]
        self._has_blamed_jump = fault.is_next and bool(accesses)
        for access in accesses:
            replay.ask(D.REQUEST_DETECT_FAULT, access)
        self._take(replay)
