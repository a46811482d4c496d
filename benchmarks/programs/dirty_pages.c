/* Rewrites every page of 128 MB in each pass, so that no two checkpoints can share any. */
#include <stdlib.h>

static volatile char memory[128 << 20];

int main(int count, char **arguments)
{
    for (int pass = atoi(arguments[1]); pass > 0; pass--)
        for (size_t i = 0; i < sizeof memory; i += 64)
            memory[i] = pass;
    return 0;
}
