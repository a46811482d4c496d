/* Calls of every kind, for stepping. Each local is initialised, so that its value is comparable. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

int total;

KEEP int twice(int x) { return 2 * x; } /* @twice */

KEEP int factorial(int n)
{
    if (n <= 1) /* @factorial */
        return 1;
    int rest = factorial(n - 1); /* @recurse */
    total += rest;               /* @unwind */
    return n * rest;
}

KEEP void count_down(int n)
{
    total += n;
    if (n > 0)
        count_down(n - 1);
}

KEEP int tail(int x)
{
    total += x;
    return twice(x + 1);
}

static inline __attribute__((always_inline)) int clamp(int x, int most)
{
    if (x > most) /* @clamp */
        x = most;
    total += x;
    return x;
}

static inline __attribute__((always_inline)) int clamp_both(int x)
{
    int low = clamp(x, 3);
    return low + clamp(twice(x), 7);
}

KEEP int choose(int kind)
{
    switch (kind) {
    case 0: return total + 1;
    case 1: total *= 3; break;
    case 2: total -= 7; /* fall through */
    case 3: total ^= 5; break;
    case 4: return twice(total);
    default: total = 0;
    }
    return kind;
}

KEEP size_t measure(const char *text)
{
    return strlen(text);
}

int main(int argc, char **argv)
{
    int sum = twice(argc) + twice(3); /* @first */
    sum += factorial(argc + 3);       /* @second */
    count_down(argc + 1);
    sum += tail(sum);
    for (int i = 0; i < argc + 4; i++) {
        sum += choose(i); /* @choose */
        if (i % 2)
            continue;
        sum += clamp_both(i); /* @inlined */
    }
    int (*volatile pointer)(int) = twice;
    sum += pointer(twice(sum));
    for (int i = 0; i < 20 * argc; i++) total += i * sum;
    sum += measure(argv[0]) > 0;
    printf("%d %d\n", sum,
           twice(total));
    return 0; /* @last */
}
