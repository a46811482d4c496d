"""Searching for the critical predicate"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from backslice.commands import arguments, render, slices
from backslice.commands.table import Completions, Result, command
from backslice.errors import BacksliceError
from backslice.session import Debugger, parse_location

if TYPE_CHECKING:
    from backslice.analyses.slicing.answers import Criterion

_OPTIONS = [
    *("--expect-stdout", "--expect-exit", "--check", "--budget", "--seconds", "--first"),
    *("--order", "--slice", "--at", "--max-instructions"),
]


def _option_names(debugger: Debugger, text: str) -> Completions:
    return arguments.words(text, _OPTIONS)


@command("search", "[OPTION]...", complete=_option_names)
def search(debugger: Debugger, argument: str) -> Result:
    """Find the single evaluations of conditions whose switching makes the run pass.

    A run that crashed passes if it exits, and one that exited with an error if it exits with 0.
    --expect-stdout FILE    it has to write just this
    --expect-exit N         it has to exit with N
    --check COMMAND         this shell command, given its stdout, has to exit with 0
    --budget N, --seconds N stop after so many trials (10,000) or seconds (300)
    --first N               stop at N results
    --order slice|latest    try the failure's slice first (the default), or just latest first
    --slice EXPR, --at LOC  slice from this instead of the failure
    --max-instructions N    take a trial for endless after so many
    """
    return run_search(debugger, parse_options(argument))


def parse_options(argument: str) -> dict[str, str]:
    try:
        words = iter(shlex.split(argument))
    except ValueError as error:
        raise BacksliceError(f"{error}. Put a value that has blanks in quotes.") from None
    options = {}
    for word in words:
        name, equals, attached = word.partition("=")
        if name not in _OPTIONS:
            raise BacksliceError(f"`search` has no option `{name[:80]}`. See `help search`.")
        value = attached if equals else next(words, "")
        if not value or "\0" in value:
            raise BacksliceError(f"`{name}` needs a value. See `help search`.")
        options[name] = value
    return options


def run_search(debugger: Debugger, options: dict[str, str]) -> Result:
    from backslice.analyses.altering.search import DEFAULT_SECONDS, DEFAULT_TRIALS, Question
    from backslice.analyses.altering.search import search as find_critical
    from backslice.analyses.altering.verdicts import Expectation, read_expected
    from backslice.commands.views import search as search_views

    def number(name: str, least: int = 1) -> int | None:
        what = f"a value for {name}"
        return arguments.parse_number(options[name], what, least=least) if name in options else None

    order, file = options.get("--order", "slice"), options.get("--expect-stdout")
    if order not in ("slice", "latest"):
        raise BacksliceError("The order is either `slice` or `latest`.")
    stdout = None if file is None else read_expected(Path(file))
    question = Question(
        Expectation(stdout, number("--expect-exit", 0), options.get("--check")),
        by_slice=order == "slice",
        trials=number("--budget") or DEFAULT_TRIALS,
        seconds=number("--seconds") or DEFAULT_SECONDS,
        first=number("--first"),
        instructions=number("--max-instructions"),
        criterion=_criterion(debugger, options.get("--slice"), options.get("--at")),
    )
    answer = find_critical(debugger, question)
    search_views.show_in_editors(debugger, answer)
    return Result(render.lines(search_views.as_lines(answer)), search_views.as_json(answer))


def _criterion(debugger: Debugger, expression: str | None, at: str | None) -> "Criterion | None":
    if expression is None and at is None:
        return None
    location = None if at is None else parse_location(arguments.with_file(debugger, at))
    return slices.session(debugger).criterion(expression or "", location)
