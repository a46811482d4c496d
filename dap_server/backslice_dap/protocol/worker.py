"""The one thread that may touch the debugger, and the queue in front of it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from backslice.errors import BacksliceError, Cancelled

from backslice_dap.protocol.request import NotStopped, Request


class Interruptible(Protocol):
    def interrupt(self) -> None:
        """Make the work in hand end soon. Called on any thread."""

    def clear_interrupt(self) -> None: ...


@dataclass(eq=False)
class Job:
    run: Callable[[], None]
    """Reports its own outcome, and raises nothing."""
    refuse: Callable[[BacksliceError], None]
    """Called if the job never starts, or is abandoned."""
    request: Request | None = None
    needs_stop: bool = True
    cancelled: bool = False
    paused: bool = False
    """A pause came after this job, so a motion that it starts must end at once."""

    @property
    def owes_answer(self) -> bool:
        return self.request is not None and not self.request.answered

    def owes_answer_to(self, number: int) -> bool:
        return self.request is not None and self.request.number == number and self.owes_answer


class Worker:
    """Runs jobs in order on the thread that calls `serve`.

    `running`, `give_way` and `check_cancelled` are for jobs; the rest is safe on any thread.
    """

    def __init__(self, work: Interruptible) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._queue: deque[Job] = deque()
        self.current: Job | None = None
        self._running = False
        self._resumable = False
        self.closed = threading.Event()

    def serve(self) -> None:
        while True:
            with self._changed:
                self.current = None
                self._changed.wait_for(lambda: self._queue or self.closed.is_set())
                if self.closed.is_set():
                    return
                job = self.current = self._queue.popleft()
                self._work.clear_interrupt()
            job.run()

    def submit(self, job: Job) -> None:
        with self._changed:
            if self.closed.is_set():
                job.refuse(Cancelled())
            elif self._running and job.needs_stop and not self._is_stopping():
                job.refuse(NotStopped())
            else:
                self._queue.append(job)
                self._changed.notify()
                if self._running and self._resumable:
                    self._work.interrupt()

    def override(self, job: Job) -> None:
        """Submit it and cancel the work before it, in one go: that work may ask what waits."""
        with self._changed:
            self.pause()  # The first motion may still be waiting, inside `launch`.
            self.cancel_work()
            self.submit(job)

    def pause(self) -> None:
        """End the motion in hand, and any that is asked for but has not begun."""
        with self._changed:
            for job in self._jobs():
                job.paused = True
            if self._running:
                self._work.interrupt()

    def cancel(self, matches: Callable[[Job], bool]) -> None:
        with self._changed:
            self._refuse_waiting(matches, Cancelled())
            if self.current and matches(self.current):
                self.current.cancelled = True
                self._work.interrupt()

    def cancel_work(self) -> None:
        """Cancel the job in hand and the motions and queries behind it, but not the settings."""
        self.cancel(lambda job: job.needs_stop or job is self.current)

    def close(self) -> None:
        """Cancel everything, and make `serve` return."""
        with self._changed:
            self.closed.set()
            self.cancel(lambda job: True)
            self._changed.notify()

    def abandon(self) -> None:
        """Answer for a job that will not get to finish."""
        if job := self.current:
            job.refuse(Cancelled())

    @property
    def owes_answers(self) -> bool:
        with self._changed:
            return any(job.owes_answer for job in self._jobs())

    def is_waiting(self, command: str) -> bool:
        with self._changed:
            return any(job.request and job.request.command == command for job in self._queue)

    @property
    def cancelled(self) -> bool:
        return self.current is not None and self.current.cancelled

    def check_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled

    @contextmanager
    def running(self, *, resumable: bool = False) -> Iterator[None]:
        """While the cursor moves, jobs that need a stop are refused.

        The others wait, but they interrupt a `resumable` motion, which then calls `give_way`.
        """
        with self._changed:
            self._running, self._resumable = True, resumable
            if not self._is_stopping():
                self._refuse_waiting(lambda job: job.needs_stop, NotStopped())
            if self._is_stopping() or (resumable and self._queue):
                self._work.interrupt()
        try:
            yield
        finally:
            with self._changed:
                self._running = self._resumable = False
                self._work.clear_interrupt()

    def give_way(self) -> bool:
        """Run the jobs that interrupted a motion. False if the motion should not go on."""
        while True:
            with self._changed:
                if self._is_stopping():
                    return False
                self._work.clear_interrupt()
                self._resumable = not self._queue
                if not self._queue:
                    return True
                job = self._queue.popleft()
            job.run()

    def _is_stopping(self) -> bool:
        return self.current is not None and (self.current.paused or self.current.cancelled)

    def _jobs(self) -> list[Job]:
        return [*self._queue, *([self.current] if self.current else [])]

    def _refuse_waiting(self, matches: Callable[[Job], bool], why: BacksliceError) -> None:
        for job in [job for job in self._queue if matches(job)]:
            self._queue.remove(job)
            job.refuse(why)
