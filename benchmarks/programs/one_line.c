/* A short run that prints one line. */
#include <stdio.h>

int main(void)
{
    unsigned steps = 0;
    for (unsigned n = 27; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    printf("%u steps\n", steps);
}
