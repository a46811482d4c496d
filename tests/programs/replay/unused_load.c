/* A load faults though nothing uses its result, which tempts a JIT to drop it. */
#include "report.h"
#include <setjmp.h>

static sigjmp_buf escape;

static void on_fault(int number, siginfo_t *info, void *context)
{
    siglongjmp(escape, 1);
}

int main(void)
{
    handle(SIGSEGV, on_fault, 0);
    if (sigsetjmp(escape, 1)) {
        say("faulted");
        return 0;
    }
    __asm__ volatile("mov (%0), %%rax; mov $1, %%eax" : : "d"(8L) : "rax");
    say("did not fault");
}
