/* The shapes of the motivating examples in chapter 3.1 of Khoo's thesis, for null pointers.
 * Inference warns at each marked line. Only with -DBUG can any of them happen. */
#include <backslice/mix.h>
#include <stdlib.h>

#ifdef BUG
#define CHOOSE(right, wrong) wrong
#else
#define CHOOSE(right, wrong) right
#endif

static int storage;
int work(int);

int correlated_conditions(int threaded) MIX(symbolic)
{
    int *lock = NULL, total = 0;
    if (threaded)
        lock = &storage;
    MIX(typed) { total += abs(threaded); }
    if (CHOOSE(threaded, threaded < 2))
        total += *lock; /* @correlated */
    return total;
}

int unreachable_code(int a, int b) MIX(symbolic)
{
    int *none = NULL;
    if (a < b && CHOOSE(b < a, b < a + 2))
        return *none; /* @unreachable */
    return 0;
}

int reused_variable(int again)
{
    int result;
    MIX(symbolic) {
        int *p = NULL;
        if (CHOOSE(1, again))
            p = &storage;
        result = *p; /* @reused */
    }
    return result;
}

struct holder { int *object; };

int overwritten_field(struct holder *holder) MIX(symbolic)
{
    holder->object = CHOOSE(NULL, &storage);
    holder->object = CHOOSE(&storage, NULL);
    return *holder->object; /* @overwritten */
}

static int *identity(int *p) { return p; }

int two_contexts(void) MIX(symbolic)
{
    int *none = identity(NULL), *some = identity(&storage);
    return (none == NULL) + *CHOOSE(some, none); /* @contexts */
}

static int *quotient(int x, int y)
{
    if (y == 0)
        return NULL;
    storage = x / y;
    return &storage;
}

int error_for_one_argument(void) MIX(symbolic)
{
    return *quotient(7, CHOOSE(4, 0)); /* @quotient */
}

int refined_by_sign(int x) MIX(symbolic)
{
    int *positive = x > 0 ? &storage : NULL;
    if (x < 0)
        return -1;
    if (CHOOSE(x == 0, x == 1))
        return 0;
    return *positive; /* @sign */
}

struct record { int *first, *second; };
static int sum(struct record *record) { return *record->first + *record->second; } /* @shared */

int initialized_in_steps(int is_full) MIX(symbolic)
{
    struct record *record = calloc(1, sizeof *record);
    record->first = &storage;
    if (CHOOSE(1, is_full))
        record->second = &storage;
    return sum(record);
}

int helped_by_types(unsigned rounds) MIX(symbolic)
{
    int *p = NULL, *q = CHOOSE(&storage, NULL);
    unsigned power = 1;
    MIX(typed) {
        while (rounds--)
            power *= 3;
    }
    p = q;
    return *p + power + work(1); /* @helped */
}

static int *walk(int *p, int depth) MIX(symbolic);
static int *step(int *p, int depth) MIX(typed) { return walk(p, depth - 1); }

static int *walk(int *p, int depth)
{
    int *next = NULL;
    if (CHOOSE(1, depth))
        next = p;
    return depth > 0 ? step(next, depth) : next;
}

int recursion_between_blocks(void) MIX(symbolic)
{
    return *walk(&storage, 2); /* @recursion */
}

static int *left, *right = &storage;
static void spoil(void) MIX(symbolic) { int *kept = left; right = kept ? kept : CHOOSE(right, kept); }
static int read_right(void) MIX(symbolic) { return *right; } /* @fixed-point */

int fixed_point(void)
{
    left = NULL;
    spoil();
    return read_right();
}

static int read_through(int **alias) MIX(typed) { return **alias; } /* @alias */

int aliases(void) MIX(symbolic)
{
    int *x = &storage, *other = NULL, **y = CHOOSE(&other, &x);
    other = &storage;
    x = NULL;
    return read_through(y) + !x;
}
