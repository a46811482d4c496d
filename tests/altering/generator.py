"""Random programs, each with a twin in which any one edit can be made in the source.

The twin wraps every condition in FLIP and every statement in SKIP. Its arguments choose the edit.
"""

import random
import re
from dataclasses import dataclass

_PRELUDE = """\
#include <stdio.h>
#include <stdlib.h>
#define LARGER(x, y) ((x) > (y) ? (x) : (y))
#define INSIDE(x) ((x) > 1 && (x) < 6)
static int total, fuel = 400, table[4];
__attribute__((noinline)) static int note(int key, int value) { total += key; return value; }
__attribute__((noinline)) static int pair(int a, int b) { return (a * 3 + b) % 11; }
__attribute__((noinline)) static void show(int key, int value) { printf("%d:%d ", key, value); }
__attribute__((noinline)) static void tick(void) { if (--fuel < 0) { puts("out"); exit(3); } }
"""
_GUARD = (
    "struct Guard { int key; ~Guard() { show(key, 0); } int get() const { return key % 7; } };\n"
)
_MAIN = """\
int main(int argc, char **argv) {{
    {choose}
    for (int i = 0; i < 7; i++) {{
{calls}
    }}
    printf("%d %d %d\\n", total, table[0], table[1]);
    return total % 5;
}}
"""
_EDITS = """\
static int edit, instance, seen;
static int chosen(int id) { return id == edit && (++seen == instance || !instance); }
static int flip(int id, int truth) { return truth != chosen(id); }
"""
_MARK = re.compile(r"<([CS])(\d+)>|</([CS])>")
_VARIABLES = ("a", "b", "c", "d")


@dataclass(frozen=True)
class Site:
    id: int
    verb: str
    line: int
    column: int


@dataclass(frozen=True)
class Generated:
    source: str
    twin: str
    sites: list[Site]


def generate(seed, *, cpp=False, simple=False):
    """`simple` makes short functions, in which an optimiser leaves some conditions alone."""
    writer = _Writer(random.Random(seed), cpp, simple)
    count = 14 if simple else 3
    return from_marked(_GUARD * cpp + "".join(writer.function(n) for n in range(count)), count)


def from_marked(functions, count):
    """The functions are f0, f1..., with <Cn>...</C> around conditions, and <Sn> statements."""
    marked = _PRELUDE + functions
    calls = "\n".join(
        f"        show(0, f{n}(i * one - 1, (i * 5 + {n}) % 7, one + i % 3, 4 - i));"
        for n in range(count)
    )
    source, sites = _strip(marked)
    one = "volatile int one = 1;"
    choose = f"{one} edit = atoi(argv[1]); instance = atoi(argv[2]);"
    return Generated(
        source + _MAIN.format(choose=one, calls=calls),
        _EDITS + _MARK.sub(_wrap, marked) + _MAIN.format(choose=choose, calls=calls),
        sites,
    )


def _wrap(mark):
    if mark[1]:
        return f"flip({mark[2]}, !!(" if mark[1] == "C" else f"{{ if (!chosen({mark[2]})) {{"
    return "))" if mark[3] == "C" else "}}"


def _strip(marked):
    text, sites = "", []
    position = 0
    for mark in _MARK.finditer(marked):
        text += marked[position : mark.start()]
        position = mark.end()
        if mark[1]:
            verb = "switch" if mark[1] == "C" else "suppress"
            sites.append(
                Site(int(mark[2]), verb, text.count("\n") + 1, len(text) - text.rfind("\n"))
            )
    return text + marked[position:], sites


class _Writer:
    def __init__(self, chance, cpp, simple):
        self.chance, self.cpp, self.simple = chance, cpp, simple
        self.ids = 0

    def pick(self, *choices):
        choice = self.chance.choice(choices)
        return choice() if callable(choice) else choice

    def id(self):
        self.ids += 1
        return self.ids

    def function(self, number):
        count = self.chance.randint(1, 2) if self.simple else 5
        body = "".join(self.statement(1 if self.simple else 2, False) for _ in range(count))
        result = self.pick("a", "b + c", "0", "d") if self.simple else "a + b * 2 + c * 3 + d"
        head = f"__attribute__((noinline)) int f{number}(int a, int b, int c, int d)"
        return f"{head} {{\n{body}return {result};\n}}\n"

    def variable(self):
        return self.pick(*_VARIABLES)

    def atom(self):
        return self.pick(self.variable, self.variable, lambda: str(self.chance.randint(0, 5)))

    def value(self, depth):
        if depth <= 0:
            return self.pick(self.atom, self.atom, "0", "1", lambda: f"{self.variable()} + 1")
        return self.pick(
            self.atom,
            lambda: f"{self.variable()} {self.pick('/ 2', '% 4', '& 1', '- 2')}",
            lambda: f"note({self.id()}, {self.value(depth - 1)})",
            lambda: f"pair({self.value(depth - 1)}, {self.value(depth - 1)})",
            lambda: f"({self.choice(depth - 1)})",
            lambda: f"({self.choice(depth - 1)}) + 1",
            lambda: f"({self.test(depth - 1)})",
            lambda: f"LARGER({self.variable()}, {self.atom()})",
        )

    def choice(self, depth):
        x, y = self.variable(), self.atom()
        return self.pick(
            lambda: f"{self.condition(depth)} ? {self.value(depth)} : {self.value(depth)}",
            lambda: f"{self.condition(depth)} ? {self.value(1)} : {self.value(0)}",
            lambda: f"{self.condition(depth)}\n ? {self.value(depth)}\n : {self.value(depth)}",
            lambda: f"<C{self.id()}>{x} {self.pick('<', '>=', '>', '==')} {y}</C> ? {x} : {y}",
            lambda: f"<C{self.id()}>{x} < 0</C> ? -{x} : {x}",
            lambda: f"{self.condition(depth)} ? {self.pick('1 : 0', '0 : 1', '3 : 5')}",
        )

    def test(self, depth):
        compare = self.pick("<", ">", "<=", ">=", "==", "!=")
        simple = [
            lambda: f"{self.variable()} {compare} {self.atom()}",
            lambda: f"{self.variable()} {compare} {self.atom()}",
            lambda: f"note({self.id()}, {self.variable()}) {compare} {self.atom()}",
            lambda: self.pick(self.variable, lambda: f"({self.variable()} & 1)"),
            lambda: f"{self.variable()} * 0.5 {compare} 1.0",
            lambda: f"INSIDE({self.variable()})",
        ]
        if self.cpp:
            simple.append(lambda: f"Guard{{{self.id()}}}.get() {compare} {self.variable()}")
        if depth <= 0 or (self.simple and self.chance.random() < 0.7):
            return self.pick(*simple)
        gap = self.pick(" ", " ", "\n  ")
        return self.pick(
            lambda: self.pick(*simple),
            lambda: f"{self.test(depth - 1)}{gap}&& {self.test(depth - 1)}",
            lambda: f"{self.test(depth - 1)} ||{gap}{self.test(depth - 1)}",
            lambda: f"!({self.test(depth - 1)})",
            lambda: f"({self.test(depth - 1)} || {self.test(0)}) && {self.test(0)}",
            lambda: f"({self.value(depth)}) {compare} {self.variable()}",
        )

    def condition(self, depth):
        return f"<C{self.id()}>{self.test(depth)}</C>"

    def block(self, depth, in_loop, first=""):
        count = self.chance.randint(1, 2)
        guard = f"Guard g{{{self.id()}}};\n" if self.cpp and self.chance.random() < 0.3 else ""
        inner = "".join(self.statement(depth - 1, in_loop) for _ in range(count))
        return f"{{\n{first}{guard}{inner}}}"

    def arm(self, depth, in_loop):
        jumps = [lambda: f"return {self.value(1)};", "exit(9);"] + ["break;", "continue;"] * in_loop
        return self.pick(
            lambda: self.block(depth, in_loop),
            lambda: self.block(depth, in_loop),
            lambda: f"\n<S{self.id()}>{self.plain()}</S>",
            lambda: f"<S{self.id()}>{self.pick(*jumps[:1], *jumps[:1], *jumps[2:])}</S>",
            lambda: f"{{ if (fuel < 300)\n<S{self.id()}>{self.pick(*jumps)}</S>\nelse total++; }}",
        )

    def plain(self):
        return self.pick(
            lambda: f"{self.variable()} = {self.value(2)};",
            lambda: f"{self.variable()} = {self.choice(1)};",
            lambda: f"show({self.id()}, {self.value(1)});",
            lambda: f"show({self.id()},\n {self.choice(0)});",
            lambda: f"show({self.choice(0)}, {self.choice(1)});",
            lambda: f"table[{self.pick(0, 1)}] += {self.value(1)};",
        )

    def statement(self, depth, in_loop):
        if depth <= 0:
            return f"<S{self.id()}>{self.plain()}</S>\n"
        step = f"tick();\n{self.variable()} += {self.pick(1, -1)};\n"
        bound = self.pick(self.variable, "3")
        loops = [
            lambda: f"while ({self.condition(1)}) {self.block(depth, True, step)}",
            lambda: f"do {self.block(depth, True, step)} while ({self.condition(1)});",
            lambda: (
                f"for (int i = 0; <C{self.id()}>i < {bound}</C>; i++) "
                f"{self.block(depth, True, step)}"
            ),
        ]
        text = self.pick(
            self.plain,
            self.plain,
            lambda: f"if ({self.condition(2)}) {self.arm(depth, in_loop)}",
            lambda: f"if ({self.condition(1)}) {self.arm(depth, in_loop)}",
            lambda: (
                f"if ({self.condition(2)}) {self.arm(depth, in_loop)}\n"
                f"else {self.arm(depth, in_loop)}"
            ),
            lambda: self.pick(*loops),
        )
        return f"<S{self.id()}>{text}</S>\n"
