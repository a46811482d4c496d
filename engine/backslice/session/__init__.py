"""A debugging session: breakpoints, stepping and named moments, over a timeline and symbols."""

from backslice.session.branch_state import Feature
from backslice.session.breakpoints import Breakpoints
from backslice.session.debugger import DEFAULT_BUDGET, Debugger
from backslice.session.locations import Location, parse_location
from backslice.session.stop_records import (
    AtAddress,
    AtFunction,
    AtLine,
    Breakpoint,
    Cause,
    Change,
    Direction,
    Listener,
    Site,
    Stopped,
    Watched,
)
from backslice.session.stop_sources import ClockStops, Mark, StopSource

__all__ = [
    "DEFAULT_BUDGET",
    "AtAddress",
    "AtFunction",
    "AtLine",
    "Breakpoint",
    "Breakpoints",
    "Cause",
    "Change",
    "ClockStops",
    "Debugger",
    "Direction",
    "Feature",
    "Listener",
    "Location",
    "Mark",
    "Site",
    "StopSource",
    "Stopped",
    "Watched",
    "parse_location",
]
