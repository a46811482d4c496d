"""Finds the condition or statement that a location names, in every copy of its code."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath

from tree_sitter import Node

from backslice.analyses.altering.targets import optimised, suppressing, switching, syntax
from backslice.analyses.altering.targets.conditions import Condition, conditions_on
from backslice.analyses.altering.targets.listing import Listing, Op
from backslice.analyses.altering.targets.syntax import Extent, Point, extent
from backslice.analyses.altering.targets.target import UNOPTIMISED, Plan, Refusal, Target, Verb
from backslice.format.saved_sources import saved_sources
from backslice.program.dwarf import dwarf_file
from backslice.program.line_table import Unit, unit_at
from backslice.session import Debugger, Location
from backslice.session.branch_state import Feature
from backslice.symbols.descriptions import Function, Place
from backslice.terminal import printable_line

_NEARBY = 8
_COPIED = "the compiler has made several copies of it, perhaps simplified ones"
_REMEDIES = {
    Verb.SWITCH: "Give the condition an `if` statement of its own, or use `set` on a variable.",
    Verb.SUPPRESS: "Suppress another statement, or switch the condition that leads to it.",
}


@dataclass(frozen=True)
class _Subject:
    verb: Verb
    file: str
    node: Node
    """What the user is shown."""
    extents: Sequence[Extent]
    """Where its code comes from."""
    plan: Callable[[Listing, list[Op]], Plan]


class Targets(Feature):
    """Get the session's own with `debugger.state(Targets)`."""

    def __init__(self, debugger: Debugger) -> None:
        self._recording = debugger.recording
        self._code = debugger.symbols.code
        self._listings: dict[object, Listing] = {}
        self._found: dict[tuple[Verb, str, Extent], Target | Refusal] = {}

    def find(self, verb: Verb, location: Location) -> Target:
        place = Place(self._code.resolve_file(location.file), location.line)
        root = self._tree(place)
        if verb is Verb.SWITCH:
            subjects = self._conditions(root, place)
        else:
            subjects = [
                _statement(place.file, n) for n in suppressing.statements_on(root, place.line)
            ]
        if not subjects:
            raise Refusal(_nothing_there(verb, root, place))
        return self._target(_choose(subjects, place, location.column))

    def switchable(self, place: Place) -> list[Target | Refusal]:
        """Each condition on the line, outermost first."""
        found: list[Target | Refusal] = []
        try:
            subjects = self._conditions(self._tree(place), place)
        except Refusal as refusal:
            return [refusal]
        for subject in subjects:
            try:
                found.append(self._target(subject))
            except Refusal as refusal:
                found.append(refusal)
        return found

    def _conditions(self, root: Node, place: Place) -> list[_Subject]:
        found = [_condition(place.file, each) for each in conditions_on(root, place.line)]
        uses = (node for node in syntax.on_line(root, place.line) if _may_be_macro(node, place))
        return found or [_macro(place.file, use) for use in uses if self._branches_at(place, use)]

    def _branches_at(self, place: Place, use: Node) -> bool:
        start = extent(use).start
        listings = self._listings_of(place.file, use, [place.line])
        return any(op.is_branch and op.point == start for each in listings for op in each)

    def _tree(self, place: Place) -> Node:
        name, path = _name(place), self._code.sources.find(place.file).saved
        if path is None:
            raise Refusal(
                f"The recording has no copy of the source of {name}. Choose a line of your own "
                "code, or record again while the sources are in place."
            )
        if path.stat().st_size > syntax.MAX_SOURCE_BYTES:
            raise Refusal(f"The source of {name} is over {syntax.MAX_SOURCE_BYTES >> 20} MiB.")
        units = (self._unit(line.function) for line in self._code.line_code(place))
        unit = next((each for each in units if each), None)
        return syntax.parse(path, unit.is_cpp if unit else not place.file.endswith(".c"))

    def _unit(self, function: Function) -> Unit | None:
        path = dwarf_file(self._recording.folder, function.module)
        return unit_at(path, function.entry - function.module.bias) if path else None

    def _listings_of(self, file: str, node: Node, lines: Iterable[int]) -> list[Listing]:
        scope = extent(syntax.enclosing_function(node) or node)
        codes = chain.from_iterable(self._code.line_code(Place(file, line)) for line in lines)
        listings = []
        for function in {code.function.entry: code.function for code in codes}.values():
            key = (function.entry, function.module, file, scope)
            if key not in self._listings and (unit := self._unit(function)):
                self._listings[key] = Listing(function, unit, file, scope)
            if key in self._listings:
                listings.append(self._listings[key])
        return listings

    def _listings_near(self, subject: _Subject) -> list[Listing]:
        lines = extent(syntax.enclosing_function(subject.node) or subject.node).lines
        own = extent(subject.node).start.line
        nearby = [n for n in lines if abs(n - own) <= _NEARBY or n in (lines[0], lines[-1])]
        return self._listings_of(subject.file, subject.node, nearby)

    def _target(self, subject: _Subject) -> Target:
        key = (subject.verb, subject.file, extent(subject.node))
        if key not in self._found:
            try:
                self._found[key] = self._resolve(subject)
            except Refusal as refusal:
                self._found[key] = refusal
        if isinstance(found := self._found[key], Refusal):
            raise found
        return found

    def _resolve(self, subject: _Subject) -> Target:
        start, text = extent(subject.node).start, syntax.quote(subject.node)
        lines = sorted({line for each in subject.extents for line in each.lines})
        listings = self._listings_of(subject.file, subject.node, lines)
        # gdb drops a line of optimised code that shares its first address with a later one.
        listings = listings or self._listings_near(subject)
        refused = printable_line(
            f"Cannot {subject.verb.value} `{text}` at {_name(Place(subject.file, start.line))}"
        )
        points = {op.point for each in listings for op in each}
        if any(Point(line, 0) in points for line in lines):
            raise Refusal(
                f"{refused}: the debug information has no columns there. Rebuild with "
                "-gcolumn-info, and keep the line under 4,096 characters."
            )
        is_optimised = any(each.is_optimised for each in listings) or (
            not listings and self._is_near_optimised_code(Place(subject.file, start.line))
        )
        try:
            plan = _plan(subject, listings)
            # One in which it was simplified away has no code from its lines.
            if is_optimised and sum(len(_copies(n)) for n in self._listings_near(subject)) > 1:
                raise Refusal(_COPIED)
        except Refusal as reason:
            if is_optimised:
                raise Refusal(f"{refused} in optimised code: {reason}. {UNOPTIMISED}") from None
            raise Refusal(f"{refused}: {reason}. {_REMEDIES[subject.verb]}") from None
        function = max(listings, key=lambda each: bool(each.within(*subject.extents))).function
        notes = tuple(self._doubts(subject.file))
        is_detour = syntax.is_detour(subject.node)
        return Target(
            subject.verb, subject.file, *start, function.name, text, plan, notes, is_detour
        )

    def _is_near_optimised_code(self, place: Place) -> bool:
        program = next(each for each in self._recording.modules() if each.is_program)
        for site in self._code.resolve_line(place.file, 1):
            function = self._code.function_at(site.address, site.module or program)
            if function and (unit := self._unit(function)):
                return unit.is_optimised
        return False

    def _doubts(self, file: str) -> Iterable[str]:
        for source in saved_sources(self._recording.folder):
            if source.path == file and source.newer_than_binary:
                yield (
                    f"{PurePath(file).name} is newer than the program. If it was edited after the "
                    "build, other code was altered than it shows: rebuild and record again."
                )


def _plan(subject: _Subject, listings: list[Listing]) -> Plan:
    if subject.node.has_error or (subject.node.parent or subject.node).is_error:
        raise Refusal("its source cannot be parsed without expanding macros")
    # A line may also hold code of a lambda, or of the function around one.
    copies = [
        (listing, ops)
        for listing in listings
        for ops in _copies(listing)
        if _has_code(subject, listing, ops) and _is_own_function(subject.node, ops)
    ]
    if not copies:
        raise Refusal("it has no code: it is constant, cannot be reached or was optimised away")
    if len(copies) > 1 and any(listing.is_optimised for listing, _ in copies):
        raise Refusal(_COPIED)
    plans = [subject.plan(listing, ops) for listing, ops in copies]
    if len({len(plan.rules) for plan in plans}) > 1:
        raise Refusal("its copies were compiled in different ways")
    groups = zip(*(plan.rules for plan in plans), strict=True)
    return Plan(
        tuple(tuple(chain.from_iterable(group)) for group in groups),
        tuple(probe for plan in plans for probe in plan.probes),
    )


def _has_code(subject: _Subject, listing: Listing, ops: list[Op]) -> bool:
    if listing.is_optimised and any(map(listing.statement_starts, subject.extents)):
        return True
    return any(each.holds(op.point) for op in ops for each in subject.extents)


def _is_own_function(node: Node, ops: list[Op]) -> bool:
    """False for the code of a lambda that lies within `node`."""
    lambdas = (n for n in syntax.descendants(node) if n.type == "lambda_expression")
    return not any(all(extent(each).holds(op.point) for op in ops) for each in lambdas)


def _copies(listing: Listing) -> list[list[Op]]:
    """The source function's code, once for each time that it was inlined."""
    groups: dict[object, list[Op]] = {}
    for op in listing:
        if op.point is not None:
            calls = listing.function.inlined_at(op.address)
            groups.setdefault(calls[-1] if calls else None, []).append(op)
    return list(groups.values())


def _condition(file: str, condition: Condition) -> _Subject:
    def plan(listing: Listing, ops: list[Op]) -> Plan:
        if listing.is_optimised:
            return optimised.plan_switch(listing, condition)
        return switching.plan_switch(listing, condition, ops)

    reach = [extent(condition.full_expression)] if condition.is_expression else []
    return _Subject(Verb.SWITCH, file, condition.test, condition.head + reach, plan)


def _macro(file: str, use: Node) -> _Subject:
    def plan(listing: Listing, ops: list[Op]) -> Plan:
        if listing.is_optimised:
            raise Refusal("the condition is inside a macro")
        return switching.plan_macro(listing, use, ops)

    return _Subject(Verb.SWITCH, file, use, [extent(use)], plan)


def _statement(file: str, statement: Node) -> _Subject:
    def plan(listing: Listing, ops: list[Op]) -> Plan:
        if listing.is_optimised:
            return optimised.plan_suppression(listing, statement)
        return suppressing.plan_suppression(listing, statement, ops)

    return _Subject(Verb.SUPPRESS, file, statement, [extent(statement)], plan)


def _may_be_macro(node: Node, place: Place) -> bool:
    """A call of a function has no jump at its name, unless one of its arguments has."""
    return (
        node.type == "call_expression"
        and extent(node).start.line == place.line
        and node.children[0].type == "identifier"
        and not any(map(syntax.branches_by_itself, syntax.descendants(node)))
        and not any(map(syntax.branches_by_itself, syntax.ancestors(node)))
    )


def _choose(subjects: list[_Subject], place: Place, column: int | None) -> _Subject:
    """With a column, the innermost that holds it. Without, the one that holds all the others."""
    if column is not None:
        point = Point(place.line, column)
        for extents in (lambda s: [extent(s.node)], lambda s: s.extents):
            holding = [s for s in subjects if any(each.holds(point) for each in extents(s))]
            if holding:
                return holding[-1]
    elif all(extent(subjects[0].node).holds(extent(each.node).start) for each in subjects):
        return subjects[0]
    choices = ", ".join(
        f"{_name(Place(place.file, start.line))}:{start.column} for `{syntax.quote(each.node)}`"
        for each in subjects[:8]
        for start in [extent(each.node).start]
    )
    problem = "has several" if column is None else f"has nothing at column {column}"
    raise Refusal(printable_line(f"{_name(place)} {problem} to choose from. Write {choices}."))


def _nothing_there(verb: Verb, root: Node, place: Place) -> str:
    name = _name(place)
    if verb is Verb.SUPPRESS:
        return f"No statement begins at {name}. Give the line on which one begins."
    for node in syntax.on_line(root, place.line):
        if node.type in ("switch_statement", "for_range_loop") and (
            extent(node).start.line == place.line
        ):
            return (
                f"The statement at {name} has no condition that is true or false. "
                "Use `set` to change its value, or `suppress` to skip it."
            )
    return (
        f"There is no condition at {name}. Give the line of an `if`, `while`, `for` or `?:`, "
        "or use `suppress` to skip a statement."
    )


def _name(place: Place) -> str:
    return f"{printable_line(PurePath(place.file).name)}:{place.line}"
