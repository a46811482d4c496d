"""The nulls that come with a command line: those that end `argv` and `environ`, and `optarg`.

The last element of `argv` is a cell of its own, so by types any element may be that null. A
function that is handed `argv` assumes things about where it ends. Each assumption is a node, to
which a caller lets the null flow unless it can show that the assumption holds.
"""

from typing import NamedTuple

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.qualifiers import CELL

END = "argv[argc]"
END_NODE = CELL + END
CELLS = {"arguments": ("argv[]", END), "environment": ("environ[]", "environ[last]")}
"""Those of each array's other elements, and of its last."""
TEXT = "a text of the command line"
FIRST_ELEMENTS = 6

OPTION_READERS = frozenset(("getopt", "getopt_long", "getopt_long_only"))
NO_VALUE, NEEDS_VALUE, OPTIONAL_VALUE = range(3)
"""As in `struct option`."""
NO_MORE_OPTIONS = -1


class Parameter(NamedTuple):
    """One that may point into `argv`."""

    function: str
    position: int
    counter: int | None
    """The position of the integer beside it, which may tell how many elements are left."""

    @property
    def miscounted(self) -> str:
        return f"{END_NODE} {self.function} {self.position}"

    @property
    def ends_at(self) -> list[str]:
        """For each of its first elements, the node that says that it may be the last."""
        return [f"{self.miscounted} {index}" for index in range(FIRST_ELEMENTS)]

    @property
    def nodes(self) -> list[str]:
        return [self.miscounted, *self.ends_at]


def parameter_at(function: ir.Function, position: int) -> Parameter:
    kinds = dict(enumerate(function.registers[each].kind for each in function.parameters))
    beside = (i for i in (position - 1, position + 1) if kinds.get(i) in ("signed", "unsigned"))
    return Parameter(function.key, position, next(beside, None))


def short_options(text: bytes) -> list[tuple[int, int]]:
    """What `getopt` can return for these options, each with whether it has a value."""
    found = [(NO_MORE_OPTIONS, NO_VALUE), (ord("?"), NO_VALUE)]
    found += [(1, NEEDS_VALUE)] * text.startswith(b"-")
    text = text.partition(b"\0")[0].lstrip(b"+-")
    found += [(ord(":"), NO_VALUE)] * text.startswith(b":")
    for at, letter in enumerate(text):
        if letter not in b":;":
            after = text[at + 1 : at + 3]
            found.append((letter, len(after) - len(after.lstrip(b":"))))
    return found
