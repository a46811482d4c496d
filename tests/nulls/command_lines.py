"""Random programs that read `argv`, which can be run on all short command lines."""

import subprocess
from random import Random

PRELUDE = """\
#ifndef AT
#define AT(pointer) (pointer)
#define WORD(element) (element)
#endif
"""
# Each word is `-` or `x`. Around them lie other texts, as the environment does in a real run.
_RUNNER = """\
#include <setjmp.h>
#include <stdio.h>
jmp_buf over;
char *words[64];
#define WORD(element) (*({ char **at = &(element); \\
    if (at < words || at >= words + 64) longjmp(over, 1); at; }))
#define AT(pointer) ({ char *checked = (pointer); \\
    if (!checked) printf("%d %d\\n", N, __LINE__), longjmp(over, 1); checked; })
void run(int (*start)(int, char **)) {
    for (int argc = 1; argc < 11; argc++)
        for (int dashes = 0; dashes < 1 << argc; dashes++) {
            for (int i = 0; i < 64; i++)
                words[i] = i >= 16 && i < 16 + argc && dashes >> (i - 16) & 1 ? "-" : "x";
            words[16 + argc] = 0;
            if (!setjmp(over)) start(argc, words + 16);
        }
}
"""
_INDEXES = ["0", "1", "1", "2", "i", "i", "i + 1", "argc - 1"]
_TESTS = ["argc > 1", "argc > 2", "argc == 2", "i < argc", "i + 1 < argc", "i != argc"]
_MOVES = ["argc--, argv++;", "argc--, argv++;", "argv++;", "argc--;", "i++;", "i = 1;"]
_LOOPS = [
    "for (i = 1; i < argc; i++) {",
    "for (; argc > 1; argc--, argv++) {",
    "for (int j = argc - 1; j > 0; j--) { sum += *AT(WORD(argv[j]));",
    "while (--argc > 0) { ++argv;",
]


def _block(random, depth, callee, in_loop=False):
    return [
        line
        for _ in range(random.randint(1, 3))
        for line in _statement(random, depth, callee, in_loop)
    ]


def _statement(random, depth, callee, in_loop):
    pick, kind = random.choice, random.random() * (1 if depth < 2 else 0.6)
    word = f"WORD(argv[{pick(_INDEXES)}])"
    if kind < 0.2:
        return [f"sum += *AT({pick([word, word, 'kept'])});"]
    if kind < 0.27:
        return [f"kept = {word};"]
    if kind < 0.42:
        return [pick(_MOVES[:-1] if in_loop else _MOVES)]
    if kind < 0.52:
        return [f"if (!({pick(_TESTS)})) return 0;"]
    if kind < 0.6:
        given = pick(["argc, argv", "argc - 1, argv + 1", "argc - i, argv + i", "argc, argv + 1"])
        return [f"sum += {callee}({given});" if callee else "sum++;"]
    head = f"if ({pick([*_TESTS, word, f'*AT({word}) == 45'])}) {{"
    if kind > 0.8:
        head, in_loop = pick(_LOOPS[1:] if in_loop else _LOOPS), True
    return [head, *_block(random, depth + 1, callee, in_loop), "}"]


def generate(seed):
    random, lines = Random(seed), []
    for name, callee in (("helper", None), ("main", "helper")):
        lines += [f"int {name}(int argc, char **argv) {{", 'int sum = 0, i = 1; char *kept = "";']
        lines += [*_block(random, 0, callee), *_block(random, 0, callee)]
        lines += [f"return sum + {callee}(argc, argv); }}" if callee else "return sum; }"]
    return PRELUDE + "\n".join(lines) + "\n"


def null_dereferences(files, folder):
    """For each program, the lines at which some command line makes it dereference null."""
    parts = [_RUNNER]
    for n, file in enumerate(files):
        parts += [f"#define N {n}\n#define main main_{n}\n#define helper helper_{n}\n"]
        parts += [f'#include "{file}"\n#undef N\n#undef main\n#undef helper\n']
    parts += ["int main(void) {", *(f"run(main_{n});" for n in range(len(files))), "}"]
    (folder / "all.c").write_text("".join(parts))
    subprocess.run(["gcc", "-w", "all.c", "-o", "all"], cwd=folder, check=True)
    output = subprocess.run([folder / "all"], capture_output=True, text=True, check=True).stdout
    found = [set() for _ in files]
    for number, line in map(str.split, set(output.splitlines())):
        found[int(number)].add(int(line))
    return found
