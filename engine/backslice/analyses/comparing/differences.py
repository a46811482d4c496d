"""Aligns two runs call by call, and lists the lines at which they part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache
from itertools import islice
from pathlib import PurePath
from typing import Literal

from backslice.analyses.comparing.call_trees import Call, Step, Write, call_trees
from backslice.analyses.slicing.naming import Namer, show_bytes
from backslice.errors import BacksliceError
from backslice.format.saved_sources import is_system_source
from backslice.model import ThreadId, Time
from backslice.session import Debugger
from backslice.session.cursor import excursion
from backslice.session.statements import source_lines
from backslice.symbols.descriptions import Place

_LOOKAHEAD = 400
"""Items of a call that are searched for a place where two runs meet again."""
_ADDRESSES = range(1 << 20, 1 << 47)

Kind = Literal["control", "value", "source"]
Item = Step | Call


@dataclass(frozen=True)
class Difference:
    kind: Kind
    place: Place
    function: str
    thread: ThreadId
    clock: Time
    other_place: Place
    other_clock: Time
    message: str
    writes: tuple[Write, Write] | None = None


@dataclass(frozen=True)
class Comparison:
    differences: list[Difference]
    """The first of each kind on each line, earliest first."""
    more: bool
    notes: list[str]


def require_same_program(first: Debugger, second: Debugger) -> None:
    """Two builds count as one program if they have a source file's name in common."""
    names = [set(_own_files(each)) for each in (first, second)]
    programs = [PurePath(each.recording.argv[0]).name for each in (first, second)]
    for program, files in zip(programs, names, strict=True):
        if not files:
            raise BacksliceError(f"`{program}` has no debug information: rebuild it with `-g`.")
    if names[0].isdisjoint(names[1]):
        raise BacksliceError(
            f"`{second.recording.folder.name}` is a run of another program: `{programs[1]}` has no "
            f"source file in common with `{programs[0]}`. Record the same program."
        )


def _own_files(debugger: Debugger) -> dict[str, str]:
    files = debugger.symbols.code.files()
    return {PurePath(file).name: file for file in files if not is_system_source(file)}


def compare(first: Debugger, second: Debugger, most: int) -> Comparison:
    require_same_program(first, second)
    (ours, our_end), (theirs, their_end) = call_trees(first), call_trees(second)
    aligner, notes = _Aligner(first, second, is_cut=bool(our_end or their_end)), []
    for thread in sorted(ours.keys() & theirs.keys()):
        aligner.align(thread, ours[thread], theirs[thread])
    if alone := sorted(ours.keys() ^ theirs.keys()):
        notes.append(f"Only one of the runs has thread {', '.join(map(str, alone))}.")
    for name, end in (("first", our_end), ("second", their_end)):
        if end:
            notes.append(f"The {name} run is long, and was compared only up to clock {end}.")
    in_order = sorted(aligner.found.values(), key=lambda each: each.clock)
    with excursion(first.timeline), excursion(second.timeline):
        named = filter(None, (_with_values(first, second, each) for each in in_order))
        shown = list(islice(named, most + 1))
    return Comparison(shown[:most], len(shown) > most, notes)


class _Aligner:
    def __init__(self, first: Debugger, second: Debugger, *, is_cut: bool) -> None:
        self._runs, self._is_cut = (first, second), is_cut
        self._our_files = _own_files(first)
        self._numbering = cache(self._renumber)
        self.found: dict[tuple[Kind, Place], Difference] = {}

    def align(self, thread: ThreadId, ours: Call, theirs: Call) -> None:
        pending = [(ours, theirs)]
        while pending:
            self._runs[0].timeline.driver.check_interrupt()
            one, other = pending.pop()
            last: tuple[Step, Step] | None = None
            has_parted = False
            keys = list(map(_key, one.items)), list(map(self._their_key, other.items))
            for at, other_at, is_same in _alignment(*keys):
                a, b = (
                    call.items[n] if n < len(call.items) else None
                    for call, n in ((one, at), (other, other_at))
                )
                if not is_same and last and not has_parted and ((a and b) or not self._is_cut):
                    message = f"The first run {_next(a)}, and the second {_next(b)}."
                    self._add("control", thread, *last, message)
                has_parted = not is_same
                if is_same and isinstance(a, Call) and isinstance(b, Call):
                    pending.append((a, b))
                elif is_same and isinstance(a, Step) and isinstance(b, Step):
                    last = (a, b)
                    self._compare_steps(thread, a, b)

    def _compare_steps(self, thread: ThreadId, a: Step, b: Step) -> None:
        if b.line.place.line in self._numbering(b.line.place.file)[1]:
            self._add("source", thread, a, b, "The two builds have different source here.")
        for ours, theirs in zip(a.writes, b.writes, strict=False):
            are_addresses = (
                ours.size == 8 and ours.value in _ADDRESSES and theirs.value in _ADDRESSES
            )
            if ours.value != theirs.value and ours.size == theirs.size and not are_addresses:
                self._add("value", thread, a, b, "", (ours, theirs))
                return

    def _add(
        self,
        kind: Kind,
        thread: ThreadId,
        a: Step,
        b: Step,
        message: str,
        writes: tuple[Write, Write] | None = None,
    ) -> None:
        clock, other_clock = (each.clock for each in writes or (a, b))
        place, known = a.line.place, self.found.get((kind, a.line.place))
        if known is None or clock < known.clock:
            self.found[kind, place] = Difference(
                *(kind, place, a.line.function, thread, clock, b.line.place, other_clock),
                message,
                writes,
            )

    def _their_key(self, item: Item) -> object:
        if isinstance(item, Call):
            return _key(item)
        place = item.line.place
        return _name(place.file), self._numbering(place.file)[0](place.line)

    def _renumber(self, file: str) -> tuple[Callable[[int], int], set[int]]:
        """The first build's number for each line of the second's, and the lines that changed."""
        our_file = self._our_files.get(_name(file))
        ours = source_lines(self._runs[0].symbols.code, our_file) if our_file else None
        theirs = source_lines(self._runs[1].symbols.code, file)
        if not ours or not theirs or ours == theirs:
            return int, set()
        numbers: dict[int, int] = {}
        changed: set[int] = set()
        ours, theirs = ([line.strip() for line in each] for each in (ours, theirs))
        for tag, low, high, their_low, their_high in SequenceMatcher(
            None, ours, theirs
        ).get_opcodes():
            pairs = dict(
                zip(range(their_low + 1, their_high + 1), range(low + 1, high + 1), strict=False)
            )
            numbers |= pairs
            changed |= set(pairs) if tag == "replace" else set()
        return lambda line: numbers.get(line, -line), changed


@cache
def _name(file: str) -> str:
    return PurePath(file).name


def _key(item: Item) -> object:
    if isinstance(item, Call):
        return item.function
    return _name(item.line.place.file), item.line.place.line


def _alignment(ours: Sequence[object], theirs: Sequence[object]) -> Iterator[tuple[int, int, bool]]:
    """The indexes of items that match, and of those at which the sequences part."""
    at = other_at = 0
    while at < len(ours) or other_at < len(theirs):
        is_same = ours[at : at + 1] == theirs[other_at : other_at + 1]
        yield at, other_at, is_same
        if is_same:
            at, other_at = at + 1, other_at + 1
        elif meeting := _meeting(ours, theirs, at, other_at):
            at, other_at = meeting
        else:
            return


def _meeting(
    ours: Sequence[object], theirs: Sequence[object], at: int, other_at: int
) -> tuple[int, int] | None:
    """The nearest pair of equal items. Beyond the lookahead, one side may be a long loop."""
    for our_reach, their_reach in (
        (_LOOKAHEAD,) * 2,
        (len(ours), _LOOKAHEAD),
        (_LOOKAHEAD, len(theirs)),
    ):
        firsts: dict[object, int] = {}
        for index, key in enumerate(theirs[other_at : other_at + their_reach], other_at):
            firsts.setdefault(key, index)
        window = enumerate(ours[at : at + our_reach], at)
        if pairs := [(index, firsts[key]) for index, key in window if key in firsts]:
            return min(pairs, key=sum)
    return None


def _next(item: Item | None) -> str:
    if isinstance(item, Call):
        return f"calls `{item.function}`"
    return f"goes on to line {item.line.place.line}" if item else "does no more in this function"


def _with_values(first: Debugger, second: Debugger, found: Difference) -> Difference | None:
    """None if the variable is the same after all, as where only padding differs."""
    if not found.writes:
        return found
    ours, theirs = (
        Namer(run.timeline, run.symbols).name(write.clock, found.thread, place, write.storage)
        for run, write, place in zip(
            (first, second), found.writes, (found.place, found.other_place), strict=True
        )
    )
    if ours.variable and theirs.variable:
        if ours.value == theirs.value:
            return None
        subject, values = f"`{ours.variable}` becomes", [ours.value, theirs.value]
    else:
        subject = "The line writes"
        values = [show_bytes(w.value.to_bytes(w.size, "little"), w.storage) for w in found.writes]
    return replace(
        found, message=f"{subject} {values[0]} in the first run, and {values[1]} in the second."
    )
