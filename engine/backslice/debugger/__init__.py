"""A debugging session: breakpoints, stepping and named moments, over a timeline and symbols."""

from backslice.debugger.breakpoints import Breakpoints
from backslice.debugger.debugger import DEFAULT_BUDGET, Debugger
from backslice.debugger.locations import Location, parse_location
from backslice.debugger.records import (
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
from backslice.debugger.stop_sources import ClockStops, Mark, StopSource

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
    "Listener",
    "Location",
    "Mark",
    "Site",
    "StopSource",
    "Stopped",
    "Watched",
    "parse_location",
]
