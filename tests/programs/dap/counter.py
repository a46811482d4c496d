"""The twin of counter.c, for the cases that any debug adapter must pass."""

import time


def square(n):
    result = n * n  # /* @inside */
    return result  # noqa: RET504


def main():
    pair = [3, 4]
    total = 0
    for i in range(1, 6):
        part = square(i)  # /* @call */
        total += part  # /* @add */
    print(f"total {total + pair[0]} é", flush=True)  # /* @print */
    while True:
        time.sleep(0.01)


main()
