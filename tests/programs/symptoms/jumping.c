/* Optimised, `report` begins with an inlined call, and ends long after by jumping to printf. */
#include <stdio.h>

volatile int ticks;

static void wait_a_while(void)
{
    while (ticks < 2000)
        ticks++;
}

__attribute__((noipa)) void report(int right, int wrong)
{
    wait_a_while();
    printf("%d and %d\n", right, wrong); /* @print */
}

int main(int argc, char **argv)
{
    report(argc + 10, argc + 20);
    return 0;
}
