"""Makes untrusted text (the program's arguments, paths, output) safe to print on a terminal."""

import re

# Controls could start an escape sequence, bidirectional overrides reorder what is shown, and lone
# surrogates (bytes that were not UTF-8) cannot be encoded at all.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_TEXT = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[\t\n{_UNSAFE}]")


def printable(text: str | bytes) -> str:
    """The text with everything that a terminal would obey spelled out, except tabs and newlines."""
    return _UNSAFE_IN_TEXT.sub(_spell, _decode(text).replace("\r\n", "\n"))


def printable_line(text: str | bytes) -> str:
    """Like `printable`, for text that must stay on one line, such as a name in a table."""
    return _UNSAFE_IN_LINE.sub(_spell, _decode(text))


def _decode(text: str | bytes) -> str:
    return text.decode(errors="surrogateescape") if isinstance(text, bytes) else text


def _spell(match: re.Match[str]) -> str:
    character = match.group()
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()
