"""Waiting for descriptors."""

import errno
import select
import struct
from collections.abc import Iterable
from dataclasses import dataclass

from backslice.replay.sandbox.kernel.channels import Outside
from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.world import Request, World, fail
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.open_files import Kind, Source

_MOST_POLLED = 4096
_ALWAYS = select.POLLHUP | select.POLLERR | select.POLLNVAL
_EPOLL_ADD, _EPOLL_DELETE = 1, 2
_SELECTED = (select.POLLIN | select.POLLHUP, select.POLLOUT, select.POLLPRI)


@dataclass
class _Interest:
    wanted: int
    word: int
    """The program's own."""
    description: Description | None
    """It lapses when its descriptor no longer stands for this."""
    reported: tuple[int, int] | None = None
    """The events that the program last heard of, and how many writes there had been."""


_Interests = dict[int, _Interest]


def _words(call: Call) -> set[int]:
    """Those that an `epoll_wait` returned."""
    events = call.contents(call.writes)[: 12 * max(call.result or 0, 0)]
    return {word for _, word in struct.iter_unpack("<IQ", events)}


def _asked_of_poll(call: Arguments, count: int) -> list[tuple[int, ...]]:
    if count > _MOST_POLLED:
        fail(errno.EINVAL)
    return list(struct.iter_unpack("<ih2x", call.read(call.args[0], 8 * count)))


def _asked_of_select(call: Arguments) -> list[list[int]]:
    if not 0 <= (count := as_int(call.args[0])) <= _MOST_POLLED:
        fail(errno.EINVAL)
    size = (count + 7) // 8
    words = (int.from_bytes(call.read(at, size), "little") if at else 0 for at in call.args[1:4])
    return [[number for number in range(count) if word >> number & 1] for word in words]


class Polling:
    def __init__(self, world: World, descriptors: Descriptors, clocks: Clocks) -> None:
        self._world = world
        self._descriptors = descriptors
        self._clocks = clocks
        self._interests: dict[Source, _Interests] = {}

    def has_news(self, request: Request) -> bool:
        """Whether the branch has itself made something ready that the call waits for."""
        if not self._world.has_strayed:
            return False
        try:
            return any(
                self._events(number) & wanted and not self._outside(number)
                for number, wanted in self._awaited(request)
            )
        except OSError:
            return True

    def _awaited(self, request: Request) -> list[tuple[int, ...]]:
        """Descriptors, with the events that would end the wait."""
        if "select" in request.name:
            sets = zip(_asked_of_select(request), _SELECTED, strict=True)
            return [(number, wanted) for numbers, wanted in sets for number in numbers]
        if request.name.startswith("epoll"):
            interests = self._interests_of(request).items()
            return [(n, each.wanted | _ALWAYS) for n, each in interests if self._is_armed(n, each)]
        asked = _asked_of_poll(request, request.args[1])
        return [(number, wanted | _ALWAYS) for number, wanted in asked if number >= 0]

    def _outside(self, number: int) -> Source | None:
        description = self._descriptors.table.get(number)
        if description and isinstance(self._descriptors.channel(description.source), Outside):
            return description.source
        return None

    def _events(self, number: int, is_quiet: bool = False) -> int:
        description = self._descriptors.table.get(number)
        if description is None:
            return select.POLLNVAL
        if description.source.kind in (Kind.FILE, Kind.DIRECTORY):
            return select.POLLIN | select.POLLOUT
        if is_quiet and self._outside(number):
            return 0
        return self._descriptors.channel(description.source).events()

    def _still_holds(self, hint: Call, numbers: Iterable[int], ready: int) -> bool:
        """When the outside became ready is only in the recording. The rest must be so now."""
        outside = [self._outside(each) for each in numbers if each in self._descriptors.table]
        world = self._world
        depends_on_timing = any(outside) or (len(world.threads) > 1 and not world.has_strayed)
        return all(outside) or (depends_on_timing and (hint.result or 0) <= ready)

    def _gives_up(self, request: Request) -> bool:
        if not self._clocks.timed_out(request):
            return False
        for number, _ in () if request.is_quiet else self._awaited(request):
            if source := self._outside(number):
                self._world.remark(
                    f"A wait for {source.path} timed out, since the recording has nothing more "
                    "from it."
                )
        return True

    def sys_poll(self, request: Request) -> int | None:
        address, count = request.args[:2]
        asked = _asked_of_poll(request, count)
        found = [
            self._events(number, request.is_quiet) & (wanted | _ALWAYS) if number >= 0 else 0
            for number, wanted in asked
        ]
        ready, hint = sum(map(bool, found)), request.same(1)
        is_same = hint and _asked_of_poll(hint, count) == asked
        if hint and is_same and self._still_holds(hint, (number for number, _ in asked), ready):
            return request.repeat(hint, 0)
        if not ready and not self._gives_up(request):
            return None
        for index, events in enumerate(found):
            request.pack("<h", address + 8 * index + 6, events)
        return ready

    sys_ppoll = sys_poll

    def sys_select(self, request: Request) -> int | None:
        asked = _asked_of_select(request)
        if any(self._events(number) == select.POLLNVAL for each in asked for number in each):
            fail(errno.EBADF)
        found = [
            [number for number in numbers if self._events(number, request.is_quiet) & wanted]
            for numbers, wanted in zip(asked, _SELECTED, strict=True)
        ]
        ready, hint = sum(map(len, found)), request.same(0)
        if hint and self._still_holds(hint, (n for each in asked for n in each), ready):
            return request.repeat(hint, 1, 2, 3, 4)
        if not ready and not self._gives_up(request):
            return None
        size = (as_int(request.args[0]) + 7) // 8
        for address, numbers in zip(request.args[1:4], found, strict=True):
            if address:
                request.write(address, sum(1 << each for each in numbers).to_bytes(size, "little"))
        if request.name == "select" and request.deadline is not None:
            left = max(request.deadline - self._clocks.now(), 0) // 1000
            request.pack("<2q", request.args[4], *divmod(left, 1_000_000))
        return ready

    sys_pselect6 = sys_select

    def _interests_of(self, request: Request) -> _Interests:
        source = self._descriptors.get(request.args[0]).source
        if source.kind is not Kind.EPOLL:
            fail(errno.EINVAL)
        if source not in self._interests:
            self._interests[source] = self._recall_interests(source)
        return self._interests[source]

    def _recall_interests(self, source: Source) -> _Interests:
        world, interests = self._world, {}
        latest = {as_int(c.args[2]): c for c in source.controls if c.done_by(world.start)}
        bound = {n: at for at, n, _ in world.history.ledger.bindings if at <= world.start}
        heard: dict[int, int] | None = None
        for number, call in latest.items():
            if as_int(call.args[1]) == _EPOLL_DELETE:
                continue
            is_open = bound.get(number, 0) <= call.entered
            description = self._descriptors.at_start.get(number) if is_open else None
            wanted, word = call.unpack("<IQ", call.args[3])
            interest = interests[number] = _Interest(wanted, word, description)
            if description and wanted & (select.EPOLLET | select.EPOLLONESHOT):
                heard = self._last_heard(source) if heard is None else heard
                writes = (description.source.peer or description.source).writes
                since = [call.entered]
                if not wanted & select.EPOLLONESHOT:
                    since += (each.entered for each in writes if each.entered <= world.start)
                if heard.get(word, 0) >= max(since):
                    interest.reported = select.POLLIN | select.POLLOUT, 0
        return interests

    def _last_heard(self, source: Source) -> dict[int, int]:
        waits = (c for c in self._world.past("epoll_wait", "epoll_pwait") if c.source is source)
        return {word: call.done or 0 for call in waits for word in _words(call)}

    def _writes_to(self, number: int) -> int:
        return self._descriptors.channel(self._descriptors.table[number].source).arrivals

    def _is_current(self, number: int, interest: _Interest) -> bool:
        description = interest.description
        return description is not None and description is self._descriptors.table.get(number)

    def _is_armed(self, number: int, interest: _Interest) -> bool:
        if not self._is_current(number, interest):
            return False
        if interest.reported is None:
            return True
        if interest.wanted & select.EPOLLONESHOT:
            return False
        events, writes = interest.reported
        if self._outside(number):  # When its input arrived is not known, so any of it is news.
            events &= ~select.POLLIN
        news = self._events(number) & (interest.wanted | _ALWAYS) & ~events
        return bool(news) or writes != self._writes_to(number)

    def _report(self, number: int, interest: _Interest) -> None:
        if interest.wanted & (select.EPOLLET | select.EPOLLONESHOT):
            interest.reported = self._events(number), self._writes_to(number)

    def sys_epoll_ctl(self, request: Request) -> int:
        if (hint := request.same(0, 1, 2)) and hint.result:
            return hint.result
        operation, number = map(as_int, request.args[1:3])
        description, interests = self._descriptors.get(number), self._interests_of(request)
        is_there = number in interests and self._is_current(number, interests[number])
        if not hint and description.source.kind in (Kind.FILE, Kind.DIRECTORY):
            fail(errno.EPERM)
        if not hint and is_there == (operation == _EPOLL_ADD):
            fail(errno.EEXIST if is_there else errno.ENOENT)
        request.read_opaque(request.args[3], 12, used=4)
        if operation == _EPOLL_DELETE:
            interests.pop(number, None)
        else:
            wanted, word = request.unpack("<IQ", request.args[3])
            interests[number] = _Interest(wanted, word, description)
        return 0

    def sys_epoll_wait(self, request: Request) -> int | None:
        interests = self._interests_of(request)
        ready = {
            number: events
            for number, each in interests.items()
            if self._is_current(number, each)
            and (events := self._events(number, request.is_quiet) & (each.wanted | _ALWAYS))
        }
        hint = request.same(0, 2)
        # The program's own words are often pointers, which a branch may have changed.
        if (
            hint
            and self._still_holds(hint, interests, len(ready))
            and (words := _words(hint)) <= {each.word for each in interests.values()}
        ):
            for number in ready:
                if interests[number].word in words:
                    self._report(number, interests[number])
            return request.repeat(hint, 1)
        numbers = [number for number in ready if self._is_armed(number, interests[number])]
        if not numbers and not self._gives_up(request):
            return None
        numbers = numbers[: max(as_int(request.args[2]), 0)]
        events_found = (struct.pack("<IQ", ready[n], interests[n].word) for n in numbers)
        request.write(request.args[1], b"".join(events_found))
        for number in numbers:
            self._report(number, interests[number])
            interests[number] = interests.pop(number)  # The others come first next time.
        return len(numbers)

    sys_epoll_pwait = sys_epoll_wait
