/* A handler whose stack lies above the interrupted one, and which never returns. */
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf escape;
static volatile int total;

static void leave(int number) { siglongjmp(escape, 1); }

static void crash(void) { *(volatile int *)0 = 1; }

int main(void)
{
    char stack[65536];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, 0);
    if (!sigsetjmp(escape, 1)) /* @landing */
        crash();               /* @call */
    total++;
    return 0;
}
