"""The few alterations of optimised code that mean the same as an edit of the source.

An optimiser copies conditions, merges them, and builds what it learns from one into the code that
follows. So a condition is switched only if it exists once, and nothing in the function could have
been simplified with its outcome.
"""

from collections.abc import Iterator

from iced_x86 import (
    ConditionCode,
    FlowControl,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    Register,
    RegisterExt,
)
from tree_sitter import Node

from backslice.altering.targets import syntax
from backslice.altering.targets.conditions import Condition
from backslice.altering.targets.listing import Listing, Op
from backslice.altering.targets.records import Plan, Refusal
from backslice.altering.targets.regions import invert_each, region_of, swap_exits
from backslice.altering.targets.syntax import extent, field
from backslice.branching import Jump
from backslice.timeline.probes import CodeProbe

_KNOWS = "the compiler may have built its outcome into the code that follows"
_RESHAPED = "the compiler has copied it, merged it with other code or removed it"
_ARGUMENTS = {Register.RDI, Register.RSI, Register.RDX, Register.RCX, Register.R8, Register.R9}
_EFFECTS = ("call_expression", "assignment_expression", "update_expression")
_BUILT_IN = (b"mem", b"str", b"stp", b"bzero", b"bcopy", b"__builtin", b"free", b"sprintf")
_INFO = InstructionInfoFactory()


def plan_switch(listing: Listing, condition: Condition) -> Plan:
    if condition.is_loop:
        raise Refusal("the compiler rewrites the tests of loops")
    if len(condition.operands) > 1 or any(map(syntax.branches_by_itself, _within(condition))):
        raise Refusal("the compiler reorders and merges the parts of a compound condition")
    if condition.is_expression and condition.is_operand_of_another:
        raise Refusal(_RESHAPED)
    decisions = _decisions(listing, condition)
    if not decisions:
        raise Refusal("it was optimised away")
    _check_single_copy(listing, condition, decisions)
    _check_nothing_learned(listing, condition)
    first = decisions[0]
    if first.decoded.condition_code in (ConditionCode.E, ConditionCode.NE):
        _check_equality(listing, condition, first)
    if first.is_branch:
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


def _within(condition: Condition) -> Iterator[Node]:
    return syntax.descendants(condition.test)


def _decisions(listing: Listing, condition: Condition) -> list[Op]:
    """Every instruction that uses the flags of the condition's one comparison."""
    head = listing.within(*condition.head)
    users = {tuple(_flag_users(listing, op)) for op in head if op.decoded.rflags_modified} - {()}
    if len(users) > 1:
        raise Refusal(_RESHAPED)
    decisions = list(users.pop()) if users else []
    if any(op not in decisions for op in head if op.is_branch or op.is_choice):
        raise Refusal(_RESHAPED)
    codes = {(op.decoded.condition_code - 1) // 2 for op in decisions}
    if len(codes) > 1 or not all(op.is_branch or op.is_choice for op in decisions):
        raise Refusal(_RESHAPED)
    if len(decisions) > 1 and any(op.is_branch for op in decisions):
        raise Refusal(_RESHAPED)
    return decisions


def _flag_users(listing: Listing, setter: Op) -> list[Op]:
    seen: set[Op] = set()
    pending = [] if setter.is_call else listing.following(setter)
    while pending:
        op = pending.pop()
        if op not in seen:
            seen.add(op)
            if not op.decoded.rflags_modified and not op.is_call:
                pending += listing.following(op)
    return sorted((op for op in seen if op.decoded.rflags_read), key=lambda op: op.address)


def _check_single_copy(listing: Listing, condition: Condition, decisions: list[Op]) -> None:
    function, first = listing.function, decisions[0]
    if function.inlined_at(first.address) or "." in function.name:
        raise Refusal("its function was inlined or specialised, perhaps without the test")
    source = syntax.enclosing_function(condition.construct)
    loops = [
        node
        for node in syntax.ancestors(condition.construct)
        if node.type in syntax.LOOPS and syntax.enclosing_function(node) == source
    ]
    if loops or first in listing.after([first]):
        raise Refusal("the compiler may have unrolled, split or vectorised the loop around it")
    if not condition.is_expression and listing.statement_starts(extent(condition.construct)) > 1:
        raise Refusal(_RESHAPED)
    # Another condition with no test of its own may have been merged into this one.
    outer = [n for n in syntax.ancestors(condition.construct) if field(n, "condition")]
    inner = [n for arm in condition.arms for n in syntax.descendants(arm) if field(n, "condition")]
    for node in outer + inner:
        test = field(node, "condition")
        assert test is not None
        if not any(op.decoded.rflags_modified for op in listing.within(extent(test))):
            raise Refusal(_RESHAPED)


def _check_nothing_learned(listing: Listing, condition: Condition) -> None:
    """Knowing a value's range lets the compiler simplify most uses of it, but not a copy."""
    function = syntax.enclosing_function(condition.construct)
    body = field(function, "body") if function else None
    assert body is not None
    names = _related_names(body, condition.test)
    inlined = {call.call.line for call in listing.function.inlined if call.call}
    own = extent(condition.test)
    if not inlined.isdisjoint(own.lines):
        raise Refusal(_RESHAPED)
    for node in syntax.descendants(body):
        if node.type in ("identifier", "field_identifier") and node.text in names:
            start = extent(node).start
            if not own.holds(start) and (start.line in inlined or not _is_only_passed_on(node)):
                raise Refusal(_KNOWS)


def _names(node: Node) -> set[bytes | None]:
    found = (n for n in syntax.descendants(node) if n.type in ("identifier", "field_identifier"))
    return {n.text for n in found if n.parent and field(n.parent, "function") != n}


def _related_names(body: Node, test: Node) -> set[bytes | None]:
    """The test's variables, and those that they were computed from or flow into."""
    groups = [
        _names(node)
        for node in syntax.descendants(body)
        if node.type in ("assignment_expression", "init_declarator")
    ]
    names = _names(test)
    while fresh := [group for group in groups if group & names and not group <= names]:
        names = names.union(*fresh)
    return names


def _is_only_passed_on(node: Node) -> bool:
    for outer in syntax.ancestors(node):
        if field(outer, "condition") == node:
            return False
        if outer.type in ("argument_list", "return_statement", "expression_statement"):
            return True
        if outer.type == "declaration":
            return True
        is_sum = syntax.operator(outer) in ("+", "-", "*", "=", "+=", "-=", "*=", "++", "--")
        is_copy = outer.type in (
            *("parenthesized_expression", "init_declarator", "conditional_expression"),
            *("field_expression", "pointer_declarator"),
        )
        if not is_copy and not is_sum:
            return False
        node = outer
    return False


def _check_equality(listing: Listing, condition: Condition, decision: Op) -> None:
    """Where two values are known to be equal, the compiler uses either in place of the other."""
    function = syntax.enclosing_function(condition.construct)
    assert function is not None
    names, end = _related_names(function, condition.test), condition.test.end_byte
    later = (n for n in syntax.descendants(function) if n.start_byte >= end)
    if any(n.type in ("identifier", "field_identifier") and n.text in names for n in later):
        raise Refusal(_KNOWS)
    comparison = decision
    while not comparison.decoded.rflags_modified:
        if len(listing.preceding(comparison)) != 1:
            raise Refusal(_RESHAPED)
        comparison = listing.preceding(comparison)[0]
    if comparison.decoded.mnemonic not in (Mnemonic.CMP, Mnemonic.TEST):
        raise Refusal(_KNOWS)
    compared = {register for register, _ in _registers(comparison)} - {Register.RSP, Register.RIP}
    for op in listing.before([comparison]):  # Copies of them count too.
        if op.decoded.mnemonic == Mnemonic.MOV and compared & {r for r, _ in _registers(op)}:
            compared |= {register for register, _ in _registers(op)} - {Register.RSP}
    if any(_is_read_after(listing, comparison, register) for register in compared):
        raise Refusal(_KNOWS)


def _registers(op: Op) -> list[tuple[int, int]]:
    used = _INFO.info(op.decoded).used_registers()
    return [(RegisterExt.full_register(each.register), each.access) for each in used]


def _is_read_after(listing: Listing, start: Op, register: int) -> bool:
    seen: set[Op] = set()
    pending = listing.following(start)
    while pending:
        op = pending.pop()
        if op in seen:
            continue
        seen.add(op)
        accesses = {access for each, access in _registers(op) if each == register}
        leaves = op.is_call or (op.is_jump and op.target not in listing.ops)
        is_returned = op.decoded.flow_control == FlowControl.RETURN and register == Register.RAX
        if accesses - {OpAccess.WRITE} or is_returned or (leaves and register in _ARGUMENTS):
            return True
        if not accesses:
            pending += listing.following(op)
    return False
