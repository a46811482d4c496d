"""What the C library's functions do, as hooks. C++'s `new` and `delete` come down to these."""

import re
from dataclasses import dataclass

from backslice.analyses.detectors.pass_protocol import D


@dataclass(frozen=True)
class Hook:
    """A HookSpec of native/detectors/wire.h, without its address."""

    kind: int
    flags: int = 0
    detail: int = 1
    size_argument: int = 0
    count_argument: int = 0
    pointer_argument: int = 0


_ALLOCATE = D.HOOK_ALLOCATE

ALLOCATORS = {
    "malloc": Hook(_ALLOCATE, size_argument=1),
    "calloc": Hook(_ALLOCATE, D.HOOK_ZEROES, size_argument=2, count_argument=1),
    "realloc": Hook(_ALLOCATE, size_argument=2, pointer_argument=1),
    "aligned_alloc": Hook(_ALLOCATE, size_argument=2),
    "memalign": Hook(_ALLOCATE, size_argument=2),
    "posix_memalign": Hook(_ALLOCATE, D.HOOK_RESULT_IN_MEMORY, size_argument=3),
    "valloc": Hook(_ALLOCATE, size_argument=1),
    "pvalloc": Hook(_ALLOCATE, D.HOOK_WHOLE_PAGES, size_argument=1),
    "free": Hook(D.HOOK_FREE, pointer_argument=1),
    "malloc_usable_size": Hook(D.HOOK_USABLE_SIZE, pointer_argument=1),
}

MALLOC_SOURCE = ("malloc", "free", "realloc", "calloc", "malloc_trim", "mallopt", "posix_memalign")
"""One source file of glibc defines these, so all code between them is the allocator's too."""

_FREE = Hook(D.HOOK_FREE, pointer_argument=1)
_NEW_FORMS = ("", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t")

OTHER_ALLOCATOR_MARKS = ("mallocx", "tc_malloc", "mi_malloc")
"""Only jemalloc, tcmalloc and mimalloc define these."""
OTHER_ALLOCATORS = {
    **{f"_Zn{kind}m{form}": ALLOCATORS["malloc"] for kind in "wa" for form in _NEW_FORMS},
    **{
        f"_Zd{kind}Pv{size}{form}": _FREE
        for kind in "la"
        for size in ("", "m")
        for form in _NEW_FORMS
    },
    # A flag may ask these two for zeros.
    "mallocx": Hook(_ALLOCATE, D.HOOK_ZEROES, size_argument=1),
    "rallocx": Hook(_ALLOCATE, D.HOOK_ZEROES, size_argument=2, pointer_argument=1),
    **dict.fromkeys(("xallocx", "sallocx"), ALLOCATORS["malloc_usable_size"]),
    **dict.fromkeys(("dallocx", "sdallocx"), _FREE),
}
"""In those, even `new` and `delete` do not go through `malloc` and `free`."""

ALLOCATOR_SETUP = re.compile(
    r"jemalloc_constructor|malloc_init_hard(\..*)?|_?mi_process_(load|init)"
)
"""Other allocators map their first memory in these, before any call of `malloc`."""
SETS_ITSELF_UP = Hook(D.HOOK_INTERNAL)

UNWINDER = (
    *("_Unwind_RaiseException", "_Unwind_ForcedUnwind"),
    *("_Unwind_Resume", "_Unwind_Resume_or_Rethrow"),
)
"""They reach a handler by overwriting a return address."""

_BOUNDED, _WIDE, _POINTER = D.HOOK_BOUNDED, D.HOOK_WIDE, D.HOOK_RETURNS_POINTER

_CONTRACTS = {
    D.CONTRACT_LENGTH: {
        "strlen": 0,
        "strnlen": _BOUNDED,
        "strrchr": _POINTER,
        "wcslen": _WIDE,
        "wcsnlen": _WIDE | _BOUNDED,
        "wcsrchr": _WIDE | _POINTER,
    },
    D.CONTRACT_FIND_IN_STRING: {
        "strchr": _POINTER,
        "strchrnul": _POINTER,
        "wcschr": _WIDE | _POINTER,
    },
    D.CONTRACT_FIND_IN_MEMORY: {
        "memchr": _BOUNDED | _POINTER,
        "rawmemchr": _POINTER,
        "wmemchr": _WIDE | _BOUNDED | _POINTER,
    },
    D.CONTRACT_FIND_LAST: {"memrchr": _BOUNDED | _POINTER},
    D.CONTRACT_COMPARE_STRINGS: {
        "strcmp": 0,
        "strncmp": _BOUNDED,
        "wcscmp": _WIDE,
        "wcsncmp": _WIDE | _BOUNDED,
    },
    D.CONTRACT_COMPARE_FOLDED: {
        "strcasecmp": 0,
        "strcasecmp_l": 0,
        "strncasecmp": _BOUNDED,
        "strncasecmp_l": _BOUNDED,
    },
    D.CONTRACT_COMPARE_MEMORY: {
        "memcmp": _BOUNDED,
        "__memcmpeq": _BOUNDED,
        "wmemcmp": _WIDE | _BOUNDED,
    },
    D.CONTRACT_COPY_STRING: {
        "strcpy": _POINTER,
        "stpcpy": _POINTER,
        "strncpy": _BOUNDED | _POINTER,
        "stpncpy": _BOUNDED | _POINTER,
        "wcscpy": _WIDE | _POINTER,
    },
    D.CONTRACT_APPEND: {"strcat": _POINTER, "strncat": _BOUNDED | _POINTER},
    D.CONTRACT_COPY_MEMORY: dict.fromkeys(
        ("memcpy", "memmove", "mempcpy", "__memcpy_chk", "__memmove_chk", "__mempcpy_chk"),
        _BOUNDED | _POINTER,
    ),
    D.CONTRACT_FILL: {
        "memset": _BOUNDED | _POINTER,
        "__memset_chk": _BOUNDED | _POINTER,
        "wmemset": _WIDE | _BOUNDED | _POINTER,
        "__wmemset_chk": _WIDE | _BOUNDED | _POINTER,
    },
    D.CONTRACT_SPAN: {"strspn": 0},
    D.CONTRACT_SPAN_UNTIL: {"strcspn": 0, "strpbrk": _POINTER},
    D.CONTRACT_FIND_STRING: {"strstr": _POINTER},
}

CONTRACTS = {
    name: Hook(D.HOOK_CONTRACT, flags, contract)
    for contract, functions in _CONTRACTS.items()
    for name, flags in functions.items()
}

NO_CONTRACT = Hook(D.HOOK_CONTRACT, detail=D.CONTRACT_NONE)
"""Not judged at all: the unwinder, and a vectorised function that a later library has added."""
