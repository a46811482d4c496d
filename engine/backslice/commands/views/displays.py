"""The expressions that are shown after every motion."""

from dataclasses import dataclass, field

from backslice.commands import Row
from backslice.commands.common.locations import frame_for
from backslice.commands.views.text import NAME, text
from backslice.errors import BacksliceError
from backslice.session import Debugger, Feature


@dataclass(frozen=True)
class Display:
    id: int
    expression: str
    format: str
    function: str | None
    """The one whose variables it names, if it names any."""

    def row(self, debugger: Debugger) -> "Row | None":
        """None outside its function, and where it names nothing."""
        frame = frame_for(debugger, self.expression)
        if self.function not in (None, frame.function):
            return None
        try:
            if self.format == "i":
                address = debugger.symbols.evaluate(self.expression, frame).number or 0
                shown = debugger.symbols.disassemble(address, 1)[0].text
            else:
                shown = debugger.symbols.format(self.expression, frame, self.format)
        except BacksliceError as error:
            if str(error).startswith("No symbol"):
                return None
            shown = f"<error: {error}>"
        return text(f"{self.id}: ", (self.title, NAME), " = ", shown)

    @property
    def title(self) -> str:
        return f"/{self.format} {self.expression}" if self.format else self.expression


@dataclass
class Displays(Feature):
    spans_branches = True
    debugger: Debugger
    by_id: dict[int, Display] = field(default_factory=dict)
    last_id: int = 0

    def rows(self) -> list[Row]:
        return [row for each in self.by_id.values() if (row := each.row(self.debugger))]
