"""Pairs the threads of two runs. Their numbers depend on the schedule, but not who started them."""

from collections import Counter

from backslice.format.layout import C
from backslice.format.recording import Recording
from backslice.model import ThreadId


def paired_threads(first: Recording, second: Recording) -> list[tuple[ThreadId, ThreadId]]:
    ours, theirs = _by_descent(first), _by_descent(second)
    return [(thread, theirs[descent]) for descent, thread in ours.items() if descent in theirs]


def _by_descent(recording: Recording) -> dict[tuple[int, ...], ThreadId]:
    """The main thread's first is (0, 0), and the second that this one starts is (0, 0, 1)."""
    descents: dict[ThreadId, tuple[int, ...]] = {}
    started: Counter[ThreadId] = Counter()
    caller = ThreadId(0)
    for event in recording.events():
        if event.kind == C.EVENT_SYSCALL:
            caller = event.thread
        elif event.kind == C.EVENT_THREAD_START:
            descents[event.thread] = (*descents.get(caller, ()), started[caller])
            started[caller] += 1
            if len(descents) == recording.thread_count:
                break
    return {descent: thread for thread, descent in descents.items()}
