"""Generates small C programs, and slices them by interpreting their statements.

It shares nothing with the engine: each cell of memory simply carries the set of lines that it
depends on. A program has one statement to a line, and is compiled without optimisation.
"""

import random
from dataclasses import dataclass, field

SCALARS = ("a", "b", "c", "d", "e")
SIZE = 4
MASK = 0xFFFFFFFF
OPERATORS = {
    "+": lambda left, right: (left + right) & MASK,
    "-": lambda left, right: (left - right) & MASK,
    "*": lambda left, right: (left * right) & MASK,
}


@dataclass
class Statement:
    """Expressions are numbers, names, ("cell", INDEX), ("*p",) and (OPERATOR, LEFT, RIGHT)."""

    kind: str
    target: object = None
    value: object = None
    body: list = field(default_factory=list)
    otherwise: list = field(default_factory=list)
    line: int = 0


class Generator:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.loops = 0

    def program(self):
        helper = self.block(depth=1, calls=False, in_loop=False)
        names = [*SCALARS, *(("cell", index) for index in range(SIZE))]
        start = [Statement("assign", name, self.chance.randrange(1, 50)) for name in names]
        start.append(Statement("point", value=0))
        blocks = [self.block(depth=2, calls=True, in_loop=False) for _ in range(4)]
        return helper, start + [each for block in blocks for each in block]

    def place(self, name):
        return self.chance.choice([name, name, ("cell", name), ("*p",)])

    def expression(self):
        # Distinct operands, so that the compiler has nothing to cancel.
        left, right = self.chance.sample(SCALARS, 2)
        other = self.chance.choice([right, ("cell", right), self.chance.randrange(3, 100, 2)])
        operator = self.chance.choice(list(OPERATORS))
        computed = (operator, self.place(left), other)
        return self.chance.choice([computed, computed, self.place(left), self.chance.randrange(99)])

    def block(self, depth, calls, in_loop):
        return [self.statement(depth, calls, in_loop) for _ in range(self.chance.randint(2, 4))]

    def statement(self, depth, calls, in_loop):
        kinds = ["assign"] * 5 + ["point"] + ["if", "if", "loop"] * (depth > 0)
        kind = self.chance.choice(kinds + ["call"] * calls + ["break"] * in_loop)
        name = self.chance.choice(SCALARS)
        if kind == "assign":
            target, value = self.place(name), self.expression()
            return Statement(kind, target, 7 if value == target else value)
        if kind == "if":
            arms = [self.block(depth - 1, calls, in_loop=False) for _ in range(2)]
            return Statement(
                kind, None, self.place(name), arms[0], self.chance.choice([[], arms[1]])
            )
        if kind == "loop":
            self.loops += 1
            return Statement(kind, f"n{self.loops}", name, self.block(depth - 1, calls, True))
        return Statement(kind, value=name)


def text_of(expression):
    match expression:
        case ("cell", index):
            return f"cell[{index} % {SIZE}]"
        case ("*p",):
            return "*p"
        case (operator, left, right):
            return f"{text_of(left)} {operator} {text_of(right)}"
    return str(expression)


def source_of(helper, main, loops):
    """Also notes each statement's line."""
    counters = "".join(f", n{number + 1}" for number in range(loops))
    lines = [f"unsigned {', '.join(SCALARS)}, cell[{SIZE}], *p{counters};"]

    def write(block):
        for each in block:
            each.line = len(lines) + 1
            value = text_of(each.value)
            if each.kind == "assign":
                lines.append(f"{text_of(each.target)} = {value};")
            elif each.kind == "point":
                lines.append(f"p = &cell[{value} % {SIZE}];")
            elif each.kind == "call":
                lines.append("helper();")
            elif each.kind == "break":
                lines.extend([f"if ({value} % 3 == 0)", "break;"])
            elif each.kind == "if":
                lines.append(f"if ({value} % 3 != 0) {{")
                write(each.body)
                lines.append("} else {")
                write(each.otherwise)
                lines.append("}")
            else:
                counter = each.target
                lines.extend([f"{counter} = {value} % 3 + 1;", f"while ({counter} > 0) {{"])
                lines.append(f"{counter} = {counter} - 1;")
                write(each.body)
                lines.append("}")

    for header, block in (("void helper(void) {", helper), ("int main(void) {", main)):
        lines.append(header)
        write(block)
        lines.append("}")
    return "\n".join(lines) + "\n"


class Interpreter:
    def __init__(self, helper, addresses, control):
        self.helper, self.addresses, self.control = helper, addresses, control
        self.memory = {}

    def locate(self, place):
        """A cell of memory, and the lines that chose it."""
        match place:
            case ("cell", index):
                number, lines = self.evaluate(index)
            case ("*p",):
                number, lines = self.memory["p"]
            case _:
                return place, frozenset()
        return number % SIZE, lines if self.addresses else frozenset()

    def evaluate(self, expression):
        match expression:
            case int():
                return expression, frozenset()
            case (operator, left, right):
                (first, some), (second, more) = self.evaluate(left), self.evaluate(right)
                return OPERATORS[operator](first, second), some | more
        cell, choosers = self.locate(expression)
        value, lines = self.memory[cell]
        return value, lines | choosers

    def store(self, place, value, lines):
        cell, choosers = self.locate(place)
        self.memory[cell] = value, lines | choosers

    def decided(self, why, line, lines=frozenset()):
        return why | lines | {line} if self.control else frozenset()

    def run(self, block, why=frozenset()):
        """Returns whether it broke out, and why what follows in a loop runs."""
        for each in block:
            value, lines = self.evaluate(each.value)
            own = why | lines | {each.line}
            if each.kind == "assign":
                self.store(each.target, value, own)
            elif each.kind == "point":
                self.store("p", value % SIZE, own)
            elif each.kind == "call":
                self.run(self.helper, self.decided(why, each.line))
            elif each.kind == "if":
                arm = each.body if value % 3 else each.otherwise
                self.run(arm, self.decided(why, each.line, lines))
            elif each.kind == "break":
                why = self.decided(why, each.line, lines)
                if value % 3 == 0:
                    return True, why
            else:
                self.loop(each, value % 3 + 1, own, why)
        return False, why

    def loop(self, loop, count, lines, why):
        for _ in range(count):
            why = self.decided(why, loop.line + 1, lines)
            lines = lines | why | {loop.line + 2}
            broke, why = self.run(loop.body, why)
            if broke:
                return
