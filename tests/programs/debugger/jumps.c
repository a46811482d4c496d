/* Control that does not follow calls and returns: longjmp, a signal handler, a callback. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

volatile int total;
static jmp_buf escape;

static void handler(int number)
{
    total += number; /* @handler */
}

KEEP void dive(int depth)
{
    total += depth;
    if (depth == 0)
        longjmp(escape, 1); /* @longjmp */
    dive(depth - 1);
    total = -1;
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b; /* @compare */
}

int main(void)
{
    total = 1;
    signal(SIGUSR1, handler);
    raise(SIGUSR1); /* @raise */
    total *= 2;     /* @raised */
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
    total += numbers[0];
    if (setjmp(escape) == 0)
        dive(2);
    total += 100; /* @escaped */
    return 0; /* @last */
}
