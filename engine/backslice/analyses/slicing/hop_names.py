"""Gives each hop of a chain the words that the source has for it, and its value."""

import struct
from dataclasses import replace

from backslice.analyses.slicing.answers import Chain, Criterion, End, Hop, Storage
from backslice.analyses.slicing.naming import TEMPORARY, Name, Namer, show_bytes
from backslice.analyses.slicing.source_text import (
    argument_text,
    assigned_text,
    assigned_through_cast,
)
from backslice.analyses.slicing.strings import LONGEST_SHOWN, quoted, string_around
from backslice.analyses.slicing.walk import read_storage
from backslice.replay.timeline.timeline import Timeline
from backslice.session.cursor import seek

_RETURNED = "(returned)"
_RESULTS = ("$rax", "$rdx", "$xmm0", "$st0")


def with_names(timeline: Timeline, namer: Namer, criterion: Criterion, chain: Chain) -> Chain:
    """Moves the cursor. If that is interrupted, the remaining hops have no names."""
    use, *writes = chain.hops
    if use.storage is None:
        return chain
    seek(timeline, use.clock)
    size = min(use.storage.size, LONGEST_SHOWN)
    original = read_storage(timeline, use.thread, replace(use.storage, size=size))
    hops = [replace(use, value=use.value or show_bytes(original, use.storage))]
    # The use's own line fetching the value is no hop.
    if (
        use.storage.in_register
        and len(writes) > 1
        and writes[0].place == use.place
        and not writes[0].computes
    ):
        del writes[0]
    sources = [*(hop.storage for hop in writes), chain.origin]
    if not criterion.text or criterion.control:
        name = namer.operand(use, use.clock, sources[0], original)
        hops[0] = replace(
            hops[0],
            variable=name.variable or namer.role(use.clock, use.thread, use.storage),
            value=name.value or hops[0].value,
        )
    naming = _HopNamer(timeline, namer, criterion.is_text, original, hops[0].value)
    for hop, source in zip(writes, sources[1:], strict=True):
        hops.append(hop if timeline.driver.interrupted else naming.named(hop, hops[-1], source))
    chain, last = replace(chain, hops=tuple(hops)), hops[-1]
    if chain.end is End.NEVER_WRITTEN and chain.origin and last.written:
        name = namer.name(last.written, last.thread, last.place, chain.origin)
        chain = replace(chain, origin_name=name.variable)
    return chain


class _HopNamer:
    def __init__(
        self, timeline: Timeline, namer: Namer, is_text: bool, data: bytes, value: str | None
    ) -> None:
        self._timeline, self._namer, self._is_text = timeline, namer, is_text
        self._data, self._value = data, value
        """The latest value whose type was known. The same bytes are shown in the same way."""

    def named(self, hop: Hop, reader: Hop, source: Storage | None) -> Hop:
        """`reader` is the hop that read what this one wrote, and `source` what this one read."""
        namer, storage, written = self._namer, hop.storage, hop.written
        assert storage is not None and written is not None
        name = namer.name(written + 1, hop.thread, hop.place, storage, as_text=self._is_text)
        data = read_storage(self._timeline, hop.thread, storage)
        if not name.variable and not storage.in_register and written == hop.clock:
            # The write may have changed what its own left side means, as in `*p++ = x`.
            name = replace(namer.name(written, hop.thread, hop.place, storage), value=None)
        if (not name.variable or name.is_narrow) and not storage.in_register and not self._is_text:
            target = assigned_through_cast(namer.text_of(hop.place))
            name = Name(target, None) if target and namer.is_assignment(hop) else name
        if name.is_private:  # The object is only half updated, so its own value would be garbage.
            name = Name(f"(in {name.variable})", None)
        if not name.variable and hop.place:
            name = self._unnamed(hop, reader, source, data)
        if self._is_text:  # The copy is whole by the time that it is read.
            seek(self._timeline, reader.written or reader.clock)
            if name.text_at is not None:
                name = replace(name, value=quoted(self._timeline.read_memory(*name.text_at)))
            elif whole := string_around(self._timeline, storage, data, self._data):
                name = replace(name, value=quoted(whole))
        if name.value and not self._is_text:
            self._data, self._value = data, name.value
        is_same = self._data and data.startswith(self._data) and not reader.computes
        value = name.value or (self._value if is_same else None) or self._untyped(storage, data)
        if not name.variable and not storage.in_register:
            name = Name(namer.role(written, hop.thread, storage), None)
        return replace(hop, variable=name.variable, value=value)

    def _unnamed(self, hop: Hop, reader: Hop, source: Storage | None, data: bytes) -> Name:
        """A value on its way, in a register or on the stack."""
        namer, text = self._namer, self._namer.text_of(hop.place)
        if reader.function != hop.function or reader.place != hop.place:
            index = namer.parameter_index(reader)
            if index is not None and (
                argument := argument_text(namer.statement_at(hop.place), reader.function, index)
            ):
                return Name(argument, None)
        is_leaving = "return" in text or text.strip() == "}"
        if str(hop.storage) in _RESULTS and is_leaving and reader.place != hop.place:
            return Name(_RETURNED, None)
        if (
            not hop.computes
            and (name := namer.operand(hop, hop.written or hop.clock, source, data)).variable
        ):
            return name
        if hop.storage and not hop.storage.in_register:
            return Name("", None)
        # Within its line, or as an argument, the value is not yet what the line assigns.
        is_result = reader.place != hop.place and reader.function == hop.function
        target = assigned_text(text) if is_result else None
        if target and namer.may_hold(reader, target, data):
            return Name(target, None)
        return Name(namer.address_of(hop, data) or TEMPORARY, None)

    def _untyped(self, storage: Storage, data: bytes) -> str | None:
        if self._is_text:
            return quoted(data)
        if str(storage).startswith("$xmm") and len(data) in (4, 8):
            return f"{struct.unpack('<f' if len(data) == 4 else '<d', data)[0]:g}"
        return show_bytes(data, storage)
