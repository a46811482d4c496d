"""The C++ functions that the pass follows: destructors, and libstdc++'s access to elements."""

import re

from backslice.analyses.detectors.libc import Hook
from backslice.analyses.detectors.pass_protocol import D

_DESTRUCTOR = re.compile(r"_Z[NZ].*D[12]Ev")

_ACCESS = re.compile(r"_ZNK?St(?P<container>.*)(?:(?P<index>ixEm)|5frontEv)")
_DEFAULT_ALLOCATOR = r"SaI(?:S\w*_|[a-z])EE"
"""Another allocator may have members, which would move those of the container."""

_VECTOR = re.compile(rf"6vectorI(?!b).*{_DEFAULT_ALLOCATOR}")
_STRING = re.compile(rf"7__cxx1112basic_stringI.*{_DEFAULT_ALLOCATOR}")
_STRING_VIEW = re.compile(r"17basic_string_viewI\wSt11char_traitsI\wEE")
_DYNAMIC_SPAN = re.compile(r"4spanI.*Lm18446744073709551615EE")
_FIXED = re.compile(r"(?:5array|4span)I.*Lm(\d+)EE")


def hook_for(symbol: str) -> Hook | None:
    if not symbol.endswith(("Ev", "ixEm")):
        return None
    if _DESTRUCTOR.fullmatch(symbol):
        return Hook(D.HOOK_DESTRUCTOR)
    if not (access := _ACCESS.fullmatch(symbol)):
        return None
    container, index = access["container"], 2 if access["index"] else 0
    if _VECTOR.fullmatch(container):
        return Hook(D.HOOK_ELEMENT, 0, D.LENGTH_BETWEEN_ENDS, 0, 0, index)
    if _STRING.fullmatch(container):  # its terminator may be read
        return Hook(D.HOOK_ELEMENT, 0, D.LENGTH_IN_WORD, 1, 1, index)
    if _STRING_VIEW.fullmatch(container):
        return Hook(D.HOOK_ELEMENT, 0, D.LENGTH_IN_WORD, 0, 0, index)
    if _DYNAMIC_SPAN.fullmatch(container):
        return None  # the order of its members differs between versions of the library
    if fixed := _FIXED.fullmatch(container):
        return Hook(D.HOOK_ELEMENT, 0, D.LENGTH_FIXED, int(fixed[1]), 0, index)
    return None
