"""The real program, at the far end of a recording that is still being made.

It gets the same search as the replay that trails it, but only as a brake: what is shown always
comes from the replay.
"""

from collections.abc import Sequence
from contextlib import suppress

from backslice.format.layout import C
from backslice.record.channel import ToolGone
from backslice.record.recorder import Recorder
from backslice.replay.timeline.probe_protocol import Search, encode_probes, encode_run


class LiveProgram:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._gone = False
        self.running = True
        """It owes us a report. While a held program is blocked in a system call, it still does."""
        while self.running and not self.ended:
            self.wait(0.05)
        recorder.check_started()

    @property
    def ended(self) -> bool:
        return self._recorder.first.finished.is_set()

    def resume(self, search: Search, until: int, flags: int, step_state: Sequence[int]) -> None:
        self._recorder.first.hold(False)
        self.running = True
        channel = self._recorder.channel
        with suppress(ToolGone):  # `wait` will find out
            channel.send(C.REQUEST_PROBES, encode_probes(search.probes))
            channel.send(
                C.REQUEST_RUN, encode_run(search, until, flags=flags, step_state=step_state)
            )

    def ask(self, request: int, payload: bytes = b"") -> bytes:
        """Only while it is at rest. Afterwards the recording is up to date."""
        self._recorder.channel.send(request, payload)
        reply = self._recorder.channel.receive()
        self._recorder.first.drain()
        return reply

    def hold(self) -> None:
        if self.running:
            self._recorder.first.hold(True)

    def wait(self, timeout: float) -> None:
        """Until it stops or the time is up. Afterwards the recording is up to date."""
        if self._gone:
            self._recorder.first.finished.wait(timeout)
        elif self.running and self._recorder.channel.ready(timeout):
            try:
                self._recorder.channel.receive()
                self.running = False
            except ToolGone:
                self._gone = True
        self._recorder.first.drain()
