"""Inputs"""

import getopt
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from backslice.analyses.slicing.wording import counted
from backslice.commands import arguments, render, slices
from backslice.commands.slice_arguments import complete_question, parse_question
from backslice.commands.table import Result, command, info_topic
from backslice.errors import BacksliceError
from backslice.session import Debugger, Location
from backslice.workspace import find_workspace

if TYPE_CHECKING:
    from backslice.analyses.minimize.minimizer import Minimized, Request

_MINIMIZE_USAGE = (
    "[--input FILE] -o OUT [--algorithm NAME] [--rule RULE | --check COMMAND] [--jobs N] [--force]"
)
_MOST_JOBS = 256


@command("inputs", "[EXPR] [--at LOC]", complete=complete_question)
def inputs(debugger: Debugger, argument: str) -> Result:
    """Find the input bytes that a value depends on, each with its role.

    Without EXPR, the question is about everything that the line uses, or about the crash. The
    value is derived from a byte, or influenced by it through a branch or through an address.
    """
    question = parse_question(argument, "at")
    return inputs_result(debugger, question.expression, question.location(debugger))


def inputs_result(debugger: Debugger, expression: str, at: Location | None) -> Result:
    from backslice.analyses.inputs.analysis import Analysis
    from backslice.analyses.inputs.input_reads import Catalog
    from backslice.commands.views.input_findings import show_in_editors
    from backslice.commands.views.inputs import relevance_data, relevance_text

    criterion = slices.session(debugger).criterion(expression, at)
    found = Analysis(debugger, Catalog(debugger.timeline), criterion).relevance()
    show_in_editors(debugger, found, find_workspace())
    return Result(relevance_text(found), relevance_data(found))


@info_topic("inputs")
def info_inputs(debugger: Debugger, argument: str) -> Result:
    """The files and streams that the run read."""
    from backslice.analyses.inputs.input_reads import Catalog

    found = Catalog(debugger.timeline).inputs
    data = [
        {"source": e.name, "path": e.path, "size": e.size, "substitutable": e.substitutable}
        for e in found
    ]
    table = render.columns(("Bytes", "Input"), [(f"{e.size:,}", e.name) for e in found])
    return Result(table if found else render.text("The run read no input."), {"inputs": data})


@command("minimize", _MINIMIZE_USAGE)
def minimize(debugger: Debugger, argument: str) -> Result:
    """Shrink an input, and keep the failure: the same signal or rule at the same line.

    FILE is `-` for stdin. NAME is idthdd, idthdd-star or ddmin. COMMAND is run by the shell after
    each trial, and exits with 0 if that has the failure. The trials are branches in the sandbox.
    """
    from backslice.analyses.minimize.minimizer import Minimizer

    request = _request(argument)
    found = Minimizer(debugger, request).run()
    data = asdict(found) | {
        "output": str(request.output.absolute()),
        "algorithm": found.algorithm.value,
        "reduced": found.size < found.original_size,
        "notes": list(found.notes),
    }
    return Result(render.lines([*_account(found, request.output), *found.notes]), data)


def _request(argument: str) -> "Request":
    from backslice.analyses.minimize.minimizer import Algorithm, Request

    try:
        names = ["input=", "output=", "algorithm=", "rule=", "check=", "jobs=", "force"]
        pairs, rest = getopt.gnu_getopt(shlex.split(argument), "o:", names)
    except (getopt.GetoptError, ValueError) as error:
        raise BacksliceError(f"{str(error)[:200]}. Use: minimize {_MINIMIZE_USAGE}") from None
    options = {"output" if name == "-o" else name[2:]: value for name, value in pairs}
    if rest or not options.get("output") or "\0" in argument:
        raise BacksliceError(f"Use: minimize {_MINIMIZE_USAGE}")
    if {"rule", "check"} <= options.keys():
        raise BacksliceError("Give `--rule` or `--check`, but not both.")
    if (algorithm := options.get("algorithm", Algorithm.IDTHDD)) not in list(Algorithm):
        raise BacksliceError(f"There is no such algorithm. Use {', '.join(Algorithm)}.")
    jobs = arguments.parse_number(options["jobs"], "--jobs") if "jobs" in options else None
    if jobs is not None and not 0 < jobs <= _MOST_JOBS:
        raise BacksliceError(f"`--jobs` must be from 1 to {_MOST_JOBS}.")
    return Request(
        options.get("input"),
        Path(options["output"]),
        Algorithm(algorithm),
        options.get("rule"),
        options.get("check"),
        jobs,
        "force" in options,
    )


def _account(found: "Minimized", output: Path) -> Iterator[str]:
    size, runs = counted(found.size, "byte"), f"{counted(found.runs, 'run')} of {found.algorithm}"
    if found.interrupted:
        yield f"Interrupted after {runs}. {output} has the best so far: {size}, not yet confirmed."
        return
    if found.size < found.original_size:
        yield f"Reduced {found.source} from {found.original_size:,} to {size} in {runs}: {output}"
    else:
        yield f"{found.source} cannot be reduced: after {runs}, {output} still has all its {size}."
    if not found.confirmed:
        yield f"A fresh run on it did NOT have {found.failure}, though the trial had."
    elif not found.size:
        yield f"A fresh run confirms that {found.failure} needs none of this input."
    else:
        yield f"A fresh run on it confirms {found.failure}."
