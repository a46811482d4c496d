"""The analyses' objects of a session. Each is imported at its first use, so consoles start fast."""

from typing import TYPE_CHECKING

from backslice.session import Debugger

if TYPE_CHECKING:
    from backslice.analyses.detectors.session import Detectors
    from backslice.analyses.slicing.session import Slices
    from backslice.analyses.symptoms.finder import Symptoms
    from backslice.script.console import ScriptConsole


def slices_of(debugger: Debugger) -> "Slices":
    from backslice.analyses.slicing.session import Slices

    return debugger.state(Slices)


def symptoms_of(debugger: Debugger) -> "Symptoms":
    from backslice.analyses.symptoms.finder import Symptoms

    return debugger.state(Symptoms)


def detectors_of(debugger: Debugger) -> "Detectors":
    from backslice.analyses.detectors.session import Detectors

    return debugger.state(Detectors)


def scripts_of(debugger: Debugger) -> "ScriptConsole":
    from backslice.script.console import ScriptConsole

    return debugger.state(ScriptConsole)
