"""The walker's wire format, as native/slicing/protocol.h defines it."""

from backslice.format.layout import Headers

W = Headers("slicing/protocol.h")


def word(value: int) -> bytes:
    return value.to_bytes(8, "little")


def records(name: str, data: bytes) -> list[tuple[int, ...]]:
    """An array of one of the header's structs, each with its words in the order declared."""
    layout = W[name]
    return [layout.words(data, offset) for offset in range(0, len(data), layout.size)]
