"""Tells apart the jumps of several `?:` among a call's arguments, to which gcc gives one point.

gcc evaluates arguments from right to left. It may drop a test, but with these shapes it adds none:
so if there is a jump for every operand, their order says whose each is.
"""

from tree_sitter import Node

from backslice.analyses.altering.targets import syntax
from backslice.analyses.altering.targets.conditions import Condition, conditions_in
from backslice.analyses.altering.targets.listing import Op


def own_jumps(condition: Condition, jumps: list[Op]) -> list[Op]:
    """`jumps` are those of the whole expression. Empty if it cannot be told."""
    whole = condition.full_expression
    around = syntax.ancestors(condition.construct)
    arguments = next((node for node in around if node.type == "argument_list"), None)
    if arguments is None or any(op.tests_parity for op in jumps):
        return []
    ordered = [each for node in reversed(syntax.parts(arguments)) for each in conditions_in(node)]
    if len(ordered) != len(conditions_in(whole)) or not all(map(_is_orderly, ordered)):
        return []
    nodes = list(syntax.descendants(whole))
    owners = [each for each in ordered for _ in each.operands]
    is_all_counted = sum(map(syntax.branches_by_itself, nodes)) == len(owners) == len(jumps)
    if not is_all_counted or any(map(_may_hide_a_jump, nodes)):
        return []
    return [jump for jump, owner in zip(jumps, owners, strict=True) if owner == condition]


def _is_orderly(condition: Condition) -> bool:
    """It is an argument, or an arm of one.

    gcc may swap arms, so only one may hold another. It turns `a ? b < c : 0` into `a && b < c`.
    """
    arms = map(syntax.unwrapped, condition.arms)
    around = syntax.ancestors(condition.construct)
    outer = next(node for node in around if node.type != "parenthesized_expression")
    return (
        outer.type in ("argument_list", "conditional_expression")
        and not conditions_in(condition.test)
        and not any(syntax.is_comparison(arm) or syntax.is_negation(arm) for arm in arms)
        and sum(bool(conditions_in(arm)) for arm in condition.arms) <= 1
    )


def _may_hide_a_jump(node: Node) -> bool:
    kinds = ("cast_expression", "new_expression", "compound_statement")
    return syntax.looks_like_macro(node) or node.type in kinds
