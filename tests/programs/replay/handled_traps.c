/* SIGFPE, SIGILL and SIGTRAP, whose handler changes the registers that it returns to. */
#include "report.h"

enum { CARRY = 1, DIRECTION = 0x400 };

static void step_over(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (number != SIGTRAP)
        registers[REG_RIP] += 2;
    registers[REG_RAX] = 1000 + number;
}

static void set_carry(int number, siginfo_t *info, void *context)
{
    say("direction in the handler %llx", __builtin_ia32_readeflags_u64() & DIRECTION);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= CARRY;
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

    handle(SIGTRAP, set_carry, 0);
    __asm__ volatile("clc; std; int3; pushf; pop %0; cld" : "=r"(result));
    say("%lx", result & (CARRY | DIRECTION));
}
