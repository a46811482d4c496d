"""An alteration as the user knows it. It is stored as the label of what the machine is told."""

import secrets
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from backslice.format.recording import Recording
from backslice.model import Time
from backslice.replay.sandbox import Applied, Lift, Redirect, alterations_in


class Label(msgspec.Struct, frozen=True):
    kind: str
    """switch, suppress or set."""
    description: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    key: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))
    version: int = 1

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


@dataclass(frozen=True)
class MadeAlteration:
    label: Label
    parts: tuple[Applied, ...]
    lifted: bool

    @property
    def clock(self) -> Time:
        return self.parts[0].clock

    @property
    def fired(self) -> tuple[Time, ...] | None:
        """When it took effect. None if it changed data."""
        first = self.parts[0]
        return first.fired if isinstance(first.alteration, Redirect) else None


def made_in(recording: Recording) -> list[MadeAlteration]:
    """All that the user altered on the way to this run, in order."""
    parts: dict[str, list[Applied]] = {}
    lifted = set()
    for applied in alterations_in(recording):
        if isinstance(applied.alteration, Lift):
            lifted.add(applied.alteration.label)
        else:
            parts.setdefault(applied.alteration.label, []).append(applied)
    found = []
    for text, group in parts.items():
        with suppress(msgspec.DecodeError):  # Other features have labels of their own.
            found.append(
                MadeAlteration(msgspec.json.decode(text, type=Label), tuple(group), text in lifted)
            )
    return found
