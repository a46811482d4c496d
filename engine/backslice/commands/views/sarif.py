"""Reports as a SARIF 2.1.0 log, with each chain as a code flow."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes

from msgspec import structs

from backslice import __version__
from backslice.analyses.detectors.hit_records import Checked, Report, ShownAccess, Site
from backslice.analyses.detectors.masking import without_strings
from backslice.commands.views.checks import access_title, hop_text
from backslice.findings.finding import Chain, Hop, Mark, Place

_Json = dict[str, Any]
_ROOT = "SRCROOT"


def as_sarif(checked: Checked, root: Path) -> _Json:
    names = list(checked.rules)
    results = [_result(report, names.index(report.rule), root) for report in checked.reports]
    return sarif_log(checked.rules, results, checked.warnings, root)


def sarif_log(
    summaries: Mapping[str, str], results: list[_Json], warnings: Sequence[str], root: Path
) -> _Json:
    """Files under `root` get relative addresses, which is what code hosts match."""
    rules = [{"id": name, "shortDescription": _message(text)} for name, text in summaries.items()]
    notes = [{"level": "warning", "message": _message(each)} for each in warnings]
    run = {
        "tool": {"driver": {"name": "Backslice", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().rstrip("/") + "/"}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _message(text: str) -> _Json:
    """In SARIF, braces mark arguments. Brackets are plain text, unless they look like a link."""
    text = re.sub(r"\[([^][]*)\](?=\()", r"\\[\1\\]", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _result(report: Report, rule_index: int, root: Path) -> _Json:
    stacks = {access_title(each): each.stack for each in report.race} or {"Called": report.stack}
    stacks |= {"Allocated": report.allocated, "Freed": report.freed}
    flows = [_code_flow(chain, root) for chain in report.chains]
    flows += [_race_flow(report.race, root)] if report.race else []
    return {
        "ruleId": report.rule,
        "ruleIndex": rule_index,
        "level": "error",
        "message": _message(report.message),
        "locations": [_location(report.place, root)],
        "occurrenceCount": report.count,
        "stacks": [_stack(title, sites, root) for title, sites in stacks.items() if sites],
        "relatedLocations": [
            *(_access_location(each, root) for each in report.race[1:]),
            *(
                _location(each.place, root) | {"message": _message(f"{each.rule}: {each.message}")}
                for each in report.consequences
            ),
        ],
        "codeFlows": flows,
        "properties": {"clock": report.clock, "thread": report.thread},
    }


def mark_result(rule: str, mark: Mark, root: Path) -> _Json:
    """For a log of one rule. What is neither an error nor a warning is left open."""
    is_certain = mark.severity in ("error", "warning")
    return {
        "ruleId": rule,
        "ruleIndex": 0,
        **({"level": mark.severity} if is_certain else {"level": "none", "kind": "open"}),
        "message": _message(mark.message),
        "locations": [_location(mark.place, root)],
        "codeFlows": [_code_flow(chain, root) for chain in mark.chains],
    }


def _location(place: Place, root: Path) -> _Json:
    path = Path(place.file)
    artifact = {"uri": path.absolute().as_uri()}
    if path.is_relative_to(root):
        artifact = {"uri": quote_from_bytes(bytes(path.relative_to(root))), "uriBaseId": _ROOT}
    region = {"region": {"startLine": place.line}} if place.line else {}
    return {
        **({"physicalLocation": {"artifactLocation": artifact, **region}} if place.file else {}),
        "logicalLocations": [{"name": place.function, "kind": "function"}],
    }


def _stack(title: str, sites: Sequence[Site], root: Path) -> _Json:
    frames = [{"location": _location(site.place, root), "module": site.library} for site in sites]
    return {"message": _message(title), "frames": frames}


def _access_location(shown: ShownAccess, root: Path) -> _Json:
    return _location(shown.place, root) | {"message": _message(access_title(shown))}


def _race_flow(race: Sequence[ShownAccess], root: Path) -> _Json:
    """A thread flow for each access."""
    flows = [
        {
            "id": f"thread {each.access.thread}",
            "locations": [{"location": _access_location(each, root), "executionOrder": order}],
        }
        for order, each in enumerate(reversed(race), 1)
    ]
    return {"message": _message("The two accesses"), "threadFlows": flows}


def _step_text(hop: Hop) -> str:
    """A log is uploaded to a code host, so it holds no strings from the program's memory."""
    text = hop_text(structs.replace(hop, value=without_strings(hop.value or "")))
    return text or f"in {hop.place.function}"


def _code_flow(chain: Chain, root: Path) -> _Json:
    """A flow runs forward in time: from the origin to the use."""
    steps = [
        {"location": _location(hop.place, root) | {"message": _message(_step_text(hop))}}
        for hop in reversed(chain.hops)
    ]
    return {"message": _message(chain.title), "threadFlows": [{"locations": steps}]}
