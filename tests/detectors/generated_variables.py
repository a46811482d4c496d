"""Writes correct C programs whose addresses are easily taken for another variable's.

They have ends of arrays, biased indexes, temporaries that share a variable's place, and namesakes.
"""

import random

TYPES = ("char", "short", "int", "long", "double")
LOCALS = ("buf", "a", "tmp", "x", "w")
GLOBALS = ("tab", "a", "buf", *(f"g{number}" for number in range(12)))

COMMON = """
#include <string.h>
#define APART __attribute__((noinline))
volatile long sink;
volatile int one = 1;
struct wide { long a[9]; };
APART struct wide widen(long x) { struct wide r = {{x}}; return r; }
APART void eat(const void *p, int n) {
    for (int i = 0; i < n; i++)
        sink += ((const char *)p)[i];
}"""
FOR_EACH_TYPE = """
APART void fill_TYPE(TYPE *buf, int n) {
    for (int i = 0; i < n; i++)
        buf[i] = i;
}
APART void back_TYPE(TYPE *buf, int n) {
    for (int i = 1; i <= n; i++)
        sink += buf[-i];
}
APART void from_one_TYPE(TYPE *a, int n) {
    for (int i = 1; i <= n; i++)
        sink += a[i];
}"""
STATEMENTS = (
    "back_{type}({v} + {n}, {n});",
    "from_one_{type}({v} - 1, {n});",
    "eat({v}, sizeof {v});",
    "for (long i = {bias}; i < {bias} + {n} * one; i++)\n sink += {v}[i - {bias}];",
    "for (long i = {bias}; i < {bias} + {n} * one; i++) {{\n long j = i - {bias};\n {v}[j]++;\n}}",
    "for (long i = 0; i < {n} * one; i++)\n sink += {v}[{n} - 1 - i];",
    "for (long i = -{bias}; i < {n} * one - {bias}; i++)\n sink += {v}[i + {bias}];",
    "for (int i = 0; i < {both}; i++) {{\n {v}[i] += one;\n {other}[{both} - 1 - i] += 2;\n}}",
    "for (int i = 1; i < {both} * one; i++)\n {v}[i] = {other}[i - 1] + 1;",
    "{{\n {type} *p = {v} + {n};\n while (p > {v})\n *--p = one;\n}}",
    "{{\n {type} *p = {v};\n long c = {bias} * one;\n sink += p[c - {bias}];\n}}",
    "{{\n {type} *end = &{v}[{n}];\n sink += end[-one];\n}}",
    "memmove({v}, {v} + 1, ({n} - one) * sizeof *{v});",
    "sink += widen({v}[0]).a[7 + one];",
    "eat((long[]){{{v}[0], 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}}, 96);",
)


def generate(seed, functions):
    chance = random.Random(seed)

    def array():
        return chance.choice(TYPES), chance.choice((1, 2, 3, 4, 8, 16, 17, 32, 40))

    def statement(arrays):
        name, other = chance.choice(list(arrays)[-6:]), chance.choice(list(arrays))
        (kind, length), bias = arrays[name], chance.choice((1, 2, 4, 8, 32, 48, 97))
        both = min(length, arrays[other][1])
        return chance.choice(STATEMENTS).format(
            v=name, type=kind, n=length, bias=bias, other=other, both=both
        )

    def block(arrays, depth):
        yield "{"
        yield statement(arrays)
        for name in chance.sample(LOCALS, chance.randint(0, 3)):
            kind, length = array()
            arrays = {key: arrays[key] for key in arrays if key != name} | {name: (kind, length)}
            yield f"{kind} {name}[{length}];\nfill_{kind}({name}, {length});"
        for _ in range(chance.randint(2, 4)):
            if depth and chance.random() < 0.45:
                yield chance.choice(("", "if (one)", "for (int r = 0; r < 2; r++)"))
                yield from block(arrays, depth - 1)
            else:
                yield statement(arrays)
        yield "}"

    arrays = {name: array() for name in GLOBALS}
    lines = [COMMON, *(FOR_EACH_TYPE.replace("TYPE", each) for each in TYPES)]
    for name, (kind, length) in arrays.items():
        storage, start = chance.choice(("static ", "")), chance.choice(("", " = {1}"))
        lines.append(f"{storage}{kind} {name}[{length}]{start};")
    for number in range(functions):
        lines += [f"APART void f{number}(void)", *block(arrays, 2)]
    calls = "".join(f"f{number}(); " for number in range(functions))
    return "\n".join([*lines, f"int main(void) {{ {calls}return 0; }}\n"])
