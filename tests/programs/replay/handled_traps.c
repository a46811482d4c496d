/* SIGFPE, SIGILL and SIGTRAP, whose handler changes the registers that it returns to. */
#include "report.h"

static void step_over(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (number != SIGTRAP)
        registers[REG_RIP] += 2;
    registers[REG_RAX] = 1000 + number;
}

int main(void)
{
    long result;
    handle(SIGFPE, step_over, 0);
    handle(SIGILL, step_over, 0);
    handle(SIGTRAP, step_over, 0);
    __asm__ volatile("mov $1, %%eax; cltd; idiv %%ecx" : "=a"(result) : "c"(0) : "rdx");
    say("%ld", result);
    __asm__ volatile("ud2" : "=a"(result));
    say("%ld", result);
    __asm__ volatile("int3" : "=a"(result));
    say("%ld", result);
}
