/* Effects that no statement spells out. A line marked `sure` is confirmed, one marked `maybe` is
   listed, and no other is reported. */
#include <pthread.h>
#include <regex.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

static int n, depth;

static void leave(int *unused) { depth--; }
static void touch(int **p) { **p = 1; } /* @sure_cleanup */
static void touch_set(int **p) { **p = 1; }

void cleaned(void) { int *p CLEANUP(touch) = NULL; }
void cleaned_when_set(void) { int *p CLEANUP(touch_set) = NULL; p = &n; }

static void returns(int early)
{
    int guard CLEANUP(leave) = depth++;
    if (early)
        return;
}

int every_way_out(int how)
{
    int *p = NULL;
    depth = 0;
    returns(how);
    for (int i = 0; i < 1; i++) {
        int guard CLEANUP(leave) = depth++;
        if (how == 1)
            break;
        if (how == 2)
            continue;
        if (how == 3)
            goto out;
        if (how == 4)
            goto inside;
        n++;
    inside:;
    }
out:
    n = ({ int guard CLEANUP(leave) = depth++; 1; });
    if (depth != 0)
        n = *p;
    return how == 3 ? *p : 0; /* @sure_left */
}

void formats(int width)
{
    char *name = getenv("A"), *other = getenv("B");
    int *number = NULL;
    printf("%% %p %.*s %*s\n", other, 0, other, width, "");
    sscanf("1 2", "%*d %[%d]", (char[4]){0}, number);
    printf("%*d %s\n", width, 1, name); /* @sure_printed */
    sscanf("1", "%d", number); /* @sure_scanned */
}

int pattern(regex_t *to) { return regcomp(to, getenv("A"), 0); } /* @sure_pattern */

int options(int argc, char **argv)
{
    int *p = &n;
    optind = 1;
    getopt(argc, argv, "a");
    if (optind == 2)
        p = NULL;
    return *p; /* @maybe_option */
}

int split(char *rest) { strsep(&rest, ","); return *rest; } /* @maybe_split */
int generic(long k) { return *_Generic(k, int: &n, long: (int *)NULL); } /* @maybe_generic */

static int *_Atomic shared;
int loaded(void) { return *atomic_load(&shared); } /* @maybe_loaded */
int stored(void) { int *p = &n; __atomic_store_n(&p, NULL, 5); return *p; } /* @maybe_stored */
int swapped(void) { int *p = &n; __sync_lock_test_and_set(&p, NULL); return *p; } /* @maybe_swap */

static int next(va_list rest) { return *va_arg(rest, int *); } /* @maybe_variable */
static int second(int count, ...)
{
    va_list rest, copy;
    va_start(rest, count);
    va_copy(copy, rest);
    return va_arg(copy, int *) ? next(copy) : 0;
}
static int first(int count, ...) { va_list rest; va_start(rest, count); return *va_arg(rest, int *); }
int variable(void) { return first(1, &n) + second(2, &n, NULL); }

static void *work(void *job) { return *(void **)job; } /* @maybe_thread */
static void *work_given(void *job) { return *(void **)job; }
void threads(pthread_t *thread)
{
    pthread_create(thread, NULL, work, NULL);
    pthread_create(thread, NULL, work_given, thread);
}
