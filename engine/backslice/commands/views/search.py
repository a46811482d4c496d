"""A search's answer as text and as a finding."""

from backslice.analyses.altering.edits import name_of
from backslice.analyses.altering.search import Answer, Critical
from backslice.analyses.slicing.local_places import placer
from backslice.commands.views import editors
from backslice.findings.finding import Action, Finding, Mark
from backslice.session import Debugger
from backslice.symbols.descriptions import Place

_MOST_LINES = 20


def switch_command(critical: Critical) -> str:
    target = critical.candidate.target
    return f"switch {target.file}:{target.line}:{target.column} {critical.instance}"


def as_lines(answer: Answer) -> list[str]:
    lines = [_summary(answer)]
    for each in answer.critical[:_MOST_LINES]:
        target = each.candidate.target
        lines.append(
            f"  {name_of(target)}#{each.instance}  `{target.text}` in {target.function}: "
            f"{each.status} (trial {each.rank})"
        )
    if len(answer.critical) > _MOST_LINES:
        lines.append(f"  ... and {len(answer.critical) - _MOST_LINES} more")
    return lines + answer.notes


def _summary(answer: Answer) -> str:
    tried = (
        f"{'all ' * answer.complete}{answer.tried:,} evaluation{'s' * (answer.tried != 1)} tried"
    )
    if not answer.critical:
        return f"No single switch makes the run pass ({tried})."
    count = len(answer.critical)
    switches = "switch makes" if count == 1 else "switches make"
    return f"{count:,} single {switches} the run pass ({tried})."


def show_in_editors(debugger: Debugger, answer: Answer) -> None:
    by_target: dict[object, list[Critical]] = {}
    for each in answer.critical:
        by_target.setdefault(each.candidate.target, []).append(each)
    sources = debugger.symbols.sources
    marks, copies = [], {}
    for best, *others in by_target.values():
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
