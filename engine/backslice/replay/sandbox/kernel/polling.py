"""Waiting for descriptors."""

import errno
import os
import select
import socket
import stat
import struct
from collections.abc import Iterable
from dataclasses import dataclass

from backslice.replay.sandbox.kernel.channels import Outside
from backslice.replay.sandbox.kernel.clocks import Clocks
from backslice.replay.sandbox.kernel.descriptors import Description, Descriptors
from backslice.replay.sandbox.kernel.world import Request, World
from backslice.replay.sandbox.past.calls import Arguments, Call, as_int
from backslice.replay.sandbox.past.open_files import Kind, Source
from backslice.replay.sandbox.past.tree import Unknown, fail

_MOST_POLLED = 4096
_ALWAYS = select.POLLHUP | select.POLLERR | select.POLLNVAL
_EPOLL_ADD, _EPOLL_DELETE, _EPOLL_CHANGE = 1, 2, 3
_SELECTED = (
    select.POLLIN | select.POLLHUP | select.POLLERR,
    select.POLLOUT | select.POLLERR,
    select.POLLPRI,
)


@dataclass
class _Interest:
    wanted: int
    word: int
    """The program's own."""
    reported: int | None = None
    """How many wakeups there had been when the program last heard of it."""


_Interests = dict[tuple[int, Description], _Interest]
"""An interest lasts as long as its description, whatever becomes of the descriptor."""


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
                self._events(each) & wanted and not self._outside(each)
                for each, wanted in self._awaited(request)
            )
        except OSError:
            return True

    def _awaited(self, request: Request) -> list[tuple[Description | None, int]]:
        """What it waits on, with the events that would end the wait."""
        table = self._descriptors.table
        if "select" in request.name:
            sets = zip(_asked_of_select(request), _SELECTED, strict=True)
            return [(table.get(number), wanted) for numbers, wanted in sets for number in numbers]
        if request.name.startswith("epoll"):
            return self._armed(self._descriptors.get(request.args[0]).source)
        asked = _asked_of_poll(request, request.args[1])
        return [(table.get(number), wanted | _ALWAYS) for number, wanted in asked if number >= 0]

    def _armed(self, epoll: Source) -> list[tuple[Description | None, int]]:
        interests = self._interests_of(epoll).items()
        return [
            (of, each.wanted | _ALWAYS) for (_, of), each in interests if self._is_armed(of, each)
        ]

    def _outside(self, description: Description | None) -> Source | None:
        """What makes it ready, if that is outside the program."""
        if description is None or description.source.kind in (Kind.FILE, Kind.DIRECTORY):
            return None
        if (source := description.source).kind is Kind.EPOLL:
            return next(
                filter(None, (self._outside(of) for _, of in self._interests_of(source))), None
            )
        return source if isinstance(self._descriptors.channel(source), Outside) else None

    def _events(self, description: Description | None, is_quiet: bool = False) -> int:
        if description is None or description.flags & os.O_PATH:
            return select.POLLNVAL
        if (source := description.source).kind is Kind.EPOLL:
            is_ready = any(
                self._events(of, is_quiet) & wanted for of, wanted in self._armed(source)
            )
            events = select.POLLIN * is_ready
        elif source.kind in (Kind.FILE, Kind.DIRECTORY):
            events = select.POLLIN | select.POLLOUT
        else:
            is_silent = is_quiet and self._outside(description)
            events = 0 if is_silent else self._descriptors.channel(source).events()
        normal = select.POLLRDNORM * bool(events & select.POLLIN)
        return events | normal | select.POLLWRNORM * bool(events & select.POLLOUT)

    def _still_holds(self, hint: Call, awaited: Iterable[Description | None], ready: int) -> bool:
        """When the outside became ready is only in the recording. The rest must be so now."""
        outside, world = [self._outside(each) for each in awaited], self._world
        if hint.result in (-errno.EBADF, -errno.EINVAL) or (not outside and hint.result):
            return False
        depends_on_timing = any(outside) or (len(world.threads) > 1 and not world.has_strayed)
        is_plain_timeout = not world.has_strayed and hint.result == ready == 0
        return (
            all(outside) or is_plain_timeout or (depends_on_timing and (hint.result or 0) <= ready)
        )

    def _gives_up(self, request: Request) -> bool:
        if not self._clocks.timed_out(request):
            return False
        for each, _ in () if request.is_quiet else self._awaited(request):
            if source := self._outside(each):
                self._world.remark(
                    f"A wait for {source.path} timed out, since the recording has nothing more "
                    "from it."
                )
        return True

    def sys_poll(self, request: Request) -> int | None:
        address, count = request.args[:2]
        asked, table = _asked_of_poll(request, count), self._descriptors.table
        found = [
            self._events(table.get(number), request.is_quiet) & (wanted | _ALWAYS)
            if number >= 0
            else 0
            for number, wanted in asked
        ]
        ready, hint = sum(map(bool, found)), request.same(1)
        is_same = hint and _asked_of_poll(hint, count) == asked
        if (
            hint
            and is_same
            and self._still_holds(hint, (table.get(n) for n, _ in asked if n >= 0), ready)
        ):
            return request.repeat(hint, 0)
        if not ready and not self._gives_up(request):
            return None
        for index, events in enumerate(found):
            request.pack("<h", address + 8 * index + 6, events)
        return ready

    sys_ppoll = sys_poll

    def sys_select(self, request: Request) -> int | None:
        asked, table = _asked_of_select(request), self._descriptors.table
        if any(number not in table for each in asked for number in each):
            fail(errno.EBADF)
        found = [
            [
                number
                for number in numbers
                if self._events(table.get(number), request.is_quiet) & wanted
            ]
            for numbers, wanted in zip(asked, _SELECTED, strict=True)
        ]
        ready, hint = sum(map(len, found)), request.same(0)
        if hint and self._still_holds(hint, (table[n] for each in asked for n in each), ready):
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

    def _interests_of(self, epoll: Source) -> _Interests:
        if epoll.kind is not Kind.EPOLL:
            fail(errno.EINVAL)
        if epoll not in self._interests:
            self._interests[epoll] = self._interests_at_start(epoll)
        still_open, interests = set(self._descriptors.table.values()), self._interests[epoll]
        for key in [key for key in interests if key[1] not in still_open]:
            del interests[key]
        return interests

    def _interests_at_start(self, epoll: Source) -> _Interests:
        world, interests = self._world, {}
        latest = {
            (as_int(c.args[2]), c.opening): c
            for c in epoll.controls
            if c.done_by(world.start) and c.name == "epoll_ctl"
        }
        heard: dict[int, int] | None = None
        for (number, opening), call in latest.items():
            description = self._descriptors.of_opening.get(opening) if opening else None
            if as_int(call.args[1]) == _EPOLL_DELETE or not description:
                continue
            interest = interests[number, description] = _Interest(*call.unpack("<IQ", call.args[3]))
            if interest.wanted & (select.EPOLLET | select.EPOLLONESHOT):
                heard = self._last_heard(epoll) if heard is None else heard
                woken = self._last_wakeup(description.source, interest.wanted)
                if heard.get(interest.word, 0) >= max(call.entered, woken):
                    interest.reported = 0
        return interests

    def _last_heard(self, epoll: Source) -> dict[int, int]:
        waits = (c for c in self._world.past("epoll_wait", "epoll_pwait") if c.source is epoll)
        return {word: call.done or 0 for call in waits for word in _words(call)}

    def _last_wakeup(self, source: Source, wanted: int) -> int:
        """Before the branch began."""
        if wanted & select.EPOLLONESHOT:
            return 0
        other = source.peer or source
        calls = [
            *source.controls,
            *(other.controls if source.socket_type != socket.SOCK_DGRAM else ()),
        ]
        calls += (
            (c for c in other.writes if c.result or source.socket_type == socket.SOCK_DGRAM)
            if wanted & select.POLLIN
            else ()
        )
        calls += other.reads if wanted & select.POLLOUT and not stat.S_ISFIFO(source.mode) else ()
        clocks = [call.entered for call in calls]
        if not any(each.source is other for each in self._descriptors.at_start.values()):
            clocks += other.closings if source.socket_type != socket.SOCK_DGRAM else []
        return max((clock for clock in clocks if clock <= self._world.start), default=0)

    def _wakeups(self, description: Description, interest: _Interest) -> int:
        if description.source.kind is Kind.EPOLL:
            raise Unknown("to follow the edges of an epoll descriptor within another")
        wakeups = self._descriptors.channel(description.source).wakeups
        return sum(count for event, count in wakeups.items() if event & (interest.wanted | _ALWAYS))

    def _is_armed(self, description: Description, interest: _Interest) -> bool:
        if interest.reported is None:
            return True
        if interest.wanted & select.EPOLLONESHOT:
            return False
        if self._outside(description):  # When its input arrived is not known, so any of it is news.
            return bool(self._events(description) & interest.wanted & select.POLLIN)
        return interest.reported != self._wakeups(description, interest)

    def _report(self, description: Description, interest: _Interest) -> None:
        if interest.wanted & (select.EPOLLET | select.EPOLLONESHOT):
            interest.reported = self._wakeups(description, interest)

    def sys_epoll_ctl(self, request: Request) -> int:
        operation, number = map(as_int, request.args[1:3])
        epoll, description = self._descriptors.get(request.args[0]), self._descriptors.get(number)
        if description.source.kind in (Kind.FILE, Kind.DIRECTORY) or description.source.path in (
            "/dev/null",
            "/dev/zero",
        ):
            fail(errno.EPERM)
        if description is epoll or not _EPOLL_ADD <= operation <= _EPOLL_CHANGE:
            fail(errno.EINVAL)
        interests, hint = self._interests_of(epoll.source), request.same(0, 1, 2)
        if (
            hint
            and hint.result in (-errno.EPERM, -errno.ENOSPC, -errno.ELOOP)
            and self._outside(description)
        ):
            return hint.result
        if ((number, description) in interests) == (operation == _EPOLL_ADD):
            fail(errno.EEXIST if operation == _EPOLL_ADD else errno.ENOENT)
        request.read_opaque(request.args[3], 12, used=4)
        if operation == _EPOLL_DELETE:
            del interests[number, description]
        else:
            interests[number, description] = _Interest(*request.unpack("<IQ", request.args[3]))
        return 0

    def sys_epoll_wait(self, request: Request) -> int | None:
        most = as_int(request.args[2]) if as_int(request.args[2]) > 0 else fail(errno.EINVAL)
        interests = self._interests_of(self._descriptors.get(request.args[0]).source)
        ready = {
            key: events
            for key, each in interests.items()
            if (events := self._events(key[1], request.is_quiet) & (each.wanted | _ALWAYS))
        }
        hint = request.same(0, 2)
        # The program's own words are often pointers, which a branch may have changed.
        if (
            hint
            and self._still_holds(hint, (of for _, of in interests), len(ready))
            and (words := _words(hint)) <= {each.word for each in interests.values()}
        ):
            for key in ready:
                if interests[key].word in words:
                    self._report(key[1], interests[key])
            return request.repeat(hint, 1)
        keys = [key for key in ready if self._is_armed(key[1], interests[key])][:most]
        if not keys and not self._gives_up(request):
            return None
        found = [struct.pack("<IQ", ready[key], interests[key].word) for key in keys]
        recorded = hint.contents(hint.writes)[: 12 * len(keys)] if hint else b""
        found.sort(key=recorded.find)  # Linux gives them in the order in which they became ready.
        request.write(request.args[1], b"".join(found))
        for key in keys:
            self._report(key[1], interests[key])
            interests[key] = interests.pop(key)  # The others come first next time.
        return len(keys)

    sys_epoll_pwait = sys_epoll_wait
