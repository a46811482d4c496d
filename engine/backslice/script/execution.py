"""A recorded run as scripts see it: the source of snapshots and traces."""

import operator
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from backslice.analyses.slicing.answers import Kind
from backslice.errors import Cancelled
from backslice.model import Closing, Range
from backslice.replay.timeline.probes import Access, CodeProbe, Reason
from backslice.replay.timeline.syscall_names import syscall_numbers
from backslice.rules import load_rules
from backslice.script import causes
from backslice.script import scans as sources
from backslice.script.batch import Batch
from backslice.script.errors import ScriptError, UnknownFunction
from backslice.script.focus import on_function, on_line
from backslice.script.lazy import Lazy
from backslice.script.machine_code import loops_back_to
from backslice.script.nodes import Listed, Node
from backslice.script.publishing import publish_items, snapshot_of
from backslice.script.reader import Reader, closest, unknown_name, unknown_variable
from backslice.script.snapshot import Entry, Snapshot
from backslice.script.trace import Item, Trace
from backslice.script.value import Value
from backslice.session import Debugger, Location, parse_location
from backslice.session.locations import is_location
from backslice.symbols.descriptions import Site
from backslice.symbols.errors import EvaluationError, LocationError

READ = Access.READ
WRITE = Access.WRITE

Moment = Snapshot | Item[Any] | int | str | None
"""A string is `FILE:LINE[#N]`, and None the end of the run."""


def open(path: str | os.PathLike[str], *, process: int | None = None) -> "Execution":
    """Opens a recording. Close the execution, or use it in a `with`, to end its replays."""
    return Execution(Debugger.open(Path(path), process=process), owned=True)


class Execution(Closing):
    """Makes the traces and snapshots of one run, for one thread at a time.

    Making a trace replays nothing.
    """

    def __init__(self, debugger: Debugger, *, owned: bool = False) -> None:
        """Not for scripts: use `backslice.open`."""
        self._reader = Reader(debugger)
        self._owned = owned
        self._traces: dict[tuple[object, ...], Trace[Any]] = {}

    def close(self) -> None:
        if not self._reader.closed:
            self._reader.close()
            if self._owned:
                self._reader.debugger.close()

    def __repr__(self) -> str:
        recording = self._reader.recording
        return f"<Execution of {recording.argv[0]!r}, times {recording.start} to {recording.end}>"

    @property
    def replayed(self) -> int:
        """How many instructions have been replayed so far: what the queries have cost."""
        return self._reader.timeline.replayed + self._reader.stacks.replayed

    def get_time(self) -> int:
        """The latest time of the run."""
        return self._reader.recording.end

    def cont(self) -> int:
        """Runs a live program on until it ends or is interrupted, and returns `get_time()`."""
        reader = self._reader
        with reader.working():
            if reader.timeline.live:
                reader.go(reader.recording.end)
                if reader.timeline.forward().reason is Reason.INTERRUPTED:
                    raise Cancelled
        return self.get_time()

    def get_at(self, t: float, thread: int | None = None) -> Snapshot:
        """The state before instruction `t` runs, by default in the thread that runs it."""
        reader, recording = self._reader, self._reader.recording
        time = recording.end if t in (float("inf"), "inf") else operator.index(t)  # type: ignore[arg-type]
        if not recording.start <= time <= recording.end:
            raise ScriptError(
                f"There is no time {time}: the run spans {recording.start} to {recording.end}."
            )
        with reader.working():
            reader.go(time)
            if thread is None:
                fatal = recording.fatal_signal if time == recording.end else None
                thread = fatal.thread if fatal else reader.timeline.current_thread
            elif all(each.id != thread for each in reader.timeline.threads()):
                raise ScriptError(f"There is no thread {thread} at time {time}.")
        return Snapshot(Batch(reader), time, thread, None)

    def breakpoints(self, fn: str, index: int = 0) -> Trace[Snapshot]:
        """Each entry of a function; with `index=-1`, each end. `FILE:LINE`: each execution."""
        if not isinstance(fn, str):
            raise TypeError(f"A function or a line is named by a string, not by {fn!r}.")
        if index not in (0, -1) or (index and is_location(fn)):
            raise ScriptError("`index` is 0 for the entry of a function, or -1 for its end.")
        make = self._line if is_location(fn) else self._ends if index else self._entries
        return self._trace("breakpoints", (fn, index) if index else (fn,), lambda: make(fn))

    def syscalls(self, fn: str | None = None) -> Trace[Snapshot]:
        """Each system call of that name, or every one, just before it is made."""
        numbers = syscall_numbers()
        if fn is not None and fn not in numbers:
            raise UnknownFunction(f"There is no system call `{fn}`.", fn, closest(fn, numbers))
        reader, number = self._reader, None if fn is None else numbers[fn]
        node = Listed(reader.extent, lambda: sources.system_calls(reader, number))
        return self._trace("syscalls", () if fn is None else (fn,), lambda: node)

    def watchpoints(
        self, x: str | Value | int, rw: Access = WRITE, size: int | None = None
    ) -> Trace[Snapshot]:
        """Each access to a global by name, to where a value lies, or to `size` bytes at an address.

        `rw` is `READ`, `WRITE` or `READ | WRITE`.
        """
        if not isinstance(rw, Access) or not rw:
            raise TypeError(f"`rw` is READ, WRITE or READ | WRITE, not {rw!r}.")
        if isinstance(x, int):
            if size is None:
                raise ScriptError("Say how many bytes to watch at that address, with `size=`.")
            start, end = x, x + size
        else:
            start, end = self._global(x) if isinstance(x, str) else x._span()
        span = Range(start, end if size is None else start + size)
        if not 0 <= span.start < span.end < 1 << 64:
            raise ScriptError(f"There is nothing to watch from {start:#x} to {span.end:#x}.")
        shown = (x if isinstance(x, str) else hex(start), rw.name, span.end - span.start)
        return self._trace("watchpoints", shown, lambda: sources.accesses(self._reader, span, rw))

    def all_calls(self) -> Trace[Snapshot]:
        """Each call instruction, in libraries too. The snapshot shows the function called."""
        return self._trace("all_calls", (), lambda: sources.calls(self._reader))

    def all_returns(self) -> Trace[Snapshot]:
        """Each return instruction, in libraries too."""
        return self._trace("all_returns", (), lambda: sources.returns(self._reader))

    def slice(self, x: str | None = None, at: Moment = None, kind: str = "full") -> Trace[Snapshot]:
        """The start of each line execution in the slice of an expression, a line or the crash."""
        if kind not in tuple(Kind):
            raise ScriptError(f"`{kind}` is no kind of slice: use one of {', '.join(Kind)}.")
        node = causes.SliceNode(self._reader, x, self._moment(at), Kind(kind), self.get_at)
        return Trace(node, f"slice({x!r})")

    def chain(self, x: str, at: Moment = None) -> Trace[causes.Hop]:
        """The way that a value came, as `why` shows it. The origin is the first item."""
        moment = self._moment(at)
        node = Listed(self._reader.extent, lambda: causes.chain_entries(x, moment.force()))
        return Trace(node, f"chain({x!r})")

    def detections(
        self, *rules: str, files: Iterable[str | os.PathLike[str]] = ()
    ) -> Trace[causes.Detection]:
        """Each hit of these rules, or of the usual ones. `files` hold rules of your own."""
        reader, chosen = self._reader, load_rules([Path(file) for file in files]).select(rules)
        node = Listed(reader.extent, lambda: causes.detection_entries(reader, chosen))
        return Trace(node, f"detections({', '.join(map(repr, rules))})")

    def publish(
        self,
        items: Iterable[Item[Any]],
        name: str = "script",
        *,
        message: Callable[[Item[Any]], str] | None = None,
        severity: str = "information",
    ) -> int:
        """Shows items in the editor, in place of those of that name. Returns how many lines."""
        return publish_items(self, items, name, message, severity)

    def _trace(
        self, method: str, arguments: tuple[object, ...], make: Callable[[], Node]
    ) -> Trace[Any]:
        """Asking for the same trace again gives what is known of it."""
        key = (method, *arguments, len(self._reader.recording.modules()))
        if key not in self._traces:
            with self._reader.working():
                self._traces[key] = Trace(make(), f"{method}({', '.join(map(repr, arguments))})")
        return self._traces[key]

    def _moment(self, at: Moment) -> Lazy[Snapshot]:
        if isinstance(at, Snapshot):
            return Lazy(lambda: at)
        if isinstance(at, Item):
            return Lazy(snapshot_of, self, at)
        if isinstance(at, str):
            return Lazy(self._at_location, parse_location(at))
        return Lazy(self.get_at, self.get_time() if at is None else at)

    def _at_location(self, location: Location) -> Snapshot:
        with self._reader.working():
            found = self._reader.debugger.executions.find(location)
        pc = self.get_at(found.clock, found.thread).pc
        return Entry(Batch(self._reader, on_line(found.place)), found.clock, found.thread, pc)

    def _sites(self, name: str) -> list[Site]:
        try:
            return self._reader.code.resolve_function(name)
        except LocationError as error:
            message, _, rest = str(error).partition(" Did you mean ")
            raise UnknownFunction(message, name, rest.strip("`?") or None) from None

    def _entries(self, name: str) -> Node:
        reader, sites = self._reader, self._sites(name)
        homes = [(site, reader.code.function_at(site.address, site.module)) for site in sites]
        looping = [
            site
            for site, home in homes
            if home
            and home.entry == site.entry != site.address
            and loops_back_to(home, site.address)
        ]
        if looping:
            return sources.FirstPasses(reader, sites, looping)
        addresses = {site.address if home else site.entry for site, home in homes}
        probes = [CodeProbe(address) for address in sorted(addresses)]
        return sources.Scanned(reader, probes, sources.at_hit(Entry), on_function(name), sites)

    def _ends(self, name: str) -> Node:
        code = self._reader.code
        homes = [(site, code.function_at(site.address, site.module)) for site in self._sites(name)]
        if any(home and home.entry != site.entry for site, home in homes):
            raise ScriptError(
                f"`{name}` was inlined, so not all of its calls have an end to see. Build with -O0."
            )
        ranges = [span for _, home in homes if home for span in home.ranges]
        return sources.FunctionEnds(self._reader, [site for site, _ in homes], ranges)

    def _line(self, text: str) -> Node:
        location = parse_location(text)
        if location.instance is not None:
            raise ScriptError(
                f"A trace has every execution of the line: leave the `#` out of `{text}`."
            )
        place, ranges = self._reader.debugger.executions.code_of(location)
        return sources.LineExecutions(self._reader, ranges, on_line(place))

    def _global(self, expression: str) -> Range:
        remedy = f'pass `snapshot.read_var("{expression}")` from a snapshot in which it exists.'
        with self._reader.working():
            try:
                span = self._reader.code.static_span(expression)
            except EvaluationError as error:
                name, is_field = unknown_name(error) or (None, False)
                if name is None:
                    raise
                if is_field:
                    owner = re.sub(rf"\.{name}\b.*", "", expression)
                    raise unknown_variable(f"`{owner}` has no field `{name}`.", name, ()) from None
                known = self._reader.code.complete_name(name[:2])
                message = f"There is no global `{name}`. For a local, {remedy}"
                raise unknown_variable(message, name, known) from None
        if span is None:
            raise ScriptError(f"Where `{expression}` lies depends on the moment: {remedy}")
        return span
