"""The wire format of native/blame/protocol.h."""

import struct
from enum import IntEnum

from backslice.format.layout import Headers

B = Headers("blame/protocol.h")


class Link(IntEnum):
    """How a result depends on something earlier."""

    COPY = B.LINK_COPY
    OFFSET = B.LINK_OFFSET
    COMPUTE = B.LINK_COMPUTE
    TABLE = B.LINK_TABLE
    EQUAL = B.LINK_EQUAL
    DECISION = B.LINK_DECISION
    LOAD = B.LINK_LOAD
    STORE = B.LINK_STORE
    CALL = B.LINK_CALL
    CONTROL = B.LINK_CONTROL
    SKIPPED_LOCAL = B.LINK_SKIPPED_LOCAL
    SKIPPED_FIELD = B.LINK_SKIPPED_FIELD


def bits_of(number: float) -> int:
    return int.from_bytes(struct.pack("<f", number), "little")
