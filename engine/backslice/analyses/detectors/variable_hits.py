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
from backslice.analyses.detectors.layouts import Declared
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

_INDEXED = r"[\w.\s]*\["
_COUNTED_FROM_ONE = r"\s*\[?\s*-(?![>=-])"
"""As in `sum(values - 1, count)`, whose argument points into the variable before."""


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
        if pointee.ending or not pointee.declared:
            return True
        if pointee.declared.variable.last_indexes:  # Its address was loaded, and is no other's.
            return True
        return self._is_overflow(hit, pointee, pointee.declared)

    def _is_overflow(self, hit: Hit, pointee: Pointee, declared: Declared) -> bool:
        variable, offset = declared.variable, hit.pointer - pointee.start
        taking = [pointee.taken_at] if pointee.taken_at else []
        access, context = hit.stack[: 1 + hit.in_callee], [*taking, *hit.stack]
        is_global, is_plain = not declared.function, pointee.is_unoptimized
        is_exact = is_plain and not is_global and not pointee.is_indexed
        # An optimiser keeps a local's address for the temporary that has its place later.
        in_inner_scope = any(each.scope for each in variable.declarations)
        if in_inner_scope and not is_plain and not any(map(declared.names_at, hit.stack)):
            return False

        neighbour = declared.neighbour_at(offset)
        is_number = neighbour and not neighbour.is_array and neighbour.size <= 8
        if not is_exact and any(
            self._may_use([each], neighbour, _COUNTED_FROM_ONE)
            and not (is_number and self._uses([each], declared))
            for each in context
        ):
            return False
        if is_number and not self._may_use(context, neighbour, _INDEXED):
            neighbour = None  # nothing walks over a single number
        is_indexed = self._uses(access, declared, _INDEXED)
        if offset < 0:
            is_named = self._uses(taking, declared) if is_exact else is_indexed
            return is_named and not self._may_use(taking if is_exact else context, neighbour)

        statement, is_beyond = self._statements(access), offset >= variable.size
        may_be_biased = not is_plain or (not is_exact and "-" in statement.replace("->", ""))
        if is_beyond and may_be_biased and self._may_use(context, neighbour):
            return False
        is_passed = declared.functions.at(hit.stack[0]) is not declared.functions.at(
            pointee.taken_at
        )
        if is_beyond and not (is_plain or is_passed or is_indexed):
            may_be_stepped = neighbour and neighbour.is_array and variable.size <= _WIDEST_STEP
            if may_be_stepped or "[" in statement:  # a pointer to something else is indexed
                return False
        if self._uses(context, declared):
            return True
        if is_global:  # a loop or a call has run up to its end, and on
            return not is_beyond or (offset == variable.size and (is_plain or not taking))
        return is_exact and variable.size < _NEVER_SHARED

    def _uses(self, addresses: Iterable[int], declared: Declared, how: str = "") -> bool:
        return any(
            _mentions(self._statements([each]), declared.names_at(each), how) for each in addresses
        )

    def _may_use(self, addresses: Iterable[int], other: Variable | None, how: str = "") -> bool:
        """Or a namesake of it."""
        return bool(other and _mentions(self._statements(addresses), other.name.split(), how))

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


def _mentions(text: str, names: Iterable[str], followed_by: str) -> bool:
    return any(
        re.search(rf"(?<![\w.])(?<!->){re.escape(name)}\b{followed_by}", text) for name in names
    )
