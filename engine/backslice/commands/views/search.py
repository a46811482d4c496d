"""A search's answer as text and as a finding."""

from backslice.analyses.altering.edits import name_of
from backslice.analyses.altering.search import Answer, Critical
from backslice.analyses.altering.targets.target import Target
from backslice.analyses.slicing.local_places import placer
from backslice.analyses.slicing.wording import counted
from backslice.commands.views import editors
from backslice.findings.finding import Action, Finding, Mark
from backslice.session import Debugger
from backslice.symbols.descriptions import Place

_MOST_LINES = 20
_MOST_INSTANCES = 5


def switch_command(critical: Critical) -> str:
    target = critical.candidate.target
    return f"switch {target.file}:{target.line}:{target.column} {critical.instance}"


def _by_line(answer: Answer) -> list[list[Critical]]:
    """The best of each line comes first, and so does the best line."""
    lines: dict[tuple[str, int], list[Critical]] = {}
    for each in answer.critical:
        lines.setdefault((each.candidate.target.file, each.candidate.target.line), []).append(each)
    return list(lines.values())


def as_lines(answer: Answer) -> list[str]:
    rows, lines = [_summary(answer)], _by_line(answer)
    for best, *others in lines[:_MOST_LINES]:
        target = best.candidate.target
        rows.append(
            f"  {name_of(target)}#{best.instance}  `{target.text}` in {target.function}: "
            f"{best.status} (trial {best.rank}){_also(target, others)}"
        )
    if len(lines) > _MOST_LINES:
        rows.append(f"  ... and {counted(len(lines) - _MOST_LINES, 'more line')}")
    return rows + answer.notes


def _also(target: Target, others: list[Critical]) -> str:
    named = [
        f"#{each.instance}"
        + f" of `{each.candidate.target.text}`" * (each.candidate.target != target)
        for each in others[:_MOST_INSTANCES]
    ]
    more = f" and {len(others) - len(named):,} more" * (len(others) > len(named))
    return f"; also {', '.join(named)}{more}" if others else ""


def _summary(answer: Answer) -> str:
    tried = f"{'all ' * answer.complete}{counted(answer.tried, 'evaluation')} tried"
    if count := len(answer.critical):
        switches = "switch makes" if count == 1 else "switches make"
        lines = counted(len(_by_line(answer)), "line")
        return f"{count:,} single {switches} the run pass, on {lines} ({tried})."
    if not answer.complete:
        return f"Nothing found so far: the search stopped before its end ({tried})."
    if answer.unjudged:
        return (
            f"Nothing found, but {answer.unjudged:,} of the switches could not be judged ({tried})."
        )
    which = "that could be tried " if answer.refused else ""
    return f"No single switch {which}makes the run pass ({tried})."


def show_in_editors(debugger: Debugger, answer: Answer) -> None:
    sources = debugger.symbols.sources
    marks, copies = [], {}
    for best, *others in _by_line(answer):
        target, clock = best.candidate.target, best.candidate.clock
        place = placer(sources)(Place(target.file, target.line), target.function)
        copies[place.file] = sources.find(target.file).saved
        marks.append(
            Mark(
                place,
                f"Switching evaluation {best.instance} of `{target.text}` makes the run pass.",
                severity="warning",
                count=1 + len(others),
                clock=clock,
                thread=best.candidate.thread,
                actions=(
                    Action("Switch", switch_command(best)),
                    Action("Go to this moment", f"goto {clock}"),
                ),
            )
        )
    finding = Finding(debugger.run, "search", "search", _summary(answer), tuple(marks))
    editors.publish(debugger, finding, copies.get)
