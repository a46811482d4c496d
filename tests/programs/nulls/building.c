/* Nulls that are gone before any other code can read them. With -DBUG, each marked line sees one. */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

struct thread { long extra; int *stack; };
static jmp_buf failed;
static struct thread *newest;
static int *table, *cache, total;
static long extra;

static int top(int rounds)
{
    int sum = rounds ? top(rounds - 1) : 0;
    sum += newest->stack[0]; /* @stack */
    sum += table[0];         /* @table */
    return sum + *cache;
}

static int first(struct thread *thread, int n) { return n ? first(thread, n - 1) : *thread->stack; } /* @first */
static int last(struct thread *thread, int n) { return n ? last(thread, n - 1) : *thread->stack; } /* @last */

static void *allocate(size_t size)
{
    if (size > 1000)
        longjmp(failed, 1);
    return malloc(size);
}

static void clear(struct thread *thread) { thread->stack = NULL; }
static void fill(struct thread *thread, size_t size) { thread->stack = allocate(size); }

static void build(size_t size)
{
    newest = allocate(sizeof *newest);
    clear(newest);
    memcpy(&newest->extra, &extra, sizeof extra);
    if (!setjmp(failed))
        fill(newest, size);
}

static void prepare(int rounds)
{
    if (rounds)
        prepare(rounds - 1);
    if (!cache)
        cache = &total;
#ifdef BUG
    if (total)
#endif
        table = &total;
}

static void start(int size)
{
#ifndef BUG
    size = 8;
#endif
    build(size);
}

int main(int argc, char **argv)
{
    prepare(argc);
    start(argc);
    return top(argc) + first(newest, argc) + last(newest, argc);
}
