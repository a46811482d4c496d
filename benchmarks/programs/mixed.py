"""Usage: mixed.py ROUNDS. Calls, dictionaries, strings, sorting and objects, in equal rounds."""

import sys
from collections import Counter

Tree = list["Tree"]


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def tree(depth: int) -> Tree:
    return [tree(depth - 1), tree(depth - 1)] if depth else []


def one_round(seed: int) -> int:
    words = []
    for _ in range(2000):
        seed = (seed * 1103515245 + 12345) % 2147483648
        words.append(f"w{seed % 10007}")
    sevens = " ".join(sorted(words)).count("7")
    return sevens + len(Counter(words)) + len(tree(11)) + fibonacci(19)


print(sum(map(one_round, range(int(sys.argv[1])))))
