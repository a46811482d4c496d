"""The arguments that name a value to ask about, as `why`, `slice` and `inputs` take them."""

from typing import TYPE_CHECKING, Annotated

from backslice.commands import Argument, Option, Record, Takes
from backslice.commands.common import completers
from backslice.commands.common.features import slices_of
from backslice.commands.common.locations import location_of
from backslice.session import Debugger

if TYPE_CHECKING:
    from backslice.analyses.slicing.answers import Criterion


class Question(Record):
    expression: Annotated[
        str,
        Argument(
            "EXPR",
            "An expression, a register ($rax) or memory (ADDRESS,SIZE).",
            takes=Takes.TEXT,
            complete=completers.expressions,
        ),
    ] = ""
    at: Annotated[
        str | None,
        Option(
            "LOC",
            "Ask just before FILE:LINE[#N], by default its last execution. Without it, ask at the "
            "cursor, which on the command line is at the end of the run.",
            complete=completers.files,
        ),
    ] = None

    def needs_cursor(self) -> bool:
        return self.at is None

    def criterion(self, debugger: Debugger) -> "Criterion":
        """Without an expression: what the line uses or, where the run crashed, the crash."""
        at = None if self.at is None else location_of(debugger, self.at)
        return slices_of(debugger).criterion(self.expression, at)
