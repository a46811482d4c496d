"""The commands that tell which input a value or a crash came from."""

from typing import TYPE_CHECKING, Self

from backslice.analyses.slicing.wording import subject
from backslice.commands import CommandLine, Group, Nothing, Record, Result, Status, command
from backslice.commands.common.questions import Question
from backslice.commands.views.text import columns
from backslice.session import Debugger
from backslice.workspace import find_workspace

if TYPE_CHECKING:
    from backslice.analyses.inputs.relevance import Relevant

_LONGEST_TEXT = 200


class ConstantMapping(Record):
    file: str
    line: int
    function: str
    variable: str
    value: str | None
    clock: int


class RelevantBytes(Record):
    source: str
    path: str | None
    start: int
    end: int
    role: str
    exact: bool
    text: str
    mappings: list[ConstantMapping]

    @classmethod
    def of(cls, each: "Relevant") -> Self:
        data = each.input.read(each.start, min(each.end, each.start + _LONGEST_TEXT))
        mappings = [
            ConstantMapping(h.place.file, h.place.line, h.function, h.variable, h.value, h.clock)
            for h in each.mapping
            if h.place
        ]
        span = (each.input.name, each.input.path, each.start, each.end)
        return cls(
            *span, each.role.value, each.exact, data.decode(errors="backslashreplace"), mappings
        )


class RelevantInputs(Record):
    criterion: str
    partial: bool
    notes: list[str]
    inputs: list[RelevantBytes]


_TRACING = CommandLine("Tracing inputs", needs_cursor=Question.needs_cursor)


@command("inputs", Group.ASKING, command_line=_TRACING)
def inputs(debugger: Debugger, question: Question) -> Result[RelevantInputs]:
    """Find the input bytes that a value depends on, each with its role.

    Without EXPR, the question is about everything that the line uses, or about the failure.
    The value is derived from a byte, or influenced by it through a branch or through an address.
    """
    from backslice.analyses.inputs.analysis import Analysis
    from backslice.analyses.inputs.input_reads import Catalog
    from backslice.commands.views.input_findings import show_in_editors
    from backslice.commands.views.inputs import relevance_rows

    criterion = question.criterion(debugger)
    found = Analysis(debugger, Catalog(debugger.timeline), criterion).relevance()
    show_in_editors(debugger, found, find_workspace())
    relevant = [RelevantBytes.of(each) for each in found.by_role()]
    return Result(
        RelevantInputs(subject(found.criterion), found.partial, list(found.notes), relevant),
        relevance_rows(found),
        status=Status.INTERRUPTED if found.partial else Status.SUCCESS,
    )


class Input(Record):
    source: str
    path: str | None
    size: int
    substitutable: bool


class InputList(Record):
    inputs: list[Input]


@command("info inputs", Group.ASKING)
def info_inputs(debugger: Debugger, arguments: Nothing) -> Result[InputList]:
    """The files and streams that the run read."""
    from backslice.analyses.inputs.input_reads import Catalog

    found = [
        Input(e.name, e.path, e.size, e.substitutable) for e in Catalog(debugger.timeline).inputs
    ]
    table = columns(("Bytes", "Input"), [(f"{each.size:,}", each.source) for each in found])
    return Result(InputList(found), table or "The run read no input.")
