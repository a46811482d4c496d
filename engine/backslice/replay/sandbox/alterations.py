"""What can be changed in a run. The log stores these as JSON: add fields, but rename none."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from backslice.errors import BacksliceError, RecordingError
from backslice.format.layout import C
from backslice.model import ThreadId, Time

_STORED_DATA = 4096
"""The description keeps this much of an alteration's data. The events after it have all."""


class _Stored(msgspec.Struct, frozen=True, tag=True):
    pass


class Jump(_Stored, frozen=True):
    """About to run the instruction `at`: go on at `to` instead."""

    at: int
    to: int


class Divert(_Stored, frozen=True):
    """The instruction `source` has just been followed by `target`: go on at `to` instead."""

    source: int
    target: int
    to: int


class Invert(_Stored, frozen=True):
    """The conditional jump, move or set `at` does the opposite."""

    at: int


Rule = Jump | Divert | Invert


class Redirect(_Stored, frozen=True):
    """An instance is one match of any rule. `skip` pass, then `count` (None: all) are altered."""

    rules: tuple[Rule, ...]
    count: int | None = 1
    skip: int = 0
    thread: ThreadId | None = None
    label: str = ""


class Lift(_Stored, frozen=True):
    """Ends the redirects that have this label."""

    label: str


class SetRegisters(_Stored, frozen=True):
    values: Mapping[str, int]
    thread: ThreadId | None = None
    label: str = ""


class SetMemory(_Stored, frozen=True):
    address: int
    data: bytes
    label: str = ""


class Substitute(_Stored, frozen=True):
    """The input file (None: stdin) has these bytes instead."""

    path: str | None
    data: bytes
    label: str = ""


Alteration = Redirect | Lift | SetRegisters | SetMemory | Substitute


@dataclass(frozen=True)
class Applied:
    clock: Time
    alteration: Alteration
    fired: tuple[Time, ...]
    """For a redirect: the clocks of the instances that it altered."""


def encode(alteration: Alteration) -> bytes:
    if isinstance(alteration, SetMemory | Substitute):
        alteration = replace(alteration, data=alteration.data[:_STORED_DATA])
    elif isinstance(alteration, SetRegisters):
        alteration = replace(alteration, values=dict(alteration.values))
    text = msgspec.json.encode(alteration)
    if len(text) > C.MAX_EVENT_BYTES:
        raise BacksliceError(
            f"The alteration takes more than {C.MAX_EVENT_BYTES} bytes to describe: "
            "split it into several, or shorten its label."
        )
    return text


def decode(text: bytes) -> Alteration:
    try:
        alteration: Alteration = msgspec.json.decode(text, type=Alteration)
    except msgspec.DecodeError as error:
        raise RecordingError(
            f"The recording has an alteration that cannot be read ({error}): upgrade Backslice."
        ) from error
    return alteration
