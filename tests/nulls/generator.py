"""Random C programs with two inputs of two bits each, which can be run on all sixteen."""

import subprocess
from random import Random

PRELUDE = """\
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef AT
#define AT(pointer) (pointer)
#endif
"""
# A run prints the line of its first null dereference.
_RUNNER = """\
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int bits;
int next_input(void) { int low = bits & 3; bits >>= 2; return low; }
void fail(int program, int line) { dprintf(1, "%d %d\\n", program, line); _exit(0); }
"""
_CHECKED = """\
#define getchar next_input
#define AT(pointer) ({ __auto_type checked = (pointer); if (!checked) fail(N, __LINE__); checked; })
"""
_NAMES = ["box", "x", "y", "g", "h", "late", "flag", "shared", "table", "hook", "back", "main"]
_FUNCTIONS = 4


class _Writer:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice
        self.function = 0

    def number(self):
        return self.pick(["a", "b", "a", "b", "flag", "s->n", "a + b", "a & 1", "0", "1", "2"])

    def place(self):
        simple = [
            "p",
            "q",
            "p",
            "q",
            "r",
            "g",
            "h",
            "late",
            "s->first",
            "s->second",
            "shared.first",
        ]
        return self.pick([*simple, "*out", "own.first", "table[a & 1]", "table[1]", "heap->second"])

    def pointer(self):
        kind = self.random.random()
        if kind < 0.2:
            return "NULL"
        if kind < 0.45:
            return self.pick(["&x", "&y", "&s->n"])
        if kind < 0.55:
            return f"{self.condition()} ? {self.place()} : {self.pointer()}"
        return self.place()

    def condition(self):
        kind = self.random.random()
        if kind < 0.3:
            return self.pick(["{}", "!{}", "{} != NULL", "{} == &x"]).format(self.place())
        if kind < 0.45:
            return f"({self.condition()} {self.pick(['&&', '||'])} {self.condition()})"
        return f"({self.number()}) {self.pick(['==', '!=', '<', '>'])} ({self.number()})"

    def call(self, callee):
        box, out = (
            self.pick(["s", "&own", "&shared", "heap"]),
            self.pick(["&r", "out", "&g", "&s->first"]),
        )
        arguments = f"{self.number()}, {self.number()}, {self.pointer()}, {box}, {out}"
        return [f"{self.pick('pqr')} = {callee}({arguments});"]

    def call_below(self):
        """Often a pointer is null only during the call, as while an object is being built."""
        call, place = (
            self.call(f"f{self.function - 1}"),
            self.pick(["s->first", "g", "heap->first"]),
        )
        return [f"{place} = NULL;", *call, f"{place} = &x;"] if self.random.random() < 0.4 else call

    def block(self, depth):
        return [
            line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth + 1)
        ]

    def statement(self, depth):
        kind = self.random.random() * (1 if depth < 2 else 0.7)
        if kind < 0.28:
            return [f"{self.place()} = {self.pointer()};"]
        if kind < 0.42:
            return [f"sum += *AT({self.place()});"]
        if kind < 0.48:
            return [f"if ({(place := self.place())})", f"    sum += *AT({place});"]
        if kind < 0.54:
            return [f"{self.pick(['flag', 's->n', 'b'])} = ({self.number()}) & 3;"]
        if kind < 0.58:
            return [
                self.pick(
                    [
                        "own = *s;",
                        "*s = own;",
                        "*heap = shared;",
                        "own = *heap;",
                        "memset(&own, 0, sizeof own);",
                        "memcpy(&own, s, sizeof own);",
                        "memcpy(&s->second, &heap->first, sizeof(int *));",
                        "if (!late) late = &y;",
                    ]
                )
            ]
        if kind < 0.62 and depth:
            return [self.pick([f"return {self.pointer()};", "exit(0);", "longjmp(back, 1);"])]
        if kind < 0.7:
            if not self.function:
                return ["sum++;"]
            callees = [f"f{each}" for each in range(self.function)] + ["hook"] * (self.function > 1)
            return self.call(self.pick(callees))
        if kind < 0.88:
            return [
                f"if ({self.condition()}) {{",
                *self.block(depth),
                "} else {",
                *self.block(depth),
                "}",
            ]
        if kind < 0.94:
            head = f"for (int i{depth} = 0; i{depth} < {self.pick(['a', '2'])}; i{depth}++) {{"
            return [head, *self.block(depth), "}"]
        cases = ["case 0:", *self.block(depth), "break;", "case 2:", *self.block(depth), "default:"]
        return [f"switch ({self.number()}) {{", *cases, *self.block(depth), "}"]

    def program(self):
        parameters = "int a, int b, int *p, struct box *s, int **out"
        lines = [
            "struct box { int *first, *second; int n; };",
            f"static int x, y, flag, *g = &x, *h{self.pick(['', ' = &y', ' = &y'])};",
            f"static int *table[2] = {{&x{self.pick(['', ', &y', ', &y'])}}};",
            "static int *late;",
            "static jmp_buf back;",
            "static struct box shared = {.second = &y, .first = &x};",
            f"static int *(*hook)({parameters});",
        ]
        for self.function in range(_FUNCTIONS):
            lines += [
                f"static int *f{self.function}({parameters}) {{",
                "int sum = 0, *q = &x, *r = &y;",
                "struct box own = {&x, &y, 1}, *heap = calloc(1, sizeof *heap);",
                "heap->first = &x;" + " heap->second = &y;" * (self.random.random() < 0.8),
                *self.block(-1),
                *(self.call_below() if self.function else []),
                *self.block(-1),
                f"return {self.pointer()}; }}",
            ]
        return [
            *lines,
            "int main(void) {",
            "int a = getchar() & 3, b = getchar() & 3, *result = &x;",
            "static struct box box = {&x, &y, 0};",
            self.pick(["late = &x;", "if (a) late = &x;", ""]),
            "if (setjmp(back)) {",
            f"    return *AT({self.pick(['g', 'late', 'box.first', 'shared.first'])}); }}",
            "hook = a > 1 ? f0 : f1;",
            f"f{_FUNCTIONS - 1}(a, b, &x, &box, &result);",
            "return 0; }",
        ]


def generate(seed):
    return PRELUDE + "\n".join(_Writer(seed).program()) + "\n"


def null_dereferences(files, folder):
    """For each program, the lines at which some input makes it dereference null."""
    names = [*_NAMES, *(f"f{each}" for each in range(_FUNCTIONS))]
    parts = [_RUNNER, _CHECKED]
    for number, file in enumerate(files):
        parts += [f"#define {name} {name}_{number}\n" for name in names]
        parts += [f'#define N {number}\n#include "{file}"\n']
        parts += [f"#undef {name}\n" for name in ("N", *names)]
    mains = ", ".join(f"main_{number}" for number in range(len(files)))
    parts.append(f"""int main(void) {{
        int (*mains[])(void) = {{{mains}}};
        for (int run = 0; run < 16 * {len(files)}; run++, wait(0))
            if (!fork()) {{ bits = run % 16; _exit(mains[run / 16]()); }}
    }}""")
    (folder / "all.c").write_text("".join(parts))
    subprocess.run(["gcc", "-w", "all.c", "-o", "all"], cwd=folder, check=True)
    output = subprocess.run([folder / "all"], capture_output=True, text=True, check=True).stdout
    found = [set() for _ in files]
    for number, line in map(str.split, output.splitlines()):
        found[int(number)].add(int(line))
    return found
