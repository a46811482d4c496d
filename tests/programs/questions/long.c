/* Usage: long ROUNDS. A run of about 40 instructions a round, in which a few things happen rarely. */
#include <stdio.h>
#include <stdlib.h>

static long ticks;
static struct { char before[1024]; int value; char after[1024]; } setting;

static long tick(long round)
{
    ticks += round & 1; /* @tick */
    return ticks;
}

static int rare(long round)
{
    setting.value += 10; /* @setting */
    return setting.value;
}

static void spin(long first, long end)
{
    for (long round = first; round < end; round++)
        tick(round);
}

int main(int argc, char **argv)
{
    long rounds = atol(argv[1]);
    int *box = malloc(sizeof *box);
    int seed = argc * 1000; /* @seed */
    *box = seed; /* @boxed */
    rare(0);
    spin(0, rounds / 2);
    int copy = *box; /* @copied */
    rare(rounds / 2);
    spin(rounds / 2, rounds);
    printf("%d\n", copy); /* @print */
    return 0;
}
