"""A script's items as a finding, which editors show."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

from backslice.findings import finding as records
from backslice.findings import store
from backslice.format.saved_sources import is_system_source
from backslice.model import ThreadId, Time
from backslice.script.errors import ScriptError
from backslice.script.snapshot import Snapshot
from backslice.script.trace import Item
from backslice.session.own_frames import own_frame
from backslice.symbols.descriptions import Place
from backslice.terminal import printable_line
from backslice.workspace import find_workspace

if TYPE_CHECKING:
    from backslice.script.execution import Execution

MAX_ITEMS = 20_000
_SEVERITIES = ("error", "warning", "information", "hint")


def publish_items(
    execution: "Execution",
    items: Iterable[Item[Any]],
    name: str,
    message: Callable[[Item[Any]], str] | None,
    severity: str,
) -> int:
    """One mark for each line, which stands for all of its items and shows the first."""
    if severity not in _SEVERITIES:
        raise ScriptError(f"`{severity}` is no severity: use one of {', '.join(_SEVERITIES)}.")
    taken = [items] if isinstance(items, Item) else list(islice(items, MAX_ITEMS + 1))
    lines: dict[Place | None, list[tuple[Item[Any], Snapshot]]] = {}
    for item in taken[:MAX_ITEMS]:
        if not isinstance(item, Item):
            raise TypeError(f"Only items can be published, not {item!r}.")
        snapshot = snapshot_of(execution, item)
        lines.setdefault(_own_place(snapshot), []).append((item, snapshot))

    reader = execution._reader
    sources, run = reader.symbols.sources, reader.debugger.run
    marks = []
    for place, ((item, snapshot), *others) in lines.items():
        text = str(message(item)) if message else _default_message(item)
        file = str(sources.find(place.file).path or place.file) if place else ""
        clock = Time(snapshot._destination())
        marks.append(
            records.Mark(
                records.Place(file, place.line if place else 0),
                printable_line(f"{name}: {text}"),
                severity,
                count=1 + len(others),
                clock=clock,
                thread=ThreadId(snapshot.thread),
                actions=(records.Action("Go to this moment", f"goto {clock}"),),
            )
        )
    if not marks:
        store.withdraw(find_workspace(), run, "script", name)
        return 0
    partial = len(taken) > MAX_ITEMS
    count = f"the first {MAX_ITEMS:,}" if partial else f"{len(taken):,}"
    title = printable_line(f"{name}: {count} item{'s' * (len(taken) != 1)}")
    finding = records.Finding(run, "script", name, title, tuple(marks), partial=partial)
    store.publish(find_workspace(), finding, recorded=lambda file: sources.find(file).saved)
    return len(marks)


def snapshot_of(execution: "Execution", item: Item[Any]) -> Snapshot:
    """The one that the item's value is, or starts with; otherwise a plain one of its time."""
    value = item.value[0] if isinstance(item.value, tuple) and item.value else item.value
    is_own = isinstance(value, Snapshot) and value.time == item.time
    return value if is_own else execution.get_at(item.time)


def _default_message(item: Item[Any]) -> str:
    return item.value if isinstance(item.value, str) else repr(item.value)


def _own_place(snapshot: Snapshot) -> Place | None:
    """Within a library, the line that called it."""
    reader, place = snapshot._reader, snapshot._scope().place
    if (
        place
        and not is_system_source(place.file)
        and reader.function_at(snapshot.pc, snapshot.time)
    ):
        return place
    with reader.working():
        reader.go(snapshot._shown_clock())
        frame = own_frame(reader.symbols, ThreadId(snapshot.thread))
    return frame.place if frame else None
