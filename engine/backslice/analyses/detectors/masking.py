"""Hides text that came from the program's environment, in results that are made for sharing.

Tokens and passwords live there, and findings end up in CI logs and tickets. Each stretch of a
variable's value is shown as `$NAME`.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing

from backslice.format.elf import loaded_segments, read_loaded
from backslice.replay.timeline.timeline import Timeline

_SHORTEST = 4
"""Of a match that is a whole string or a whole value. Anything shorter matches by chance."""
_SHORTEST_PART = 6
_SHORTEST_IN_PROSE = 8

_AT_EXECFN = 31
_PAGE = 4096
_VARIABLE = re.compile(rb"([^=\s]+)=(.*)", re.DOTALL)
_PATH = re.compile(rb"/[a-z][a-z0-9_.-]+(?:[/:]|$)")
"""Not a key in base 64 that happens to start with a slash."""

_CHARACTER = r"\\(?:[0-7]{1,3}|x[0-9a-f]{2}|.)|[^\\]"
_STRING = re.compile(r'(?<!\')"((?:\\.|[^"\\])*)("|$)')
_CHARACTER_LIST = re.compile(r"(?:(?:\[\d+\] = )?-?\d+ '(?:\\.\d*|.)'(?:, )?){4,}")
_BYTE_LIST = re.compile(r"\b[0-9a-f]{2}(?: [0-9a-f]{2}){3,}\b")
_NUMBER = re.compile(r"\b(?:0x[0-9a-f]{8,32}|\d{9,20})\b")
_ESCAPES = dict(zip("abtnvfre", b"\a\b\t\n\v\f\r\x1b", strict=True))


class EnvironmentMask:
    def __init__(self, variables: Mapping[str, bytes], constants: Sequence[bytes] = ()) -> None:
        """`constants` are the program's own texts, which need not come from the environment."""
        self._variables = variables
        self._constants = constants
        self._starts = {
            value[index : index + _SHORTEST]
            for value in variables.values()
            for index in range(len(value) - _SHORTEST + 1)
        }

    @classmethod
    def of(cls, timeline: Timeline) -> "EnvironmentMask":
        programs = (each.copy for each in timeline.recording.modules() if each.is_program)
        constants = [
            read_loaded(path, segment.address, segment.file_size)
            for path in programs
            for segment in loaded_segments(path)
        ]
        return cls(_environment(timeline), constants)

    def text(self, text: str) -> str:
        """For plain text, such as the program's output."""
        return self._masked(list(text), _encoded)

    def value(self, text: str) -> str:
        """For a value as gdb shows it. Text can also be a list of characters, or a number."""

        def string(found: re.Match[str]) -> str:
            return f'"{self._masked(re.findall(_CHARACTER, found[1]), _unescaped)}{found[2]}'

        def hide(pattern: re.Pattern[str], decode: Callable[[str], bytes], text: str) -> str:
            return pattern.sub(lambda found: self._first_name(decode(found[0])) or found[0], text)

        text = hide(_CHARACTER_LIST, _listed_characters, _STRING.sub(string, text))
        return hide(_NUMBER, _bytes_of_number, hide(_BYTE_LIST, bytes.fromhex, text))

    def sentence(self, text: str) -> str:
        """For Backslice's own words, which may quote a value or the program's text."""
        return self.whole_values(self.value(text))

    def whole_values(self, text: str) -> str:
        """Hides only what is unlikely to be in the text by chance."""
        for name, value in sorted(self._variables.items(), key=lambda each: -len(each[1])):
            is_telling = len(value) >= _SHORTEST_IN_PROSE and not _PATH.match(value)
            secret = os.fsdecode(value)
            if is_telling and secret in text and not any(value in c for c in self._constants):
                text = text.replace(secret, f"${name}")
        return text

    def _first_name(self, data: bytes) -> str | None:
        return next((name for _, _, name in self._stretches(data.strip(b"\0"))), None)

    def _masked(self, characters: list[str], encode: Callable[[str], bytes]) -> str:
        encoded = list(map(encode, characters))
        owners = [index for index, each in enumerate(encoded) for _ in each]
        for start, end, name in self._stretches(b"".join(encoded)):
            first, last = owners[start], owners[end - 1]
            characters[first : last + 1] = [name, *[""] * (last - first)]
        return "".join(characters)

    def _stretches(self, data: bytes) -> Iterator[tuple[int, int, str]]:
        start = 0
        while start < len(data):
            end, name = self._longest_match(data, start)
            if name:
                yield start, end, f"${name}"
            start = end

    def _longest_match(self, data: bytes, start: int) -> tuple[int, str | None]:
        best: tuple[int, str | None] = start + 1, None
        if data[start : start + _SHORTEST] not in self._starts:
            return best
        for name, value in self._variables.items():
            end = start + _SHORTEST - 1
            while end < len(data) and data[start : end + 1] in value:
                end += 1
            part = data[start:end]
            is_string = max(data[start - 1 : start], data[end : end + 1]) < b" "
            # Paths have much in common, and are no secrets.
            is_long = len(part) >= _SHORTEST_PART and not _PATH.match(value)
            is_enough = len(part) >= _SHORTEST and (is_long or is_string or part == value)
            is_better = end > best[0] or (end == best[0] and part == value)
            if is_enough and is_better and not any(part in each for each in self._constants):
                best = end, name
        return best


def without_strings(value: str) -> str:
    """What is left of a value without any of the program's text: a number, or nothing."""
    found = re.match(r"(?:\(.*?\) )?-?\w[\w.+-]*(?=$| )|\$\w+$", value)
    return found[0] if found and not _BYTE_LIST.match(value) else ""


def _encoded(text: str) -> bytes:
    """The program's text is read as UTF-8, whatever our locale is."""
    return text.encode(errors="surrogateescape")


def _unescaped(character: str) -> bytes:
    code = character[1:]
    if not code:
        return _encoded(character)
    if code[0] in "01234567" or len(code) > 1:
        return bytes([int(code[1:], 16) if code[0] == "x" else int(code, 8) & 0xFF])
    return bytes([_ESCAPES[code]]) if code in _ESCAPES else _encoded(code)


def _listed_characters(text: str) -> bytes:
    return bytes(int(code) & 0xFF for code in re.findall(r"(-?\d+) '", text))


def _bytes_of_number(text: str) -> bytes:
    return int(text, 16 if text.startswith("0x") else 10).to_bytes(16, "little")


def _environment(timeline: Timeline) -> dict[str, bytes]:
    """Its strings lie at the top of the first stack, between the arguments and the file's name."""
    recording = timeline.recording
    start = dict(struct.iter_unpack("<QQ", recording.auxv)).get(_AT_EXECFN, 0)
    strings = b""
    with closing(timeline.copy_at(recording.start)) as replay:
        while bytes(16) not in strings[: 2 * _PAGE]:  # the end of the auxiliary vector
            size = start % _PAGE or _PAGE
            start -= size
            if not (page := replay.read_memory(start, size)):
                break
            strings = page + strings
    entries = strings.rpartition(bytes(16))[2].split(b"\0")
    for argument in set(map(os.fsencode, recording.argv)) & set(entries):
        entries.remove(argument)
    matches = filter(None, map(_VARIABLE.fullmatch, entries))
    return {os.fsdecode(each[1]): each[2] for each in matches}
