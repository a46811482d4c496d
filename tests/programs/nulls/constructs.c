/* C that the translation must get right. Each marked line can happen, and no other. */
#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int n;
#define FROM_ONE(i) for (; i < 1; i++)

struct inner { int *a; unsigned low : 3, high : 5; };
struct outer { struct inner inner; union { int *b; long number; }; int *list[2]; };

int designated(int pick)
{
    struct outer o = {.list[1] = &n, .inner.a = &n, .b = &n};
    n = *o.b + *o.inner.a + *o.list[1];
    return *o.list[pick & 1]; /* @designated */
}

int left_out_braces(void)
{
    struct outer o = {&n, 9, 2, &n, &n};
    n = *o.list[0];
    return o.inner.low == 1 && o.inner.high == 2 ? *o.list[1] : 0; /* @braces */
}

static struct inner made(int *a) { return (struct inner){a, 1, 1}; }
static int taken(struct inner inner) { return *inner.a; } /* @by-value */
int by_value(void) { return *made(&n).a + taken(made(NULL)); }

static int first(int *items[]) { return *items[0]; } /* @array-parameter */
int array_parameter(void) { int *items[] = {NULL, &n}; return first(items + 1) + first(items); }

int loop_in_macro(void)
{
    int i = 0, *p = NULL, *q = &n;
    FROM_ONE(i) { p = &n; q = NULL; }
    n = *p;
    return *q; /* @macro */
}

int computed_goto(int which)
{
    static void *const labels[] = {&&safe, &&unsafe};
    int *p = NULL;
    goto *labels[which & 1];
safe:
    p = &n;
unsafe:
    return *p; /* @goto */
}

int extensions(int k)
{
    int *none = NULL, *p = ({ int *t = none ?: &n; t; });
    switch (k) {
    case 1 ... 5:
        p = k == 7 ? none : p;
        return *p;
    case 6:
        return *none; /* @range */
    }
    return (int)offsetof(struct outer, list) + (int)(size_t)&((struct outer *)0)->list;
}

int wraps(unsigned char byte, unsigned word, double ratio)
{
    int *p = NULL;
    if (byte + 1 == 0 || (ratio > 2.5 && ratio < 1) || (word & 6) == 1)
        return *p;
    if ((unsigned char)(byte + 1) == 0 && word + 1 < word && ratio > 2.5)
        return *p; /* @wrap */
    return 0;
}

static void demands(int *a, int *b) __attribute__((nonnull(2)));
static void demands(int *a, int *b) { n = a == b; }
void attribute(void) { demands(NULL, &n); demands(&n, getchar() ? &n : NULL); } /* @attribute */

int nullable(int *_Nullable maybe, int *_Nullable checked)
{
    return (checked ? *checked : 0) + *maybe; /* @nullable */
}

int *_Nonnull promises(int k) { return k ? &n : NULL; } /* @promise */

int tested_too_late(int *p)
{
    if (!p)
        puts("none");
    return *p; /* @tested */
}

int library(const char *path)
{
    FILE *file = fopen(path, "r");
    char *home = getenv("HOME"), *block = malloc(4);
    assert(home);
    block[0] = home[0] + *strchr("a=b", '=');
    if (getenv("USER"))
        n = getenv("USER")[0];
    return fgetc(file); /* @library */
}

static int twice(int k) { return 2 * k; }
struct operations { int (*run)(int), (*stop)(int); };
static const struct operations operations = {.run = twice};
int through_pointers(void) { n = operations.run(1); return operations.stop(2); } /* @called */

static atomic_int counter;
static atomic_flag busy = ATOMIC_FLAG_INIT;
static jmp_buf escape;

int unmodelled(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    int *p = va_arg(arguments, int *), *q = NULL;
    va_end(arguments);
    atomic_fetch_add(&counter, atomic_flag_test_and_set(&busy));
    __asm__("" : "=r"(q) : "0"(&n));
    if (setjmp(escape))
        return atomic_load(&counter);
    return *p + *q;
}
