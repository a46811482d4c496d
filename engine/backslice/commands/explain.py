"""The `explain` command, which goes from a symptom to its likely causes."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from backslice.commands import CommandLine, Group, Option, Result, Status, command
from backslice.commands.common.features import symptoms_of
from backslice.commands.common.other_runs import open_beside
from backslice.commands.common.questions import SymptomQuestion
from backslice.commands.views import editors
from backslice.commands.views.explanations import (
    Explained,
    News,
    as_finding,
    as_record,
    as_rows,
)
from backslice.errors import BacksliceError
from backslice.session import Debugger


class ExplainArguments(SymptomQuestion):
    passing: Annotated[tuple[Path, ...], Option("REC", "A run of the program that works.")] = ()
    seconds: Annotated[int, Option("N", "Stop after about so many seconds.", least=1)] = 60
    budget: Annotated[int, Option("N", "Stop after so many trials.", least=0)] = 500_000


@command("explain", Group.ASKING, command_line=CommandLine("Explaining", needs_cursor=False))
def explain(debugger: Debugger, arguments: ExplainArguments) -> Result[Explained]:
    """List the lines most likely to have caused the run's failure, or its wrong output.

    A suspect is confirmed if altering it removed the symptom, and kept what else is expected.
    """
    from backslice.analyses.explain import explainer
    from backslice.analyses.explain.hangs import was_stopped
    from backslice.analyses.explain.question import Question

    is_named, printed = arguments.names_symptom(), arguments.wrong_text(debugger)
    is_hang = was_stopped(debugger.recording) and not printed and not arguments.failure
    if not (is_named or is_hang or symptoms_of(debugger).failures(1)):
        raise BacksliceError(
            "The run did not fail. If its output is wrong, give the right output with "
            "`--expect-stdout FILE`, or the wrong text with `--printed TEXT`."
        )
    expected = arguments.expected()
    with ExitStack() as others:
        question = Question(
            symptom=None if is_hang else arguments.symptom(debugger, expected),
            expected=expected,
            printed=printed,
            passing=[
                others.enter_context(open_beside(debugger, each)) for each in arguments.passing
            ],
            seconds=arguments.seconds,
            trials=arguments.budget,
        )
        explanation = explainer.explain(debugger, question, News(debugger).tell)
    editors.publish(debugger, as_finding(debugger, explanation))
    status = Status.INTERRUPTED if explanation.is_interrupted else Status.SUCCESS
    return Result(as_record(explanation), as_rows(explanation), status=status)
