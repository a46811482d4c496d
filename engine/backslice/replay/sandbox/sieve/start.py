"""A clock that trials start from, and the sieve's processes that have its image."""

import subprocess
from collections.abc import Callable, Iterable

from backslice.model import Closing
from backslice.record.channel import Channel, ToolGone
from backslice.record.toolchain import build_tool
from backslice.replay.sandbox.sieve.image import Image
from backslice.replay.sandbox.sieve.protocol import Cost, Sieved, TrialEncoder, decode_outcomes
from backslice.replay.timeline.lifeline import Lifeline

_POLL_SECONDS = 0.1


class Start(Closing):
    def __init__(self, image: Image, written: tuple[bytes, bytes], witness: int | None) -> None:
        """`written` is the run's output until then."""
        self.image, self._written = image, written
        watched = image.add(witness.to_bytes(8, "little")) if witness else None
        self.encoder = TrialEncoder(image.read, watched)
        self.most = Cost(0, 0)
        """What a trial may take."""
        self.batch = 1
        """How many trials to ask for at once."""
        self._idle: list[_Process] = []

    def close(self) -> None:
        self.end_processes()
        self.image.close()

    def end_processes(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def run(self, trials: Iterable[bytes], check: Callable[[], None]) -> list[Sieved]:
        """Nothing if the process dies, as it does where the system allows no seccomp.

        Several threads may call this at once. `check` raises to cancel it.
        """
        check()
        try:
            process = self._idle.pop()
        except IndexError:
            process = _Process(self.image)
        try:
            reply = process.run(b"".join(trials), check)
        except BaseException as error:
            process.close()
            if isinstance(error, ToolGone):
                return []
            raise
        self._idle.append(process)
        return list(decode_outcomes(reply, self.image.clock, self._written))


class _Process(Closing):
    def __init__(self, image: Image) -> None:
        self._channel, self._lifeline = Channel(), Lifeline()
        self._is_greeted = False
        with self._channel.far_end:
            self._process = subprocess.Popen(
                [build_tool().sieve],
                env={},
                cwd="/",
                stdin=self._channel.far_end.fileno(),
                stdout=image.descriptor,
                stderr=subprocess.DEVNULL,
                pass_fds=[self._lifeline.far_end],
                start_new_session=True,
            )
        self._lifeline.attach(self._process.pid)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._lifeline.close()
        self._channel.close()

    def run(self, trials: bytes, while_waiting: Callable[[], None]) -> bytes:
        if not self._is_greeted:
            self._is_greeted = not self._channel.receive()
        self._channel.send(0, trials)
        while not self._channel.ready(_POLL_SECONDS):
            while_waiting()
        return self._channel.receive()
