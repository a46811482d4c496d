#include "report.h"
#include <ucontext.h>

static ucontext_t caller, callee;

static void count(void)
{
    for (int i = 0;; i++) {
        say("count %d", i);
        swapcontext(&callee, &caller);
    }
}

int main(void)
{
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = map_pages(16, PROT_READ | PROT_WRITE), .ss_size = 16 * PAGE};
    makecontext(&callee, count, 0);
    for (int i = 0; i < 3; i++)
        swapcontext(&caller, &callee);
}
