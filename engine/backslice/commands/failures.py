"""The commands that list a run's failures, and go to one."""

from dataclasses import replace
from typing import Annotated

from backslice.commands import Argument, Group, Record, Result, command
from backslice.commands.common.features import symptoms_of
from backslice.commands.common.locations import goto_own_line
from backslice.commands.common.paging import Limit, Skip
from backslice.commands.common.questions import numbered_failure
from backslice.commands.views.frames import Moved, stop_result
from backslice.commands.views.symptoms import FailureRecord
from backslice.commands.views.text import FAINT, FILE, FUNCTION, clipped, columns
from backslice.session import Debugger

_LONGEST_MESSAGE = 160


class FailuresArguments(Record):
    limit: Limit = 40
    skip: Skip = 0


class Failures(Record):
    failures: list[FailureRecord]
    more: bool


@command("info failures", Group.ASKING)
def info_failures(debugger: Debugger, page: FailuresArguments) -> Result[Failures]:
    """The run's failures: its failed tests, and the signal, exception or status that ended it."""
    end = page.skip + page.limit
    found = symptoms_of(debugger).failures(end + 1)
    shown, has_tests = found[page.skip : end], any(each.test for each in found)
    table = [
        (
            number,
            each.kind.value,
            *[each.test] * has_tests,
            each.place.short if each.place else "-",
            each.clock,
            clipped(each.message, _LONGEST_MESSAGE),
        )
        for number, each in enumerate(shown, page.skip + 1)
    ]
    heading = ("Num", "Kind", *["Test"] * has_tests, "Line", "Clock", "Message")
    rows = columns(heading, table, ("", "", *[FUNCTION] * has_tests, FILE, FAINT, ""))
    if more := len(found) > end:
        rows.append((f"There are more: add `--skip {end}`, or raise `--limit`.", FAINT))
    if rows:
        rows.append(("`failure N` goes to one, and `why --failure N` asks about it.", FAINT))
    nothing = f"The run has only {len(found)}." if found else "The run has no failures."
    return Result(Failures([*map(FailureRecord.of, shown)], more), rows or nothing)


class FailureArguments(Record):
    number: Annotated[int, Argument("N", noun="a failure's number", least=1)] = 1


@command("failure", Group.MOMENTS, moves=True)
def failure(debugger: Debugger, arguments: FailureArguments) -> Result[Moved]:
    """Go to a failure of `info failures`, by default the first. There, `why` asks about it."""
    before, found = debugger.frame, numbered_failure(debugger, arguments.number)
    stopped = goto_own_line(debugger, found.clock, found.thread)
    return stop_result(debugger, replace(stopped, description=found.message), before)
