"""Role and strength as the labels of a walk: figure 4.4 of Wang's thesis, read backward."""

from enum import StrEnum
from functools import cache

from backslice.analyses.slicing.rules import CodeClass, Rules, Step
from backslice.analyses.slicing.walker_protocol import W


class Role(StrEnum):
    """From the most telling to the least."""

    DERIVED = "derived"
    CONTROL = "control"
    ADDRESS = "address"


@cache
def label(role: Role, exact: bool) -> int:
    return 1 << (2 * list(Role).index(role) + (not exact))


def labels_of(role: Role) -> int:
    return label(role, True) | label(role, False)


def roles_in(labels: int) -> list[tuple[Role, bool]]:
    """The roles that the labels hold, each with whether any of its ways to the value is exact."""
    return [(role, bool(labels & label(role, True))) for role in Role if labels & labels_of(role)]


@cache
def normalised(labels: int) -> int:
    return sum(label(role, exact) for role, exact in roles_in(labels))


_STDIO = (
    *("fgetc", "getc", "getchar", "fgets", "fread", "fgetwc", "getwc", "fgetws", "feof", "ferror"),
    *("getline", "getdelim", "ungetc", "fseek", "ftell", "rewind", "fopen", "fclose", "getenv"),
    "secure_getenv",
    *("scanf", "fscanf", "vfscanf", "sscanf", "vsscanf", "uflow", "underflow"),
)
_IOSTREAMS = (
    *("_ZNSi3getEv", "_ZNSi3getERc", "_ZNSi4peekEv", "_ZNSi4readEPcl", "_ZNSi7getlineEPclc"),
    *("_ZNSi5ungetEv", "_ZNSi7putbackEc", "_ZNSi6ignoreEli", "_ZNSi6sentryC1ERSib"),
    "_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_"
    "RNSt7__cxx1112basic_stringIS4_S5_T1_EES4_",
    "_ZStrsIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_"
    "RNSt7__cxx1112basic_stringIS4_S5_T1_EE",
)
_READERS = frozenset(_IOSTREAMS) | {
    f"{prefix}{name}{suffix}"
    for name in _STDIO
    for prefix in ("", "__", "__isoc99_", "__isoc23_")
    for suffix in ("", "_unlocked", "_chk", "_unlocked_chk")
}
"""They only hand bytes over. Through their buffer pointer, each would depend on all before it."""

_LOCALE_LOADERS = frozenset({"setlocale", "newlocale", "__newlocale"})
"""Through the tables that they choose, each use of `tolower` would depend on `LANG`."""

_CONVERTERS = frozenset(
    f"{prefix}strto{kind}{suffix}"
    for kind in ("l", "ul", "ll", "ull", "f", "d", "ld")
    for prefix, suffix in (("", ""), ("", "_l"), ("__", "_internal"), ("__isoc23_", ""))
)
"""A number that they parse stands for its digits, as if it had been read as it is."""

_KEEPING_STRENGTH = (Step.COPY, Step.COMPARE, Step.EQUAL, Step.ADDRESS, Step.CONTROL)
"""The jump that uses a comparison's flags is EQUAL if it found equality, and COMPUTE if not."""


def _follow_one(code: CodeClass, step: Step, role: Role, exact: bool) -> int:
    if code is CodeClass.SUMMARISED:
        return label(role, exact) if step in (Step.COPY, Step.COMPARE) else 0
    if code is CodeClass.CONVERTER:
        return 0 if step is Step.ADDRESS else label(role, exact and step is not Step.CONTROL)
    if step is Step.ADDRESS:
        role = Role.ADDRESS
    elif step is Step.CONTROL and role is Role.DERIVED:
        role = Role.CONTROL
    elif step is Step.CONTROL and role is Role.ADDRESS:
        exact = False  # The instructions that work out an address are no statement of their own.
    return label(role, exact and step in _KEEPING_STRENGTH)


def _follow(code: CodeClass, step: Step, labels: int) -> int:
    followed = 0
    for role, exact in roles_in(labels):
        followed |= _follow_one(code, step, role, exact)
    return followed


def rules(contracts: bytes, *, exact: bool) -> Rules:
    return Rules(
        _follow,
        start=label(Role.DERIVED, exact),
        flags=W.WALK_GRAPH,
        summarised=_READERS | _LOCALE_LOADERS,
        converters=_CONVERTERS,
        contracts=contracts,
    )
