"""Messages on a byte stream: headers, a blank line, and `Content-Length` bytes of JSON."""

import json
import re
from typing import IO, Any

from backslice.errors import BacksliceError

Json = dict[str, Any]

MAX_HEADER_LINE = 1024
MAX_HEADER_LINES = 16
MAX_BODY = 16 << 20
MAX_NESTING = 64

# Not anchored: the unread end of a message whose length was too small may come first.
_CONTENT_LENGTH = re.compile(rb"content-length\s*:(.*)", re.IGNORECASE)
_OTHER_HEADER = re.compile(rb"\w\s*:")


class MalformedMessage(BacksliceError):
    """One message is unusable. The stream can be read further."""


class BrokenStream(BacksliceError):
    """There is no telling where the next message starts."""


def encode(message: Json) -> bytes:
    # A lone surrogate stands for a byte of a file name that is not UTF-8. It goes out as a JSON
    # escape, which is what `backslashreplace` spells.
    text = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
    body = text.encode(errors="backslashreplace")
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def read_message(stream: IO[bytes]) -> Json | None:
    """The next message, or None at the end of the stream."""
    length = _read_headers(stream)
    if length is None:
        return None
    body = stream.read(length)
    if len(body) < length:
        raise BrokenStream(f"The input ended after {len(body)} of a message's {length} bytes.")
    return _parse(body)


def _read_headers(stream: IO[bytes]) -> int | None:
    length = None
    seen_header = False
    for _ in range(MAX_HEADER_LINES):
        line = stream.readline(MAX_HEADER_LINE)
        if not line:
            return None
        if len(line) == MAX_HEADER_LINE and not line.endswith(b"\n"):
            raise BrokenStream(f"A header line is longer than {MAX_HEADER_LINE} bytes.")
        line = line.strip()
        if not line:
            if length is not None:
                return length
            if seen_header:
                raise BrokenStream("A message has no `Content-Length` header.")
        elif match := _CONTENT_LENGTH.search(line):
            length = _parse_length(match[1].strip())
        elif _OTHER_HEADER.search(line):
            seen_header = True
        else:
            raise BrokenStream(
                f"Expected a `Content-Length` header, but read {line[:40]!r}. "
                "This program speaks the Debug Adapter Protocol: start it from an editor."
            )
    raise BrokenStream(f"A message has more than {MAX_HEADER_LINES} header lines.")


def _parse_length(text: bytes) -> int:
    if not text.isdigit():
        raise BrokenStream(f"`Content-Length` must be a number of bytes, not {text[:40]!r}.")
    if int(text) > MAX_BODY:
        raise BrokenStream(f"A message is over the limit of {MAX_BODY >> 20} MiB.")
    return int(text)


def _parse(body: bytes) -> Json:
    too_deep = MalformedMessage(f"A message is nested more than {MAX_NESTING} levels deep.")
    try:
        message = json.loads(body.decode())
    except UnicodeDecodeError as error:
        raise MalformedMessage(
            f"A message is not UTF-8 at byte {error.start}. `Content-Length` must count bytes."
        ) from None
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise MalformedMessage(
            f"A message is not JSON ({error}). `Content-Length` must count bytes."
        ) from None
    if not isinstance(message, dict):
        raise MalformedMessage("A message must be a JSON object.")
    if _is_too_deep(message):
        raise too_deep
    return message


def _is_too_deep(message: Json) -> bool:
    level: list[Any] = [message]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
