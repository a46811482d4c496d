"""The `detect` commands, which stop the cursor at memory errors and explain them."""

from pathlib import Path
from typing import Annotated

from backslice.commands import Argument, Completions, Group, Nothing, Record, Result, Takes, command
from backslice.commands.common.features import detectors_of
from backslice.commands.views.checks import Findings, ShownReports, as_record, as_text
from backslice.commands.views.text import columns
from backslice.errors import BacksliceError
from backslice.session import Debugger


def _rule_names(debugger: Debugger, text: str) -> Completions:
    return Completions.of_last_word(text, list(detectors_of(debugger).rules.rules))


class RuleNames(Record):
    rules: Annotated[tuple[str, ...], Argument("RULE", complete=_rule_names)] = ()


class RuleState(Record):
    name: str
    on: bool
    summary: str


class RuleList(Record):
    rules: list[RuleState]


@command("detect", Group.DETECTING)
def detect(debugger: Debugger, arguments: RuleNames) -> Result[RuleList]:
    """Stop just before a memory error, or list and explain the errors.

    Alone, it lists the rules. With names of rules, it is `detect on`.
    """
    return detect_on(debugger, arguments) if arguments.rules else _listing(debugger)


@command("detect on", Group.DETECTING)
def detect_on(debugger: Debugger, arguments: RuleNames) -> Result[RuleList]:
    """Stop at the hits of these rules, or of the default ones, forward and backward."""
    detectors = detectors_of(debugger)
    detectors.switch(detectors.active | set(detectors.rules.select(arguments.rules).rules))
    return _listing(debugger)


@command("detect off", Group.DETECTING)
def detect_off(debugger: Debugger, arguments: RuleNames) -> Result[RuleList]:
    """Switch these rules off, or all."""
    detectors = detectors_of(debugger)
    named = set(detectors.rules.select(arguments.rules).rules)
    detectors.switch(detectors.active - named if arguments.rules else ())
    return _listing(debugger)


class RuleFile(Record):
    file: Annotated[Path, Argument("FILE", takes=Takes.TEXT)]


@command("detect load", Group.DETECTING)
def detect_load(debugger: Debugger, arguments: RuleFile) -> Result[RuleList]:
    """Read a rule file, or read it again, and switch its rules on."""
    detectors_of(debugger).load(arguments.file.absolute())
    return _listing(debugger)


@command("detect run", Group.DETECTING)
def detect_run(debugger: Debugger, arguments: Nothing) -> Result[Findings]:
    """List every hit of the run, and explain each by its value chains."""
    checked = detectors_of(debugger).run()
    debugger.state(ShownReports).replace_with(checked)
    return Result(as_record(checked), [as_text(checked), *checked.warnings])


@command("detect why", Group.DETECTING)
def detect_why(debugger: Debugger, arguments: Nothing) -> Result[Findings]:
    """Explain the hit at the cursor by its value chains."""
    detectors = detectors_of(debugger)
    if not (reports := detectors.reports_at(debugger.clock)):
        raise BacksliceError("No rule has a hit here: `detect run` lists the hits of the run.")
    checked = detectors.explain(reports)
    debugger.state(ShownReports).add(checked)
    return Result(as_record(checked), [as_text(checked), *checked.warnings])


def _listing(debugger: Debugger) -> Result[RuleList]:
    detectors = detectors_of(debugger)
    rules = [
        RuleState(name, name in detectors.active, rule.summary)
        for name, rule in detectors.rules.rules.items()
    ]
    rows = [(rule.name, "on" if rule.on else "off", rule.summary) for rule in rules]
    return Result(RuleList(rules), columns(("Rule", "State", "Finds"), rows))
