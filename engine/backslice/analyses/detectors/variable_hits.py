"""Decides whether an access really was meant for the variable that the pass took it to be for.

Machine code does not say which variable an address is for. The end of one array is the start of
the next, `b[i - 4]` may be counted from within `a`, and a temporary may reuse a variable's place.
So an overflow is reported only if the source agrees.
"""

import re
from collections.abc import Iterable
from functools import cache

from backslice.analyses.detectors.atomics import without_comments
from backslice.analyses.detectors.hit_records import Hit, Pointee
from backslice.analyses.detectors.pass_protocol import D
from backslice.findings.text import read_source
from backslice.format.saved_sources import is_system_source
from backslice.program.variables import Variable
from backslice.symbols.code import Code
from backslice.symbols.descriptions import Place

_LONGEST_STATEMENT = 6
_NEVER_SHARED = 32
"""Unoptimised code gives a variable that is smaller than this a place of its own."""
_WIDEST_STEP = 32
"""An optimised loop may count its addresses from up to one step before its array."""


class VariableEvidence:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._lines = cache(self._read_lines)

    def is_certain(self, hit: Hit) -> bool:
        pointee = hit.pointee
        if pointee is None or hit.fault or not hit.clause.is_about_variable:
            return True
        if pointee.ending == D.ENDING_DESTRUCTOR and pointee.call:
            # After an explicit destructor, a new object may be made in the same place.
            return "~" not in self._statements(pointee.call.stack[1:2])
        return bool(pointee.ending) or not pointee.declared or self._is_overflow(hit, pointee)

    def _is_overflow(self, hit: Hit, pointee: Pointee) -> bool:
        assert pointee.declared
        variable, offset = pointee.declared.variable, hit.pointer - pointee.start
        taking = self._statements([pointee.taken_at] if pointee.taken_at else [])
        access = self._statements(hit.stack[: 1 + hit.in_callee])
        context = f"{taking}\n{self._statements(hit.stack)}"
        is_global, is_plain = not pointee.declared.function, pointee.is_unoptimized
        neighbour = pointee.declared.neighbour_at(offset)
        if (
            neighbour
            and not neighbour.is_array
            and neighbour.size <= 8
            and not _indexes(context, neighbour)
        ):
            neighbour = None  # nothing walks over a single number
        if offset < 0:
            is_exact = is_plain and not is_global and not pointee.is_indexed
            is_named = _names(taking, variable) if is_exact else _indexes(access, variable)
            return is_named and not _names(taking if is_exact else context, neighbour)
        if offset >= variable.size and neighbour:
            may_be_biased = not is_plain or (
                "-" in access.replace("->", "") and (is_global or pointee.is_indexed)
            )
            if may_be_biased and _names(context, neighbour):
                return False
            if (
                not is_plain
                and neighbour.is_array
                and variable.size <= _WIDEST_STEP
                and not _indexes(access, variable)
            ):
                return False
        if _names(context, variable):
            return True
        if is_global:  # a loop or a call has run up to its end, and on
            return offset < variable.size or (
                offset == variable.size and (is_plain or not pointee.taken_at)
            )
        return is_plain and not pointee.is_indexed and variable.size < _NEVER_SHARED

    def _statements(self, addresses: Iterable[int]) -> str:
        """The programmer's source at these instructions, and at the calls inlined around them."""
        places = (
            place
            for address in addresses
            for place in (
                self._code.exact_place(address),
                *(scope.place for scope in self._code.scopes_at(address)),
            )
        )
        own = (each for each in places if each and not is_system_source(each.file))
        return "\n".join(map(self._statement, dict.fromkeys(own)))

    def _statement(self, place: Place) -> str:
        lines = self._lines(place.file)[place.line - 1 :][:_LONGEST_STATEMENT]
        ends = (count for count, line in enumerate(lines, 1) if re.search(r"[;{}]", line))
        return "\n".join(lines[: next(ends, len(lines))])

    def _read_lines(self, file: str) -> list[str]:
        found = self._code.sources.find(file)
        source = read_source(path) if (path := found.saved or found.path) else None
        return without_comments("\n".join(source.lines)).split("\n") if source else []


def _pattern(variable: Variable) -> str:
    return rf"(?<![\w.])(?<!->)(?:{'|'.join(map(re.escape, variable.name.split()))})\b"


def _names(text: str, variable: Variable | None) -> bool:
    return bool(variable and variable.name and re.search(_pattern(variable), text))


def _indexes(text: str, variable: Variable) -> bool:
    return bool(variable.name and re.search(rf"{_pattern(variable)}[\w.\s]*\[", text))
