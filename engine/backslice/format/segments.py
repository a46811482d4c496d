"""Where an ELF file lies in memory, given where its code was mapped."""

import struct
from dataclasses import dataclass
from pathlib import Path

from backslice.model import Range

# Importing pyelftools for these two tables would double the time that opening a recording takes.
_FILE_HEADER = struct.Struct("<32xQ16xH")  # e_phoff, e_phnum
_PROGRAM_HEADER = struct.Struct("<IIQQ16xQ8x")  # type, flags, offset, address, size in memory
_PT_LOAD = _PF_X = 1
_PAGE_MASK = ~0xFFF


@dataclass(frozen=True)
class LoadSegments:
    code: dict[int, int]
    """For each executable segment's first page: its offset in the file, and its address."""
    span: Range

    def place(self, address: int, offset: int) -> tuple[int, Range] | None:
        """The file's bias and extent; None if that is not how a loader would map it."""
        if offset not in self.code:
            return None
        bias = address - self.code[offset]
        return bias, Range(self.span.start + bias, self.span.end + bias)


def read_load_segments(path: Path) -> LoadSegments:
    """A program may map any file, so one that is malformed simply has no segments."""
    try:
        with path.open("rb") as file:
            table, count = _FILE_HEADER.unpack(file.read(_FILE_HEADER.size))
            file.seek(table)
            headers = list(_PROGRAM_HEADER.iter_unpack(file.read(count * _PROGRAM_HEADER.size)))
    except (struct.error, ValueError, OverflowError):
        headers = []
    loads = [header[1:] for header in headers if header[0] == _PT_LOAD]
    return LoadSegments(
        {
            offset & _PAGE_MASK: address & _PAGE_MASK
            for flags, offset, address, _ in loads
            if flags & _PF_X
        },
        Range(
            min((address & _PAGE_MASK for _, _, address, _ in loads), default=0),
            max((address + size for _, _, address, size in loads), default=0),
        ),
    )
