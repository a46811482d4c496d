/* Faults in the middle of a block, mended and retried, or left by siglongjmp. */
#include "report.h"
#include <setjmp.h>

static char *pages;
static sigjmp_buf escape;

static void on_fault(int number, siginfo_t *info, void *context)
{
    if (info->si_addr == (void *)8)
        siglongjmp(escape, 1);
    long offset = (char *)info->si_addr - pages;
    say("fault in page %ld", offset / PAGE);
    mprotect(pages + offset / PAGE * PAGE, PAGE, PROT_READ | PROT_WRITE);
}

int main(void)
{
    handle(SIGSEGV, on_fault, 0);
    pages = map_pages(3, PROT_NONE);
    volatile int steps = 0;
    steps++;
    pages[10] = 5;
    steps++;

    *(volatile long *)(pages + 2 * PAGE - 4) = -1; /* Faults in two pages. */

    if (!sigsetjmp(escape, 1))
        steps += *(volatile int *)8;
    say("%d %x", steps, hash(pages, 3 * PAGE));
}
