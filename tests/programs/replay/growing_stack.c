/* The stack grows by instructions, and under a system call's buffer. */
#include "report.h"

static long descend(int depth)
{
    volatile char frame[1000];
    frame[0] = depth % 100;
    return depth ? descend(depth - 1) + frame[0] : 0;
}

/* VEX tests a register's bit in memory, some way below the stack pointer. */
static long test_bits(long depth)
{
    char bit;
    __asm__ volatile("bt %1, %1; setc %0" : "=r"(bit) : "r"(depth) : "cc");
    return depth ? test_bits(depth - 1) + bit : 0;
}

static void read_deep(void)
{
    char buffer[4 << 20];
    CHECK(getcwd(buffer, PAGE));
    say("%c", buffer[0]);
}

int main(void)
{
    say("%ld", test_bits(2000));
    say("%ld", descend(2000));
    read_deep();
}
