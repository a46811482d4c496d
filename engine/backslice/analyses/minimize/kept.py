"""The best input so far, as a choice among the bytes of the original."""

from collections.abc import Iterable
from itertools import compress

from backslice.model import Range


class Kept:
    def __init__(self, data: bytes, spans: Iterable[Range]) -> None:
        self._data = data
        self.size = len(data)
        """The original's."""
        self._mask = bytearray(len(data))
        for start, end in spans:
            self._mask[start:end] = b"\1" * (end - start)

    def without(self, spans: Iterable[Range]) -> bytes:
        return bytes(compress(self._data, _cleared(self._mask.copy(), spans)))

    def within(self, span: Range, without: Iterable[Range]) -> bytes:
        holes = (
            Range(max(start - span.start, 0), min(end, span.end) - span.start)
            for start, end in without
        )
        mask = _cleared(self._mask[slice(*span)], holes)
        return bytes(compress(self._data[slice(*span)], mask))

    def remove(self, spans: Iterable[Range]) -> None:
        _cleared(self._mask, spans)

    def count(self, spans: Iterable[Range]) -> int:
        return sum(self._mask.count(1, start, end) for start, end in spans)

    def places(self, span: Range) -> list[int]:
        return list(compress(range(*span), self._mask[slice(*span)]))


def _cleared(mask: bytearray, spans: Iterable[Range]) -> bytearray:
    for start, end in spans:
        mask[start:end] = bytes(end - start)
    return mask
