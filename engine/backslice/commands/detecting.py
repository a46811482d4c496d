"""Bug detectors"""

from pathlib import Path
from typing import TYPE_CHECKING

from backslice.commands import arguments, render
from backslice.commands.table import Completions, Result, command, split_word
from backslice.errors import BacksliceError
from backslice.session import Debugger

if TYPE_CHECKING:
    from backslice.analyses.detectors.hit_records import Checked
    from backslice.analyses.detectors.session import Detectors

_USAGE = "[on|off [RULE...]|load FILE|run|why]"
_ACTIONS = ["on", "off", "load", "run", "why"]


def _detectors(debugger: Debugger) -> "Detectors":
    from backslice.analyses.detectors.session import Detectors

    return debugger.state(Detectors)


def _words(debugger: Debugger, text: str) -> Completions:
    if " " not in text:
        return arguments.words(text, _ACTIONS)
    switches = text.split()[0] in ("on", "off")
    return arguments.words(text, list(_detectors(debugger).rules.rules) if switches else [])


@command("detect", _USAGE, complete=_words)
def detect(debugger: Debugger, argument: str) -> Result:
    """Stop just before a memory error, or list and explain the errors.

    Alone, it lists the rules. `on` switches rules on, the default ones if none is named: the cursor
    then stops at their hits, forward and backward. `load` reads a rule file and switches its rules
    on. `why` explains the hit at the cursor, and `run` every hit of the run, by value chains.
    """
    detectors = _detectors(debugger)
    action, rest = split_word(argument)
    names = rest.split()
    if action == "on":
        detectors.switch(detectors.active | set(detectors.rules.select(names).rules))
    elif action == "off":
        named = set(detectors.rules.select(names).rules)
        detectors.switch(detectors.active - named if names else ())
    elif action == "load" and names:
        detectors.load(Path(rest.strip().strip("\"'")).expanduser().absolute())
    elif action == "run" and not names:
        return _findings(debugger, detectors.run(), True)
    elif action == "why" and not names:
        if not (reports := detectors.reports_at(debugger.clock)):
            raise BacksliceError("No rule has a hit here: `detect run` lists the hits of the run.")
        return _findings(debugger, detectors.explain(reports), False)
    elif action in detectors.rules.rules:
        return detect(debugger, f"on {argument}")
    elif action:
        raise BacksliceError(f"Write it as: detect {_USAGE}")
    return _listing(detectors)


def _listing(detectors: "Detectors") -> Result:
    rules = [(rule, rule.name in detectors.active) for rule in detectors.rules.rules.values()]
    rows = [(rule.name, "on" if on else "off", rule.summary) for rule, on in rules]
    data = [{"name": rule.name, "on": on, "summary": rule.summary} for rule, on in rules]
    return Result(render.columns(("Rule", "State", "Finds"), rows), {"rules": data})


def _findings(debugger: Debugger, checked: "Checked", whole: bool) -> Result:
    from backslice.commands.views import checks as views

    shown = debugger.state(views.ShownReports)
    (shown.replace_with if whole else shown.add)(checked)

    lines = [*views.as_text(checked).split("\n"), *checked.warnings]
    return Result(render.lines(lines), views.as_json(checked))
