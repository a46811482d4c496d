"""The remote protocol's run control, in both directions, for users of plain gdb."""

import signal
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from backslice.errors import BacksliceError
from backslice.model import Address, Range, ThreadId, Time
from backslice.replay.timeline.probes import (
    Access,
    CodeProbe,
    Hit,
    Probe,
    Reason,
    Step,
    Stop,
    WatchProbe,
)
from backslice.symbols.stub import OK, UNSUPPORTED, Stub
from backslice.symbols.sysroot import Sysroot
from backslice.terminal import printable

if TYPE_CHECKING:
    from backslice.replay.timeline.timeline import Timeline

_WATCH_KINDS = {"2": Access.WRITE, "3": Access.READ, "4": Access.READ | Access.WRITE}
_WATCH_NAMES = {Access.WRITE: "watch", Access.READ: "rwatch", Access.READ | Access.WRITE: "awatch"}
_ALL_CODE = (Range(0, 1 << 63),)
# The protocol numbers signals in its own way. These are the ones that differ from Linux's.
_GDB_SIGNALS: dict[int, int] = {
    signal.SIGBUS: 10,
    signal.SIGUSR1: 30,
    signal.SIGUSR2: 31,
    signal.SIGSTKFLT: 143,
    signal.SIGIO: 23,
    signal.SIGPWR: 32,
    signal.SIGSYS: 12,
    32: 77,
    **{number: number + 12 for number in range(33, 64)},
    64: 78,
}
_MONITOR_HELP = """\
monitor when                    show the clock
monitor goto CLOCK|start|end    move to a clock
"""


class MovingStub(Stub):
    """A stub that also lets gdb move the cursor. `tell` sends gdb a packet ahead of the answer."""

    def __init__(
        self, timeline: "Timeline", sysroot: Sysroot, tell: Callable[[bytes], None]
    ) -> None:
        super().__init__(timeline, timeline.recording.auxv, sysroot)
        self._timeline = timeline
        self._tell = tell
        self._probes: list[Probe] = []
        self._resumed: ThreadId | None = None
        self._known_modules = timeline.modules()
        self._jumped = False
        self.seeking = False
        self.features += ["ReverseContinue+", "ReverseStep+", "swbreak+", "vContSupported+"]
        self.handlers |= {
            "vCont?": lambda _: "vCont;c;C;s;S;r",
            "vCont": lambda actions: self._resume(lambda: self._forward(actions)),
            "b": lambda kind: self._resume(lambda: self._backward(single=kind == "s")),
            "Z": lambda argument: self._change_probe(argument, insert=True),
            "z": lambda argument: self._change_probe(argument, insert=False),
            "qRcmd": self._monitor,
            "qJumped": self._take_jump,
        }

    def select_thread(self, argument: str) -> str:
        if argument.startswith("c"):
            number = int(argument[1:], 16)
            self._resumed = ThreadId(number) if number > 0 else None
        return super().select_thread(argument)

    def _change_probe(self, argument: str, insert: bool) -> str:
        kind, start, length = argument.partition(";")[0].split(",")
        address = Address(int(start, 16))
        probe: Probe
        if kind in ("0", "1"):
            probe = CodeProbe(address)
        elif kind in _WATCH_KINDS:
            probe = WatchProbe(Range(address, address + int(length, 16)), _WATCH_KINDS[kind])
        else:
            return UNSUPPORTED
        if insert:
            self._probes.append(probe)
        elif probe in self._probes:
            self._probes.remove(probe)
        return OK

    def _resume(self, move: Callable[[], str]) -> str:
        try:
            return move()
        except BacksliceError as error:
            self._say(f"{error}\n")
            self._timeline.clear_interrupt()
            return self.stop_reply(0, self._timeline.current_thread)

    def _forward(self, actions: str) -> str:
        timeline = self._timeline
        action, _, number = actions.partition(";")[0].partition(":")
        thread = ThreadId(int(number, 16)) if number not in ("", "-1") else timeline.current_thread
        if timeline.clock >= timeline.recording.end:
            return self.stop_reply(signal.SIGTRAP, timeline.current_thread, "replaylog:end;")
        if action[0] in "sS":
            return self._single_step(thread, backward=False)
        if reply := self._library_event():
            return reply
        if CodeProbe(timeline.registers().pc) in self._probes:
            # As on a processor. To pass a breakpoint, gdb removes it and steps.
            return self.stop_reply(signal.SIGTRAP, timeline.current_thread, "swbreak:;")
        if action[0] == "r":
            span = Range(*(int(edge, 16) for edge in action[1:].split(",")))
            return self._report(timeline.forward(self._probes, Step(thread, (span,), _ALL_CODE)))
        changes = timeline.recording.module_changes()
        until = next((clock for clock in changes if clock > timeline.clock), None)
        return self._report(timeline.forward(self._probes, until=until))

    def _backward(self, single: bool) -> str:
        timeline = self._timeline
        if single:
            return self._single_step(self._resumed or timeline.current_thread, backward=True)
        if reply := self._library_event():
            return reply
        changes = timeline.recording.module_changes()
        earlier = [clock for clock in changes if timeline.recording.start < clock <= timeline.clock]
        until = Time(earlier[-1] - 1) if earlier else None
        # In a reverse step, gdb loses its way if another thread meets one of its own breakpoints.
        probes = [
            replace(probe, thread=self._resumed) if isinstance(probe, CodeProbe) else probe
            for probe in self._probes
        ]
        return self._report(timeline.backward(probes, until=until))

    def _single_step(self, thread: ThreadId, backward: bool) -> str:
        """gdb counts on hearing from this thread only, as it may have lifted a breakpoint."""
        timeline = self._timeline
        watches = [probe for probe in self._probes if isinstance(probe, WatchProbe)]
        step = Step(thread, any_instruction=True)
        if not backward and thread == timeline.current_thread:
            # Stopping before other threads run leaves their breakpoints to be found.
            stop = timeline.forward(watches, until=Time(timeline.clock + 1))
            if stop.reason == Reason.LIMIT:
                alive = self.is_alive(thread)
                stop = replace(stop, reason=Reason.STEP if alive else Reason.THREAD_EDGE)
            return self._report(replace(stop, thread=thread))
        move = timeline.backward if backward else timeline.forward
        stop = move(watches, step)
        while stop.reason == Reason.HIT and all(hit.thread != thread for hit in stop.hits):
            stop = move(watches, step)
        return self._report(replace(stop, hits=tuple(h for h in stop.hits if h.thread == thread)))

    def _library_event(self) -> str | None:
        """Makes gdb read the library list and place its breakpoints again. It then goes on."""
        modules = self._timeline.modules()
        if modules == self._known_modules:
            return None
        self._known_modules = modules
        resumed = self._resumed if self._resumed and self.is_alive(self._resumed) else None
        return self.stop_reply(
            signal.SIGTRAP, resumed or self._timeline.current_thread, "library:;"
        )

    def _report(self, stop: Stop) -> str:
        timeline = self._timeline
        thread = stop.thread if self.is_alive(stop.thread) else timeline.current_thread
        if watched := next((hit for hit in stop.hits if isinstance(hit.probe, WatchProbe)), None):
            return self.stop_reply(signal.SIGTRAP, thread, _watch_details(watched))
        if stop.hits:
            return self.stop_reply(signal.SIGTRAP, thread, "swbreak:;")
        match stop.reason:
            case Reason.INTERRUPTED:
                timeline.clear_interrupt()
                return self.stop_reply(signal.SIGINT, thread)
            case Reason.START:
                return self.stop_reply(signal.SIGTRAP, thread, "replaylog:begin;")
            case Reason.END if fatal := timeline.recording.fatal_signal:
                return self.stop_reply(_GDB_SIGNALS.get(fatal.number, fatal.number), fatal.thread)
            case Reason.END:
                return self.stop_reply(signal.SIGTRAP, thread, "replaylog:end;")
            case Reason.THREAD_EDGE:
                self._say("The thread has no more instructions in that direction.\n")
                return self.stop_reply(0, thread)
            case Reason.LIMIT:
                return self._library_event() or self.stop_reply(signal.SIGTRAP, thread, "library:;")
            case _:
                return self.stop_reply(signal.SIGTRAP, thread)

    def _monitor(self, command: str) -> str:
        timeline = self._timeline
        match bytes.fromhex(command).decode(errors="replace").split():
            case ["when"]:
                pass
            case ["goto", where]:
                try:
                    self.seeking = True
                    timeline.seek(self._clock(where))
                    self._jumped = True
                except BacksliceError as error:
                    self._say(f"{error}\n")
                    return OK
                finally:
                    self.seeking = False
                    timeline.clear_interrupt()
            case _:
                self._say(_MONITOR_HELP)
                return OK
        end = timeline.recording.end
        self._say(f"Clock {timeline.clock} of {end}, thread {timeline.current_thread}.\n")
        return OK

    def _take_jump(self, _: str) -> str:
        """Our own packet: the thread to show, if `monitor goto` has moved the cursor."""
        jumped, self._jumped = self._jumped, False
        return f"{self._timeline.current_thread:x}" if jumped else ""

    def _clock(self, text: str) -> Time:
        recording = self._timeline.recording
        if text in ("start", "end"):
            return recording.start if text == "start" else recording.end
        if not (
            text.isdecimal() and len(text) < 20 and recording.start <= int(text) <= recording.end
        ):
            raise BacksliceError(
                f"Give `start`, `end`, or a clock from {recording.start} to {recording.end}."
            )
        return Time(int(text))

    def _say(self, text: str) -> None:
        self._tell(b"O" + printable(text).encode().hex().encode())


def _watch_details(hit: Hit) -> str:
    assert isinstance(hit.probe, WatchProbe)
    # gdb finds the watchpoint by this address, and the access may have begun below it.
    return f"{_WATCH_NAMES[hit.probe.access]}:{max(hit.address, hit.probe.span.start):x};"
