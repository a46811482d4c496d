"""Exception filters: each is a rule of the detectors. They outlast a restart."""

from collections.abc import Sequence
from pathlib import Path

from backslice.analyses.detectors.session import Detectors
from backslice.rules import load_rules
from backslice.session import Debugger

from backslice_dap.protocol.framing import Json


def offered_filters() -> list[Json]:
    return [
        {"filter": rule.name, "label": rule.name, "description": rule.summary, "default": False}
        for rule in load_rules().rules.values()
    ]


class Filters:
    def __init__(self) -> None:
        self._chosen: frozenset[str] = frozenset()

    def attach(self, debugger: Debugger, rule_files: Sequence[Path]) -> None:
        if rule_files or self._chosen:
            detectors = debugger.state(Detectors)
            for file in rule_files:
                detectors.load(file)
            detectors.switch(detectors.active | (self._chosen & set(detectors.rules.rules)))

    def replace(self, names: Sequence[str], debugger: Debugger | None) -> list[Json]:
        """Only what the editor changes is switched: the console may have switched other rules."""
        before, self._chosen = self._chosen, frozenset(names)
        if not before and not names:
            return []
        known = set((debugger.state(Detectors).rules if debugger else load_rules()).rules)
        if debugger:
            detectors = debugger.state(Detectors)
            detectors.switch((detectors.active - before | self._chosen) & known)
        return [
            {"verified": True}
            if name in known
            else {"verified": False, "message": f"There is no exception filter `{name}`."}
            for name in names
        ]
