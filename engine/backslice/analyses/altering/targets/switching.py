"""Inverts a condition in code that was not optimised.

Such code keeps its variables in memory and follows the source, so that either exit can be taken
in place of the other. The work is to know which jumps are the condition's own: gcc rewrites `?:`
even at -O0, and both compilers are loose about the points that they give to jumps.
"""

from tree_sitter import Node

from backslice.analyses.altering.targets import syntax
from backslice.analyses.altering.targets.arguments import own_jumps
from backslice.analyses.altering.targets.conditions import Condition
from backslice.analyses.altering.targets.listing import Listing, Op
from backslice.analyses.altering.targets.machine_flow import run_up
from backslice.analyses.altering.targets.regions import (
    TANGLED,
    Region,
    invert_each,
    region_of,
    swap_exits,
)
from backslice.analyses.altering.targets.syntax import Extent, extent
from backslice.analyses.altering.targets.target import Plan, Refusal

NO_TEST = "the compiler left no test for it: it is constant, or was turned into arithmetic"


def plan_switch(listing: Listing, condition: Condition, ops: list[Op]) -> Plan:
    """`ops` is one copy of the source function's code."""
    # Code that runs only when the test throws also has jumps, to destroy its temporaries.
    start = _at(ops, condition.head)[:1] or _at(ops, [extent(condition.full_expression)])[:1]
    reached = listing.after(start) | listing.before(start) | set(start)
    ops = [op for op in ops if op in reached]
    if condition.is_expression:
        return _plan_expression(listing, condition, ops)
    branches = [op for op in _at(ops, condition.head) if op.is_branch]
    branches += _at_closing_brace(listing, condition, ops)
    if not branches:
        raise Refusal(NO_TEST)
    region = region_of(listing, branches)
    for _, target in region.exits:
        landing = listing.ops.get(listing.destination(target))
        loops_back = landing in (region.first, *run_up(listing, region.first))
        if landing and not loops_back and extent(condition.test).holds(landing.point):
            raise Refusal(TANGLED)
    return swap_exits(listing, region)


def plan_macro(listing: Listing, use: Node, ops: list[Op]) -> Plan:
    """All of a macro's code has one point, so only a lone jump is sure to be a whole condition."""
    decisions = [op for op in ops if op.point == extent(use).start and _decides(op)]
    if len(decisions) != 1 or not decisions[0].is_branch:
        raise Refusal(f"the macro makes {len(decisions)} tests, which cannot be told apart")
    return swap_exits(listing, region_of(listing, decisions))


def _at(ops: list[Op], extents: list[Extent]) -> list[Op]:
    return [op for op in ops if any(each.holds(op.point) for each in extents)]


def _decides(op: Op) -> bool:
    return op.is_branch or op.is_choice


def _at_closing_brace(listing: Listing, condition: Condition, ops: list[Op]) -> list[Op]:
    """clang puts the jump of `do ... while` at the end of the body."""
    test = _at(ops, [extent(condition.test)])
    if condition.construct.type != "do_statement" or not listing.unit.is_clang or not test:
        return []
    last = [op for op in _at(ops, [extent(condition.arms[0])]) if op.address > test[0].address]
    return [op for op in last if op.is_branch]


def _plan_expression(listing: Listing, condition: Condition, ops: list[Op]) -> Plan:
    if condition.is_operand_of_another:
        raise Refusal("it is part of another condition, with which the compiler merges it")
    if listing.unit.is_clang:
        return _plan_clang_expression(listing, condition, ops)
    decisions = [op for op in _at(ops, condition.head) if _decides(op)]
    strays = [op for op in _at(ops, _outer_tokens(condition)) if _decides(op)]
    count = len(condition.operands)
    if strays:
        decisions = sorted(decisions + strays, key=lambda op: op.address)
        if _has_rivals(condition) or sum(not op.tests_parity for op in decisions) > count:
            return _plan_argument(listing, condition, ops)
    if not decisions:
        raise Refusal(NO_TEST)
    nested = [n for each in condition.operands for n in list(syntax.descendants(each))[1:]]
    branches = [op for op in decisions if op.is_branch]
    if not branches:
        if len(decisions) > 1 or count > 1 or any(map(_is_truth, nested)):
            raise Refusal(NO_TEST)
        return invert_each(decisions)
    region = region_of(listing, branches)
    if any(map(syntax.branches_by_itself, [*condition.operands, *nested])):
        raise Refusal(TANGLED)
    if len(region.deciding) != count and not _is_plain(condition, region, decisions):
        raise Refusal(TANGLED)
    return swap_exits(listing, region)


def _plan_argument(listing: Listing, condition: Condition, ops: list[Op]) -> Plan:
    code = _at(ops, [extent(condition.full_expression), *_outer_tokens(condition)])
    jumps = own_jumps(condition, [op for op in code if op.is_branch])
    if not jumps:
        raise Refusal(TANGLED)
    return swap_exits(listing, region_of(listing, jumps))


def _plan_clang_expression(listing: Listing, condition: Condition, ops: list[Op]) -> Plan:
    # Whatever begins where this does has its jump at the same point.
    start = extent(condition.construct).start
    for outer in syntax.ancestors(condition.construct):
        if outer.type == "conditional_expression" and extent(outer).start == start:
            raise Refusal(TANGLED)
    decisions = [op for op in _at(ops, condition.head) if _decides(op)]
    if not decisions:
        raise Refusal(NO_TEST)
    region = region_of(listing, decisions)
    if decisions[-1].is_branch:
        return swap_exits(listing, region)
    if [op for op, _ in region.exits] != decisions[-1:] or decisions[-1].point != start:
        raise Refusal(TANGLED)
    return invert_each(decisions[-1:])


def _outer_tokens(condition: Condition) -> list[Extent]:
    """The calls and operators around a `?:`, to which gcc may attribute its jumps."""
    found: list[Node] = []
    node, outermost = condition.construct, condition.full_expression
    while node != outermost and node.parent:
        node = node.parent
        if not syntax.branches_by_itself(node):
            found += (child for child in node.children if not child.is_named)
        if node.type in ("call_expression", "init_declarator"):
            found.append(node.children[0])
    if node.parent and node.parent.type == "return_statement":
        found += (node.parent.children[0], node.parent.children[-1])
    return [extent(each) for each in found]


def _has_rivals(condition: Condition) -> bool:
    """Whether anything else in the same expression makes a decision."""
    own = extent(condition.test)
    return any(
        (_is_truth(node) or syntax.looks_like_macro(node))
        and node != condition.construct
        and not own.holds(extent(node).start)
        for node in syntax.descendants(condition.full_expression)
    ) or any(syntax.branches_by_itself(n) for n in syntax.ancestors(condition.construct))


def _is_truth(node: Node) -> bool:
    return syntax.branches_by_itself(node) or syntax.is_comparison(node) or syntax.is_negation(node)


def _is_plain(condition: Condition, region: Region, decisions: list[Op]) -> bool:
    """Whether the jumps must be the test's own, although there is not one for each operand."""
    if any(op.is_choice and op not in region.ops for op in decisions):
        return False
    if len(region.deciding) > len(condition.operands):  # From a macro, in the test or in an arm.
        arms = [node for arm in condition.arms for node in syntax.descendants(arm)]
        return not any(_is_truth(node) or node.type == "call_expression" for node in arms)
    return not any(syntax.branches_by_itself(n) for n in syntax.ancestors(condition.construct))
