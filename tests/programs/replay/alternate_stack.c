/* Overflows the main stack, and handles that on another. */
#include "report.h"
#include <setjmp.h>

static char spare[1 << 16];
static sigjmp_buf escape;

static void on_overflow(int number, siginfo_t *info, void *context)
{
    char here;
    say("on the spare stack %d", &here >= spare && &here < spare + sizeof spare);
    siglongjmp(escape, 1);
}

static int descend(int depth)
{
    volatile char frame[1000];
    frame[0] = depth;
    return descend(depth + 1) + frame[0];
}

int main(void)
{
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
    handle(SIGSEGV, on_overflow, SA_ONSTACK);
    if (!sigsetjmp(escape, 1))
        descend(0);
    say("recovered");
}
