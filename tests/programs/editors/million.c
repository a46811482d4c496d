/* The slice of `total` has over a million instances. */
#include <stdio.h>

long step(long total, int i);

int main(void)
{
    long total = 0;
    for (int i = 0; i < 400000; i++)
        total = step(total, i);
    printf("%ld\n", total); /* @use */
    return 0;
}
