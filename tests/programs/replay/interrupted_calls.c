/* A blocking call that a signal ends, and one that the kernel starts again. */
#include "report.h"
#include <sys/time.h>

static int ends[2];
static volatile int ticks;

static void ignore(int number, siginfo_t *info, void *context) {}

static void write_third_time(int number, siginfo_t *info, void *context)
{
    if (++ticks == 3)
        CHECK(write(ends[1], "x", 1) == 1);
}

int main(void)
{
    char byte = '-';
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, ignore, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    int interrupted = read(ends[0], &byte, 1) == -1 && errno == EINTR;
    handle(SIGALRM, write_third_time, SA_RESTART);
    long count = read(ends[0], &byte, 1);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    say("%d %ld %c", interrupted, count, byte);
}
