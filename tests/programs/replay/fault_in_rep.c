/* Faults part of the way through a `rep`, each iteration of which counts as an instruction. */
#include "report.h"

static void on_fault(int number, siginfo_t *info, void *context)
{
    mprotect(info->si_addr, PAGE, PROT_READ | PROT_WRITE);
}

int main(void)
{
    handle(SIGSEGV, on_fault, 0);
    char *pages = map_pages(3, PROT_NONE), *to = pages;
    size_t count = 2 * PAGE + 16;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(7) : "memory");
    say("%ld %x", to - pages, hash(pages, 3 * PAGE));
}
