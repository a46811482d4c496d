"""Writes expressions out for messages, with macros expanded: a condition reads as it is tested."""

from backslice.analyses.nulls.reading.clang_api import Kind, Node

_DEEPEST = 5
_LONGEST_STRING = 24
_WRAPPERS = (Kind.PARENTHESES, Kind.IMPLICIT, Kind.CAST)


def bare(node: Node) -> Node:
    """Without the parentheses and casts around it."""
    while node.kind in _WRAPPERS and (inner := node.operands):
        if node.kind == Kind.IMPLICIT and len(inner) > 1:
            break
        node = inner[-1]
    return node


def spell(node: Node, depth: int = 0, *, is_operand: bool = False) -> str:
    outer, node = node, bare(node)

    def inner(index: int) -> str:
        return spell(node.children[index], depth + 1, is_operand=True)

    match node.kind:
        case Kind.NAME:
            return node.name
        case Kind.INTEGER | Kind.FLOAT | Kind.SIZEOF:
            value = node.constant()
            return "NULL" if value == 0 and outer.is_pointer else str(value)
        case Kind.CHARACTER:
            return ascii(chr(int(node.constant() or 0) & 0xFF))
        case Kind.STRING:
            return node.name if len(node.name) <= _LONGEST_STRING else '"..."'
        case _ if depth > _DEEPEST:
            return "..."
        case Kind.MEMBER if node.children:
            base = node.children[0]
            if (address := bare(base)).kind == Kind.UNARY and address.operator == "&":
                return f"{spell(address.children[0], depth, is_operand=True)}.{node.name}"
            return f"{inner(0)}{'->' if base.is_pointer else '.'}{node.name}"
        case Kind.SUBSCRIPT:
            return f"{inner(0)}[{spell(node.children[1], depth + 1)}]"
        case Kind.CALL:
            arguments = (spell(each, depth + 3) for each in node.children[1:])
            return f"{inner(0)}({', '.join(arguments)})"
        case Kind.UNARY:
            operator = node.operator
            text = inner(0) + operator[1:] if operator[0] == "x" else operator + inner(0)
            return f"({text})" if is_operand and operator == "*" else text
        case Kind.BINARY | Kind.COMPOUND_ASSIGNMENT:
            operator = node.operator + "=" * (node.kind == Kind.COMPOUND_ASSIGNMENT)
            text = f"{inner(0)} {operator} {inner(1)}"
        case Kind.CONDITIONAL:
            text = f"{inner(0)} ? {inner(1)} : {inner(2)}"
        case _:
            return "..."
    return f"({text})" if is_operand else text
