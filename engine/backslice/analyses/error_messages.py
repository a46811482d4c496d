"""Compares what two failing runs wrote to stderr, apart from what they quote of their inputs."""

import re
from collections.abc import Sequence
from functools import cached_property

from backslice.format.elf import open_elf, section_data
from backslice.model import Module

_WORD = re.compile(rb"(?<!\w)[A-Za-z_]+(?!\w)")
_SHORTEST_OWN_WORD = 3
_MOST_BYTES = 1 << 16


class ErrorMessages:
    def __init__(self, stderr: bytes, modules: Sequence[Module]) -> None:
        self._stderr = stderr
        self._modules = modules

    def end_alike(self, other: bytes, inputs: Sequence[bytes]) -> bool:
        return self._lines(self._stderr, inputs)[-1:] == self._lines(other, inputs)[-1:]

    def has_nothing_new(self, other: bytes, inputs: Sequence[bytes]) -> bool:
        """Many errors end with the same line, but another error says something else before it."""
        return set(self._lines(other, inputs)) <= set(self._lines(self._stderr, inputs))

    def _lines(self, stderr: bytes, inputs: Sequence[bytes]) -> list[tuple[bytes, ...]]:
        """The words of each line, less numbers, and less those that only the input has."""
        lines = stderr[-_MOST_BYTES:].splitlines()[len(stderr) > _MOST_BYTES :]
        words = [_WORD.findall(line) for line in lines]
        quoted = {
            word
            for word in {word for line in words for word in line}
            if any(word in data for data in inputs) and word not in self._vocabulary
        }
        return list(filter(None, (tuple(w for w in line if w not in quoted) for line in words)))

    @cached_property
    def _vocabulary(self) -> set[bytes]:
        """The words of the program's own strings."""
        words: set[bytes] = set()
        for module in self._modules:
            with open_elf(module.copy) as elf:
                words.update(_WORD.findall(section_data(elf, ".rodata")))
        return {word for word in words if len(word) >= _SHORTEST_OWN_WORD}
