"""Puts warnings and their paths into words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from backslice.analyses.nulls import ir
from backslice.analyses.nulls.arguments import OPTION_READERS
from backslice.analyses.nulls.library import MAPS_ZEROS, NULL_FIELDS
from backslice.analyses.nulls.program import Program
from backslice.analyses.nulls.qualifiers import Edge
from backslice.analyses.nulls.symbolic.path_state import Step
from backslice.analyses.nulls.symbolic.witness import Witness
from backslice.findings.finding import Chain, Hop, Place
from backslice.findings.text import read_source

RULE_SUMMARY = "A pointer that may be null is dereferenced."
MOST_CONDITIONS = 40


@dataclass(frozen=True)
class NullReport:
    place: Place
    message: str
    chains: tuple[Chain, ...]
    """The null's way back to its origin, with the conditions between, and then those before it."""
    conditions: tuple[Hop, ...] = ()
    """In the order in which they are met."""
    stack: tuple[Place, ...] = ()
    """At the use, innermost first. The outermost function is where the path starts."""
    assumption: str = ""
    """What the path takes for granted about the callers of that function."""


class Reporter:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._lines = cache(lambda file: text.lines if (text := read_source(Path(file))) else [])

    def identity(self, use: str) -> tuple[str, int, str]:
        """A header's function, or a macro's argument, is translated more than once."""
        site = self._program.site(use)
        return site.file, site.line, site.text

    def confirmed(self, witness: Witness) -> NullReport:
        origin, *moves, use = witness.flow
        shown = {
            (s.site, s.detail, s.callers): s
            for s in witness.conditions
            if s.time != origin.time or s.site != origin.site
        }
        conditions = list(shown.values())[-MOST_CONDITIONS:]
        between = [*moves, *(each for each in conditions if each.time >= origin.time)]
        between.sort(key=lambda step: step.time)
        hops = [self._hop(step) for step in (origin, *between, use)]
        if (
            moves
            and self._is_same_line(origin.site, moves[0].site)
            and self._program.site(origin.site).text == ir.NULL_CONSTANT
        ):
            hops = hops[1:]
        chains = [Chain(tuple(reversed(hops)), title="The null's path")]
        if before := [self._hop(each) for each in conditions if each.time < origin.time]:
            chains.append(Chain(tuple(reversed(before)), title="The conditions before it"))
        place = self._place(use.site)
        stack = (place, *map(self._place, reversed(use.callers)))
        message = self._message(use.site, "can be")
        root, assumption = ir.function_of((*use.callers, use.site)[0]), ""
        is_conditional = witness.rests_on_arguments or witness.rests_on_memory
        if is_conditional and not self._program.is_main(root):
            assumption = (
                f"That is if `{stack[-1].function}` can be called so that these conditions hold."
            )
        hops = list(map(self._hop, conditions))
        return NullReport(place, message, tuple(chains), tuple(hops), stack, assumption)

    def unconfirmed(self, use: str, flow: Sequence[Edge]) -> NullReport:
        origin = flow[0].source
        hops = [Hop(self._place(origin), note=self._origin_note(origin, ""))]
        for edge in flow[:-1]:
            if edge.site and edge.site != origin:
                text = self._program.site(edge.site).text
                verb = "is returned by" if edge.target.endswith(">") else "flows to"
                hops.append(Hop(self._place(edge.site), note=f"null {verb} `{text}`"))
        hops.append(Hop(place := self._place(use), note=self._use_note(use)))
        chain = Chain(tuple(reversed(hops)), title="The flow that types allow")
        return NullReport(place, self._message(use, "might be"), (chain,), stack=(place,))

    def _is_same_line(self, first: str, second: str) -> bool:
        return self.identity(first)[:2] == self.identity(second)[:2]

    def _place(self, name: str) -> Place:
        site, function = self._program.site(name), self._program.body(ir.function_of(name))
        lines = self._lines(site.file)
        text = lines[site.line - 1] if 0 < site.line <= len(lines) else None
        return Place(site.file, site.line, function=function.name, text=text)

    def _message(self, use: str, certainty: str) -> str:
        site = self._program.site(use)
        return f"`{site.text}` {site.demand}, and {certainty} null."

    def _use_note(self, use: str) -> str:
        site = self._program.site(use)
        return f"`{site.text}` {site.demand}"

    def _origin_note(self, origin: str, outcome: str) -> str:
        text = self._program.site(origin).text
        if outcome:
            return f"`{text}` {outcome}, so the pointer is null"
        if text in ("calloc", "memset", "bzero", "strsep", *MAPS_ZEROS, *NULL_FIELDS):
            return f"`{text}` leaves it null"
        if text in OPTION_READERS:
            return f"`{text}` sets `optarg` to null, unless an option has a value"
        return text if " " in text else f"`{text}` returns null"

    def _hop(self, step: Step) -> Hop:
        text = self._program.site(step.site).text
        notes = {
            "origin": self._origin_note(step.site, step.detail),
            "ended": text + f", here at index {step.detail}" * bool(step.detail),
            "assigned": f"`{text}` is set to null",
            "passed": f"null is passed to `{text}` as `{step.detail}`",
            "returned": f"`{text}` returns null",
            "condition": f"`{text}` {step.detail}",
            "use": self._use_note(step.site),
        }
        callers = tuple(map(self._place, reversed(step.callers)))
        return Hop(self._place(step.site), note=notes[step.kind], callers=callers)
