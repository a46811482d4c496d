"""Ready-made analyses. Each is an ordinary script, so copy one as a start for your own.

They follow Khoo, Foster and Hicks, "Expositor: Scriptable Time-Travel Debugging with First-Class
Traces".
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

from backslice.script.execution import READ, WRITE, Execution
from backslice.script.hamt import edithamt
from backslice.script.lazy import Lazy
from backslice.script.snapshot import Snapshot
from backslice.script.trace import Trace
from backslice.script.value import Value

__all__ = ["Race", "one_lock", "set_tracing", "stack_corruption"]


def stack_corruption(execution: Execution) -> Trace[Value]:
    """Each return address that changed on the stack, at the first call or return afterwards.

    To find the write, take `execution.watchpoints(item.value).get_before(item.time)`.
    """
    edges = execution.all_calls().merge(None, execution.all_returns())
    latest = edges.scan(lambda known, edge: edithamt.addkeyvalue(known, edge.thread, edge))

    def is_throwing(at: Snapshot) -> bool:
        """C++ gets to an exception's handler by putting it in place of a return address."""
        return any((frame.function or "").startswith("_Unwind_") for frame in at.stack()[:4])

    def overwritten(edge: Snapshot, known: Lazy[edithamt | None]) -> Any:
        previous = edithamt.concat(None, known).find(edge.thread)
        if previous is None:
            return None
        shadow = {int(slot.addrof()): int(slot) for slot in previous.read_retaddrs()}
        slots = edge.before.read_retaddrs()
        changed = next((s for s in slots if shadow.get(int(s.addrof()), s) != int(s)), None)
        return None if changed is None or is_throwing(edge.before) else changed

    return edges.trailing_merge(overwritten, latest).filter(lambda slot: slot is not None)


def set_tracing(adds: Trace[Any], removes: Trace[Any]) -> Trace[edithamt]:
    """A shadow set, after each change, from a trace of the keys put in and one of those taken out.

    `find(key)` gives the key if it is in the set, and `find_multi(key)` once for each insertion.
    """
    additions = adds.map(lambda key: edithamt.add(None, key))
    removals = removes.map(lambda key: edithamt.remove(None, key))
    return additions.merge(edithamt.concat, removals).scan(edithamt.concat)


class Race(NamedTuple):
    access: Snapshot
    earlier: Snapshot
    """Another thread's access. One of the two writes, and one is made without the lock."""


def one_lock(
    execution: Execution,
    variable: str | Value,
    lock: str | Value,
    acquire: str = "pthread_mutex_lock",
    release: str = "pthread_mutex_unlock",
) -> Trace[Race]:
    """Each access to the variable that breaks the rule that `lock` guards it.

    The two functions take the lock's address as their first argument.
    """
    address = (
        execution.get_at(execution.get_time()).read_var(lock) if isinstance(lock, str) else lock
    )
    address = address if address.type.endswith("*") else address.addrof()

    def threads_at(calls: Trace[Snapshot]) -> Trace[Hashable]:
        return calls.filter(lambda s: s.read_arg(0) == address).map(lambda s: s.thread)

    acquired = threads_at(execution.breakpoints(acquire, index=-1))
    released = threads_at(execution.breakpoints(release))
    holders = set_tracing(acquired, released)

    def is_guarded(access: Snapshot) -> bool:
        held = holders.get_before(access.time)
        return held is not None and held.value.contains(access.thread)

    writes = execution.watchpoints(variable, WRITE)
    accesses = execution.watchpoints(variable, READ | WRITE)

    def note(history: Lazy[edithamt], access: Snapshot) -> edithamt:
        """The latest write, and the reads since."""
        kept = None if writes.get_at(access.time) else history
        return edithamt.addkeyvalue(kept, "accesses", access)

    def race(access: Snapshot, history: Lazy[edithamt | None]) -> Any:
        if writes.get_at(access.time):
            rivals = edithamt.concat(None, history).find_multi("accesses")
        else:
            write = writes.get_before(access.time)
            rivals = iter([write.value] if write else [])
        for earlier in rivals:
            if earlier.thread != access.thread and not (is_guarded(access) and is_guarded(earlier)):
                return Race(access, earlier)
        return None

    return accesses.trailing_merge(race, accesses.scan(note)).filter(
        lambda found: found is not None
    )
