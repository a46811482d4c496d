/* The twin of counter.py, for the cases that any debug adapter must pass. */
#include <stdio.h>
#include <unistd.h>

static int square(int n)
{
    int result = n * n; /* @inside */
    return result;
}

int main(void)
{
    int pair[2] = {3, 4};
    int total = 0;
    for (int i = 1; i <= 5; i++) {
        int part = square(i); /* @call */
        total += part;        /* @add */
    }
    printf("total %d é\n", total + pair[0]); /* @print */
    fflush(stdout);
    for (;;)
        usleep(10000);
}
