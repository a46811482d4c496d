"""Compares a branch with the original, with the detectors' hits if they are wanted."""

from backslice.analyses.altering.branches import Branches, Node
from backslice.analyses.altering.comparison import Comparison, Hit, HitChanges
from backslice.errors import BacksliceError, Cancelled
from backslice.session import Debugger
from backslice.session.branch_state import Feature


def compare(debugger: Debugger, node: Node, detect: bool | None = None) -> Comparison:
    """Detectors replay both runs from the start, so by default they count only if they are on."""
    original = debugger.state(Branches).original
    hits = None
    if detect or (detect is None and _active_rules(debugger)):
        try:
            before, after = (debugger.state(_Hits).of(each) for each in (original, node))
            hits = HitChanges.between(before, after)
        except BacksliceError as error:
            if detect and isinstance(error, Cancelled):
                raise
            debugger.listener.message(f"The detectors' hits were not compared. {error}")
    return Comparison(original.outcome, node.outcome, hits)


def _active_rules(debugger: Debugger) -> frozenset[str]:
    if not debugger.stop_sources:  # Loading the detectors takes as long as a short branch.
        return frozenset()
    from backslice.analyses.detectors.session import Detectors

    detectors = debugger.branch_state.states.made.get(Detectors)
    return detectors.active if isinstance(detectors, Detectors) else frozenset()


class _Hits(Feature):
    """Keeps the original's, which every branch is compared with."""

    spans_branches = True

    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._original: tuple[object, list[Hit]] = (None, [])

    def of(self, node: Node) -> list[Hit]:
        from backslice.analyses.detectors.detection import Detection
        from backslice.analyses.detectors.reports import summarize
        from backslice.analyses.detectors.session import Detectors

        debugger, recording = self._debugger, node.branch_state.timeline.recording
        detectors, timeline = debugger.state(Detectors), debugger.timeline
        rules = detectors.rules.select(sorted(detectors.active))
        key = (node.id, rules, recording.end)
        if key == self._original[0]:
            return self._original[1]
        with Detection(recording, rules) as detection:
            check = timeline.driver.check_interrupt
            detection.advance(progress=timeline.progress, check_interrupt=check)
        reports, _ = summarize(detection.groups, rules, debugger.symbols.code)
        hits = [Hit(each.rule, each.place.file, each.place.line, each.message) for each in reports]
        if node.parent is None:
            self._original = (key, hits)
        return hits
