"""The alterations of optimised code that mean the same as an edit of the source.

An optimiser copies conditions, merges them, and builds what it learns from one into the code that
follows. So a condition is switched only if it exists once, and nothing in the function could have
been simplified with its outcome.
"""

from collections.abc import Iterator

from iced_x86 import ConditionCode, Mnemonic
from tree_sitter import Node

from backslice.analyses.altering.targets import machine_flow, syntax
from backslice.analyses.altering.targets.conditions import Condition, conditions_in
from backslice.analyses.altering.targets.knowledge import OptimiserKnowledge, is_plain
from backslice.analyses.altering.targets.listing import Listing, Op
from backslice.analyses.altering.targets.regions import invert_each, region_of, swap_exits
from backslice.analyses.altering.targets.syntax import extent, field
from backslice.analyses.altering.targets.target import Plan, Refusal
from backslice.replay.sandbox import Jump
from backslice.replay.timeline.probes import CodeProbe

_KNOWS = "the compiler may have built its outcome into the code that follows"
_RESHAPED = "the compiler has copied it, merged it with other code or removed it"
_EFFECTS = ("call_expression", "assignment_expression", "update_expression")
_BUILT_IN = (b"mem", b"str", b"stp", b"bzero", b"bcopy", b"__builtin", b"free", b"sprintf")


def plan_switch(listing: Listing, condition: Condition) -> Plan:
    if not syntax.enclosing_function(condition.construct):
        raise Refusal("its function cannot be parsed without expanding macros")
    if condition.is_loop:
        raise Refusal("the compiler rewrites the tests of loops")
    inner = syntax.descendants(condition.test)
    if len(condition.operands) > 1 or any(map(syntax.branches_by_itself, inner)):
        raise Refusal("the compiler reorders and merges the parts of a compound condition")
    if condition.is_expression and condition.is_operand_of_another:
        raise Refusal(_RESHAPED)
    comparison = _comparison(listing, condition)
    decisions = _decisions(listing, condition, comparison)
    knowledge = OptimiserKnowledge(listing, condition, comparison)
    _check_single_copy(listing, condition)
    loop = _loop_around(condition)
    if loop or comparison in listing.after([comparison]):
        _check_once_a_round(listing, condition, comparison, knowledge, loop)
    if knowledge.may_be_foreseen():
        raise Refusal("the compiler may skip the test where it can foresee the outcome")
    if knowledge.may_be_used():
        raise Refusal(_KNOWS)
    # Where two values are known to be equal, the compiler uses either in place of the other.
    if decisions[0].decoded.condition_code in (ConditionCode.E, ConditionCode.NE) and (
        any(loop or use.start_byte > condition.test.start_byte for use in knowledge.other_uses())
        or comparison.decoded.mnemonic not in (Mnemonic.CMP, Mnemonic.TEST, Mnemonic.AND)
        or machine_flow.reuses_compared(listing, comparison)
    ):
        raise Refusal(_KNOWS)
    if decisions[0].is_branch:
        return swap_exits(listing, region_of(listing, decisions))
    return invert_each(decisions)


def plan_suppression(listing: Listing, statement: Node) -> Plan:
    """Only a call that stands alone leaves nothing behind that the compiler could count on."""
    call = next(iter(syntax.parts(statement)), None)
    if statement.type != "expression_statement" or not call or call.type != "call_expression":
        raise Refusal("its effects are mixed with those of other statements")
    callee = call.children[0].text or b""
    inner = list(syntax.descendants(call))[1:]
    if callee.startswith(_BUILT_IN) or any(node.type in _EFFECTS for node in inner):
        raise Refusal("the compiler may have built its effects into the code that follows")
    calls = [op for op in listing.within(extent(statement)) if op.is_call]
    lines = extent(statement).lines
    if len(calls) != 1 or any(c.call and c.call.line in lines for c in listing.function.inlined):
        raise Refusal("the call was inlined, copied or turned into a jump")
    function = syntax.enclosing_function(statement)
    assert function is not None
    for node in syntax.descendants(function):
        is_twin = node.type == "call_expression" and node.children[0].text == callee
        if is_twin and not any(op.is_call for op in listing.within(extent(node))):
            raise Refusal("the compiler may have merged it with another call of the same function")
    (op,) = calls
    after = listing.ops.get(op.next)
    if after is None or after.is_padding or listing.preceding(after) != [op]:
        raise Refusal("the call may never return, so that no code follows it")
    return Plan(((Jump(op.address, op.next),),), (CodeProbe(op.address),))


def _tests_in(listing: Listing, ops: list[Op]) -> list[Op]:
    return [op for op in ops if machine_flow.flag_users(listing, op)]


def _comparison(listing: Listing, condition: Condition) -> Op:
    found = _tests_in(listing, listing.within(*condition.head))
    found = found or _converted(listing, condition)
    if len(found) != 1:
        raise Refusal(_RESHAPED if found else "it was optimised away")
    if listing.function.inlined_at(found[0].address) or "." in listing.function.name:
        raise Refusal("its function was inlined or specialised, perhaps without the test")
    return found[0]


def _converted(listing: Listing, condition: Condition) -> list[Op]:
    """gcc gives an `if` that became a conditional move the line of its arm, or of a later use.

    It still marks where the statement begins, and nothing else there must need a test.
    """
    starts = listing.statement_starts(extent(condition.construct))
    function = syntax.enclosing_function(condition.construct)
    if listing.unit.is_clang or condition.is_expression or len(starts) != 1 or function is None:
        return []
    for other in conditions_in(function):
        if other != condition and not _tests_in(listing, listing.within(*other.head)):
            return []
    found = [
        op
        for op in _tests_in(listing, list(_straight_from(listing, starts[0])))
        if all(user.is_choice for user in machine_flow.flag_users(listing, op))
    ]
    simple = ("expression_statement", "return_statement", "declaration")
    statements = [node for node in syntax.descendants(function) if node.type in simple]
    owners = [node for node in statements for op in found if extent(node).holds(op.point)]
    is_only_test = len(owners) == len(found) and all(map(is_plain, owners + condition.arms))
    return found if is_only_test else []


def _straight_from(listing: Listing, address: int) -> Iterator[Op]:
    op = listing.ops.get(address)
    while op and not op.is_call and op.successors == (op.next,):
        yield op
        op = listing.ops.get(op.next)
        op = op if op and len(listing.preceding(op)) == 1 else None


def _decisions(listing: Listing, condition: Condition, comparison: Op) -> list[Op]:
    """Every instruction that uses the flags of the condition's one comparison."""
    decisions = list(machine_flow.flag_users(listing, comparison))
    head = listing.within(*condition.head)
    if any(op not in decisions for op in head if op.is_branch or op.is_choice):
        raise Refusal(_RESHAPED)
    codes = {(op.decoded.condition_code - 1) // 2 for op in decisions}
    if len(codes) > 1 or not all(op.is_branch or op.is_choice for op in decisions):
        raise Refusal(_RESHAPED)
    if len(decisions) > 1 and any(op.is_branch for op in decisions):
        raise Refusal(_RESHAPED)
    if any(comparison not in machine_flow.run_up(listing, op) for op in decisions):
        raise Refusal(_RESHAPED)
    return decisions


def _statement_of(condition: Condition) -> Node:
    construct = condition.construct
    return next(filter(syntax.is_statement, [construct, *syntax.ancestors(construct)]), construct)


def _check_single_copy(listing: Listing, condition: Condition) -> None:
    lines = extent(condition.test).lines
    if any(each.call and each.call.line in lines for each in listing.function.inlined):
        raise Refusal(_RESHAPED)
    if len(listing.statement_starts(extent(_statement_of(condition)))) > 1:
        raise Refusal(_RESHAPED)
    # Another condition with no test of its own may have been merged into this one.
    inner = (node for arm in condition.arms for node in syntax.descendants(arm))
    for node in (*syntax.ancestors(condition.construct), *inner):
        test = field(node, "condition")
        if test and not any(op.decoded.rflags_modified for op in listing.within(extent(test))):
            raise Refusal(_RESHAPED)


def _loop_around(condition: Condition) -> Node | None:
    function = syntax.enclosing_function(condition.construct)
    loops = (node for node in syntax.ancestors(condition.construct) if node.type in syntax.LOOPS)
    return next((each for each in loops if syntax.enclosing_function(each) == function), None)


def _check_once_a_round(
    listing: Listing,
    condition: Condition,
    comparison: Op,
    knowledge: OptimiserKnowledge,
    loop: Node | None,
) -> None:
    """A call cannot be left out of any round. For a load, gcc's marks of statements show it."""
    if loop and knowledge.is_new_in_each_round(loop) and comparison in listing.after([comparison]):
        if knowledge.fresh and knowledge.fresh.type == "call_expression":
            return
        starts = listing.statement_starts(extent(_statement_of(condition)))
        is_marked = any(comparison in _straight_from(listing, start) for start in starts)
        if is_marked and not listing.unit.is_clang and not machine_flow.uses_vectors(listing):
            return
    raise Refusal("the compiler may have unrolled, split or vectorised the loop around it")
