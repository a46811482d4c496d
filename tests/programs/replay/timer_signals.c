/* The result depends on the instruction at which each signal arrived. */
#include "report.h"
#include <sys/time.h>

static volatile unsigned long counter, trail, ticks;

static void tick(int number, siginfo_t *info, void *context)
{
    trail = trail * 31 + counter + ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    ticks++;
}

int main(void)
{
    handle(SIGALRM, tick, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    while (ticks < 20)
        counter++;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    say("%lx %lu", trail, counter);
}
