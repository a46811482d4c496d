"""Skips a statement in code that was not optimised."""

from collections.abc import Iterator

from tree_sitter import Node

from backslice.analyses.altering.targets import syntax
from backslice.analyses.altering.targets.edges import edge_probe
from backslice.analyses.altering.targets.listing import Listing, Op
from backslice.analyses.altering.targets.syntax import Extent, extent, field
from backslice.analyses.altering.targets.target import Plan, Refusal
from backslice.model import Address
from backslice.replay.sandbox import Divert, Jump
from backslice.replay.timeline.probes import CodeProbe

_JUMPS = (
    "return_statement",
    "break_statement",
    "continue_statement",
    "goto_statement",
    "throw_statement",
    "co_return_statement",
)
_WRAPPERS = ("compound_statement", "labeled_statement", "case_statement", "attributed_statement")
_PLAIN_TYPES = ("primitive_type", "sized_type_specifier", "enum_specifier")
_NO_SEQUEL = "the compiler left out the code that would follow it, as that could not be reached"


def statements_on(root: Node, line: int) -> list[Node]:
    """Those that begin on the line, outermost first; else the simple one that spans it."""
    found = [
        node
        for node in syntax.on_line(root, line)
        if syntax.is_statement(node)
        and node.type not in _WRAPPERS
        and syntax.enclosing_function(node)
        and not _is_in_header(node)
    ]
    starting = [node for node in found if extent(node).start.line == line]
    simple = ("expression_statement", "declaration", *_JUMPS)
    return starting or [node for node in found[-1:] if node.type in simple]


def plan_suppression(listing: Listing, statement: Node, ops: list[Op]) -> Plan:
    """`ops` is one copy of the source function's code."""
    _check_skippable(statement, listing.unit.is_cpp)
    own = _code_of(listing, extent(statement), ops)
    if not own:
        raise Refusal("it has no code")
    entry, members = own[0], set(own)
    reached = listing.after([entry]) | {entry}
    live = [op for op in own if op in reached]  # The rest handles exceptions.
    sequel = _sequel(listing, statement, live, ops)
    ways_in = [
        (source, op)
        for op in live
        for source in listing.preceding(op)
        if source not in members and (op is entry or listing.preceding(source))
    ]
    if all(op is entry for _, op in ways_in) and members.isdisjoint(listing.preceding(entry)):
        return Plan(((Jump(entry.address, sequel),),), (CodeProbe(entry.address),))
    # A loop comes back to its own start, and that is no new execution of the statement.
    if len({listing.destination(op.address) for _, op in ways_in}) != 1:
        raise Refusal("other code jumps into the middle of it")
    if _is_labelled(statement) or any(source.is_call for source, _ in ways_in):
        raise Refusal("its start cannot be told from its next round")
    rules = tuple(Divert(source.address, op.address, sequel) for source, op in ways_in)
    return Plan((rules,), tuple(edge_probe(source, op.address) for source, op in ways_in))


def _is_in_header(node: Node) -> bool:
    parent = node.parent
    if parent is None or parent.type in ("condition_clause", "init_statement"):
        return True
    return parent.type == "for_statement" and field(parent, "body") != node


def _is_labelled(statement: Node) -> bool:
    labels = ("labeled_statement", "case_statement")
    return statement.parent is not None and statement.parent.type in labels


def _check_skippable(statement: Node, is_cpp: bool) -> None:
    if statement.type != "declaration":
        return
    for declarator in statement.children_by_field_name("declarator"):
        if declarator.type != "init_declarator" and not is_cpp:
            if any(node.type == "array_declarator" for node in syntax.descendants(declarator)):
                raise Refusal("it may make room for an array, which later code needs")
            continue
        name, kind = field(declarator, "declarator") or declarator, field(statement, "type")
        is_plain = kind is not None and kind.type in _PLAIN_TYPES
        if is_cpp and name.type != "pointer_declarator" and not is_plain:
            raise Refusal("it may construct an object, which would still be used and destroyed")
        if name.type == "reference_declarator":
            raise Refusal("it binds a reference, which later code needs")


def _code_of(listing: Listing, span: Extent, ops: list[Op]) -> list[Op]:
    """Code with no point of its own, such as an inlined call's, goes with what is around it."""
    pointed = [op for op in ops if span.holds(op.point)]
    lines = span.lines
    inlined = [call for call in listing.function.inlined if call.call and call.call.line in lines]
    own = set(pointed)
    own.update(op for op in listing if any(call.covers(op.address) for call in inlined))
    pointless: list[Op] = []
    for op in listing:
        if op.point is None and op not in own:
            # Only what runs straight into the statement, as a jump table's code does not.
            pointless = [*pointless, op] if op.successors == (op.next,) else []
            continue
        if op in own and listing.unit.is_clang:
            own.update(pointless)
        pointless = []
    return sorted(own, key=lambda op: op.address)


def _sequel(listing: Listing, statement: Node, own: list[Op], ops: list[Op]) -> Address:
    """Where the run would go on if the statement were empty."""
    members = set(own)
    exits = [
        (op, target)
        for op in own
        for target in op.successors
        if listing.ops.get(target) not in members
    ]
    leaves = any(map(_may_leave, syntax.descendants(statement)))
    ends = {listing.destination(target) for _, target in exits}
    # A call may never return, and then the code after it is some other statement's.
    if not leaves and len(ends) == 1 and not all(op.is_call for op, _ in exits):
        return exits[0][1]
    zones = list(_zones_after(statement))
    if statement.type not in _JUMPS:
        for op, target in exits:
            if _leads_to(listing, target, zones, ops) or _is_known_to_return(listing, op, zones):
                return target
    if listing.unit.is_cpp and _may_have_destructors(statement):
        raise Refusal("the objects that it leaves behind might not be destroyed")
    for zone, is_brace in zones:
        if not is_brace and (code := _code_of(listing, extent(zone), ops)):
            return _entry_of(listing, code).address
        if not is_brace and not _needs_no_code(zone):
            break
        if is_brace and _ends_void_function(zone):
            closing = [op for op in ops if extent(zone).holds(op.point)]
            if closing:
                return closing[0].address
    raise Refusal(_NO_SEQUEL)


def _may_leave(node: Node) -> bool:
    """What looks like a call may be a macro that returns."""
    inner = [each.type for each in syntax.parts(node)]
    is_bare = inner in (["call_expression"], ["identifier"])
    return node.type in _JUMPS or (node.type == "expression_statement" and is_bare)


def _is_known_to_return(listing: Listing, op: Op, zones: list[tuple[Node, bool]]) -> bool:
    """The function's closing code has no other way in, so the compiler made it for this one."""
    after = listing.ops.get(op.next)
    if after is None or not op.is_call or listing.preceding(after) != [op]:
        return False
    return any(extent(zone).holds(after.point) for zone, is_brace in zones if is_brace)


def _entry_of(listing: Listing, code: list[Op]) -> Op:
    """A loop may be entered at its test, which lies after its body."""
    members = set(code)
    entries = [op for op in code if not members.issuperset(listing.preceding(op))]
    if not listing.preceding(code[0]) or code[0] in entries:
        return code[0]
    if len({listing.destination(op.address) for op in entries}) != 1:
        raise Refusal(_NO_SEQUEL)
    return entries[0]


def _leads_to(
    listing: Listing, target: Address, zones: list[tuple[Node, bool]], ops: list[Op]
) -> bool:
    """Whether `target` is where the first code after the statement begins."""
    passed = listing.passage(target)
    for zone, is_brace in zones:
        code = _code_of(listing, extent(zone), ops)
        is_reached = not set(passed).isdisjoint(code)
        if is_reached and not is_brace:
            return listing.destination(_entry_of(listing, code).address) == passed[-1].address
        if is_reached:
            return zone.parent != _body_of(zone) or _ends_void_function(zone)
        if not is_brace and (code or not _needs_no_code(zone)):
            return False
    return False


def _zones_after(statement: Node) -> Iterator[tuple[Node, bool]]:
    """What follows in the order of execution, each with whether it is a closing brace."""
    node = statement
    while (parent := node.parent) is not None and parent.type not in syntax.FUNCTIONS:
        if parent.type in ("compound_statement", "case_statement") or "preproc" in parent.type:
            later = (each for each in syntax.parts(parent) if each.start_byte >= node.end_byte)
            yield from ((each, False) for each in later if each.type != "preproc_else")
            if parent.type == "compound_statement":
                yield parent.children[-1], True
        elif parent.type in syntax.LOOPS:
            ahead = (field(parent, name) for name in ("update", "condition"))
            yield from ((each, False) for each in ahead if each and not _is_constant(each))
            if parent.type != "for_range_loop" and not _runs_once(parent):
                yield field(parent, "body") or parent, False
            if not _runs_once(parent):
                return
        elif not syntax.is_statement(parent) and parent.type != "else_clause":
            return
        node = parent


def _is_constant(condition: Node) -> bool:
    return all(node.type in ("number_literal", "true", "false") for node in _bare(condition))


def _runs_once(loop: Node) -> bool:
    condition = field(loop, "condition")
    return condition is not None and [n.text for n in _bare(condition)] in ([b"0"], [b"false"])


def _bare(condition: Node) -> list[Node]:
    inner = field(condition, "value") if condition.type == "condition_clause" else None
    return syntax.operands(inner or condition)


def _needs_no_code(node: Node) -> bool:
    if node.type in ("compound_statement", "case_statement", "labeled_statement"):
        inner = (each for each in syntax.parts(node) if syntax.is_statement(each))
        return all(map(_needs_no_code, inner))
    if node.type == "declaration":
        return not any(each.type == "init_declarator" for each in node.named_children)
    return node.type == "expression_statement" and not syntax.parts(node)


def _body_of(node: Node) -> Node | None:
    function = syntax.enclosing_function(node)
    return field(function, "body") if function else None


def _ends_void_function(brace: Node) -> bool:
    function = syntax.enclosing_function(brace)
    if function is None or brace.parent != _body_of(brace):
        return False
    kind, declarator = field(function, "type"), field(function, "declarator")
    is_direct = declarator is not None and declarator.type == "function_declarator"
    return is_direct and (kind is None or kind.text == b"void")


def _may_have_destructors(statement: Node) -> bool:
    """Whether going on from the statement leaves a block that has declared an object."""
    node = statement
    while (parent := node.parent) is not None and parent.type not in syntax.FUNCTIONS:
        siblings = syntax.parts(parent)
        if parent.type == "compound_statement" and siblings[-1] != node:
            return False
        for each in siblings:
            if each.type == "declaration" and each != statement:
                try:
                    _check_skippable(each, is_cpp=True)
                except Refusal:
                    return True
        node = parent
    return False
