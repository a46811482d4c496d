/* Adds up batches. The last one is empty, and its mean is a division by zero. */
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 6 };

static int mean(int size)
{
    int sum = 0;
    if (size < 0) /* @negative */
        exit(2);
    for (int i = 0; i < size; i++) /* @item */
        sum += i;
    if (size > 100) /* @guard */
        return 0;
    return sum / size;
}

int main(int argc, char **argv)
{
    if (argc > 5) { /* @usage */
        printf("usage: %s\n", argv[0]);
        return 0;
    }
    for (int batch = 1; batch <= BATCHES; batch++) /* @batch */
        printf("%d\n", mean(4 * (BATCHES - batch)));
    return 0;
}
