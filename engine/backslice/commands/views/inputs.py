"""Relevant inputs as coloured text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from backslice.analyses.inputs.input_reads import Input
from backslice.analyses.inputs.labels import Role, roles_in
from backslice.analyses.inputs.relevance import Relevance, Relevant, Stretch
from backslice.analyses.slicing.wording import counted
from backslice.commands import Row
from backslice.commands.views import input_wording as wording
from backslice.commands.views.text import BOLD, FAINT, FILE, text
from backslice.terminal import printable_line

_COLOURS = {Role.DERIVED: "red", Role.CONTROL: "yellow", Role.ADDRESS: "cyan"}
_WIDTH = 64
_MOST_ROWS, _MOST_MAPPINGS = 24, 12
_ESCAPES = {0: "\\0", 9: "\\t", 10: "\\n", 13: "\\r"}


def relevance_rows(found: Relevance) -> list[Row]:
    rows: list[Row] = [(f"{wording.title(found)}.", BOLD)]
    by_input: dict[Input, list[Stretch]] = defaultdict(list)
    for stretch in sorted(found.stretches, key=lambda each: (each.rank, -each.start)):
        by_input[stretch.input].append(stretch)
    for each, stretches in by_input.items():
        size = sum(stretch.end - stretch.start for stretch in stretches)
        summary = f": {size:,} of {counted(each.size, 'byte')}"
        rows += ["", text((printable_line(each.name), FILE), summary)]
        rows += _input_rows(each, stretches)
    if mapped := _mapped(found):
        rows += ["", ("Constant mappings", BOLD), *map(_mapping_row, mapped[:_MOST_MAPPINGS])]
        rows += _more(len(mapped) - _MOST_MAPPINGS)
    if found.stretches:
        keys = (text(_marker(r, False), f" {wording.ROLES[r]}, ") for r in Role)
        rows += ["", text(*keys, "in capitals if the exact byte matters.")]
    return [*rows, *found.notes]


def _mapped(found: Relevance) -> list[Relevant]:
    """Each in its first role."""
    first: dict[tuple[Input, int], Relevant] = {}
    for each in found.by_role():
        if each.mapping:
            first.setdefault((each.input, each.start), each)
    return list(first.values())


def _input_rows(found: Input, ranked: Sequence[Stretch]) -> Iterator[Row]:
    """The rows that tell most, each above a line that gives its bytes' first roles."""
    blocks: dict[int, None] = {}
    for stretch in ranked:
        first, last = stretch.start // _WIDTH, (stretch.end - 1) // _WIDTH
        blocks.update(dict.fromkeys(range(max(first, last - _MOST_ROWS), last + 1)))
        if len(blocks) > _MOST_ROWS:
            break
    for block in sorted(list(blocks)[:_MOST_ROWS]):
        yield from _block_rows(found, block * _WIDTH, ranked)
    if len(blocks) > _MOST_ROWS:
        yield ("  ... and more, which `--json` and the editor have.", FAINT)


def _block_rows(found: Input, start: int, stretches: Sequence[Stretch]) -> Iterator[Text]:
    end = start + _WIDTH
    roles = {
        offset: roles_in(each.labels)[0]
        for each in stretches
        if each.start < end and start < each.end
        for offset in range(max(each.start, start), min(each.end, end))
    }
    row, marks = Text(f"{start:>8}  "), Text(" " * 10)
    for offset, byte in enumerate(found.read(start, end), start):
        shown = _shown(bytes([byte]))
        letter, style = _marker(*roles[offset]) if offset in roles else (" ", FAINT)
        row.append(shown, style)
        marks.append(letter * len(shown), style)
    marks.rstrip()
    yield from (row, marks)


def _marker(role: Role, exact: bool) -> tuple[str, str]:
    letter, colour = role.value[0], _COLOURS[role]
    return (letter.upper(), f"bold {colour}") if exact else (letter, colour)


def _shown(data: bytes) -> str:
    return "".join(
        chr(byte) if 32 <= byte < 127 else _ESCAPES.get(byte, f"\\x{byte:02x}") for byte in data
    )


def _mapping_row(each: Relevant) -> Text:
    shown = _shown(each.input.read(each.start, min(each.end, each.start + _WIDTH)))
    letter, style = _marker(each.role, each.exact)
    return text(
        (f'  {letter} "{shown}"', style),
        printable_line(f" at byte {each.start:,} -> {wording.mapping(each.mapping)}"),
    )


def _more(count: int) -> list[Row]:
    return [(f"  ... and {count:,} more.", FAINT)] if count > 0 else []
