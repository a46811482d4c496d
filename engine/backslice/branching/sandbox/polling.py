"""Waiting for descriptors."""

import errno
import select
import struct
from collections.abc import Iterable

from backslice.branching.past.calls import Arguments, Call, as_int
from backslice.branching.past.sources import Kind, Source
from backslice.branching.sandbox.channels import Outside
from backslice.branching.sandbox.clocks import Clocks, duration
from backslice.branching.sandbox.descriptors import Descriptors
from backslice.branching.sandbox.world import Request, World, fail

_MILLISECOND = 1_000_000
_MOST_POLLED = 4096
_ALWAYS = select.POLLHUP | select.POLLERR | select.POLLNVAL
_EPOLL_DELETE = 2
_SELECTED = (select.POLLIN | select.POLLHUP, select.POLLOUT, select.POLLPRI)

_Interests = dict[int, tuple[int, ...]]
"""For each descriptor: the events wanted, and the program's own word."""


def _milliseconds(word: int) -> int | None:
    return as_int(word) * _MILLISECOND if as_int(word) >= 0 else None


def _control(interests: _Interests, call: Arguments) -> None:
    if as_int(call.args[1]) == _EPOLL_DELETE:
        interests.pop(as_int(call.args[2]), None)
    else:
        interests[as_int(call.args[2])] = call.unpack("<IQ", call.args[3])


class Polling:
    def __init__(self, world: World, descriptors: Descriptors, clocks: Clocks) -> None:
        self._world = world
        self._descriptors = descriptors
        self._clocks = clocks
        self._interests: dict[Source, _Interests] = {}

    def _events(self, number: int) -> int:
        description = self._descriptors.table.get(number)
        if description is None:
            return select.POLLNVAL
        if description.source.kind in (Kind.FILE, Kind.DIRECTORY):
            return select.POLLIN | select.POLLOUT
        return self._descriptors.channel(description.source).events()

    def _still_holds(self, hint: Call, numbers: Iterable[int], ready: int) -> bool:
        """When the outside became ready is only in the recording. The rest must be so now."""
        descriptions = filter(None, map(self._descriptors.table.get, numbers))
        channels = [self._descriptors.channel(each.source) for each in descriptions]
        outside = [isinstance(each, Outside) for each in channels]
        depends_on_timing = any(outside) or len(self._world.threads) > 1
        return all(outside) or (depends_on_timing and (hint.result or 0) <= ready)

    def sys_poll(self, request: Request) -> int | None:
        address, count, limit = request.args[:3]
        if count > _MOST_POLLED:
            fail(errno.EINVAL)
        asked = list(struct.iter_unpack("<ih2x", request.read(address, 8 * count)))
        found = [self._events(n) & (wanted | _ALWAYS) if n >= 0 else 0 for n, wanted in asked]
        ready, hint = sum(map(bool, found)), request.same(1)
        is_same = (
            hint and list(struct.iter_unpack("<ih2x", hint.read(hint.args[0], 8 * count))) == asked
        )
        if hint and is_same and self._still_holds(hint, (number for number, _ in asked), ready):
            return request.repeat(hint, 0)
        if request.name == "poll":
            timeout = _milliseconds(limit)
        else:
            timeout = duration(request, limit) if limit else None
        if not ready and not self._clocks.timed_out(request, timeout):
            return None
        for index, events in enumerate(found):
            request.pack("<h", address + 8 * index + 6, events)
        return ready

    sys_ppoll = sys_poll

    def sys_select(self, request: Request) -> int | None:
        count, limit = as_int(request.args[0]), request.args[4]
        if not 0 <= count <= _MOST_POLLED:
            fail(errno.EINVAL)
        size = (count + 7) // 8

        def sets(call: Arguments) -> list[list[int]]:
            words = (
                int.from_bytes(call.read(at, size), "little") if at else 0 for at in call.args[1:4]
            )
            return [[number for number in range(count) if word >> number & 1] for word in words]

        asked = sets(request)
        if any(self._events(number) == select.POLLNVAL for each in asked for number in each):
            fail(errno.EBADF)
        found = [
            [number for number in numbers if self._events(number) & wanted]
            for numbers, wanted in zip(asked, _SELECTED, strict=True)
        ]
        ready, hint = sum(map(len, found)), request.same(0)
        if hint and self._still_holds(hint, (n for each in asked for n in each), ready):
            return request.repeat(hint, 1, 2, 3, 4)
        unit = 1000 if request.name == "select" else 1
        timeout = duration(request, limit, unit) if limit else None
        if not ready and not self._clocks.timed_out(request, timeout):
            return None
        for address, numbers in zip(request.args[1:4], found, strict=True):
            if address:
                request.write(address, sum(1 << each for each in numbers).to_bytes(size, "little"))
        return ready

    sys_pselect6 = sys_select

    def _interests_of(self, request: Request) -> _Interests:
        source = self._descriptors.get(request.args[0]).source
        if source.kind is not Kind.EPOLL:
            fail(errno.EINVAL)
        if source not in self._interests:
            self._interests[source] = {}
            for call in source.controls:
                if call.done_by(self._world.start):
                    _control(self._interests[source], call)
        return self._interests[source]

    def sys_epoll_ctl(self, request: Request) -> int:
        if (hint := request.same(0, 1, 2)) and hint.result:
            return hint.result
        self._descriptors.get(request.args[2])
        request.read_opaque(request.args[3], 12, used=4)
        _control(self._interests_of(request), request)
        return 0

    def sys_epoll_wait(self, request: Request) -> int | None:
        interests = self._interests_of(request)
        found = {
            number: struct.pack("<IQ", events, word)
            for number, (wanted, word) in interests.items()
            if number in self._descriptors.table
            and (events := self._events(number) & (wanted | _ALWAYS))
        }
        if (hint := request.same(0, 2)) and self._still_holds(hint, interests, len(found)):
            # The program's own words are often pointers, which a branch may have changed.
            reported = struct.iter_unpack(
                "<IQ", hint.contents(hint.writes)[: 12 * max(hint.result or 0, 0)]
            )
            if {word for _, word in reported} <= {word for _, word in interests.values()}:
                return request.repeat(hint, 1)
        if not found and not self._clocks.timed_out(request, _milliseconds(request.args[3])):
            return None
        numbers = list(found)[: max(as_int(request.args[2]), 0)]
        request.write(request.args[1], b"".join(found[number] for number in numbers))
        for number in numbers:
            wanted, word = interests[number]
            if wanted & select.EPOLLONESHOT:
                interests[number] = 0, word
        return len(numbers)

    sys_epoll_pwait = sys_epoll_wait
