"""Reads the file that says what a run should have written, however an editor has saved it."""

import codecs
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from backslice.decoding import decode
from backslice.errors import BacksliceError

MAX_EXPECTED_BYTES = 256 << 20
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _composed(data: bytes) -> bytes:
    text = unicodedata.normalize("NFC", data.decode(errors="surrogateescape"))
    return text.encode(errors="surrogateescape")


_UNSEEN: dict[str, Callable[[bytes], bytes]] = {
    "its no-break spaces": lambda data: data.replace("\N{NO-BREAK SPACE}".encode(), b" "),
    "how its accents are encoded": _composed,
    "the blanks that end its lines": lambda data: re.sub(rb"(?m)(?<![ \t])[ \t]+$", b"", data),
    "its empty last lines": lambda data: re.sub(rb"(?<!\n)\n+\Z", b"\n", data),
}
"""What an editor does not show, and how to take it out."""


def read_expected(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_EXPECTED_BYTES + 1)
    except OSError as error:
        raise BacksliceError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_EXPECTED_BYTES:
        raise BacksliceError(f"{path} is over {MAX_EXPECTED_BYTES >> 20} MiB. Give a shorter one.")
    return data


def written_forms(saved: bytes, written: bytes, *, crashed: bool) -> tuple[list[bytes], str]:
    """The expected output with the program's line ends and nothing unseen in it, likeliest first.

    If nothing else tells it from the recorded output, that may be the very bug. Then it stays as it
    is, and the text that comes with it says so.
    """
    if not saved or saved == written:
        return [saved], ""
    forms, differences = [saved], []
    if saved.startswith(_MARKS) and not written.startswith(_MARKS):
        forms = [decode(saved)[0].encode()]
        differences.append("a byte-order mark")
    if b"\r" in forms[0] and b"\r" not in written:
        plain = forms[0].replace(b"\r\n" if b"\n" in forms[0] else b"\r", b"\n")
        differences += ["its CRLF line ends"] * (plain != forms[0])
        forms = [plain] if b"\n" in written else [plain, *forms]
    as_typed = forms[0]
    for difference, tidy in _UNSEEN.items():
        if tidy(forms[0]) != forms[0] and tidy(written) == written:
            forms = [*map(tidy, forms)]
            differences.append(difference)
    # A run that crashed may not have finished its last line.
    is_sample = bool(written) and not crashed
    if not is_sample or forms[0].endswith(b"\n") != written.endswith(b"\n"):
        others = [each[:-1] if each.endswith(b"\n") else each + b"\n" for each in forms]
        differences.append("the final newline")
        forms = others if is_sample and others[0].endswith(b"\n") else [*forms, *others]
    if written in forms and not crashed:
        return [saved], (
            f"The expected output differs from the recorded one only in {' and '.join(differences)}"
            ", so it was compared byte by byte. If that is not the bug, the output is right."
        )
    if not set(differences).isdisjoint(_UNSEEN):  # The right output may really have those.
        forms.append(as_typed)
    return forms, ""


def common_length(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items both begin with. Halving keeps it quick for large outputs."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low
