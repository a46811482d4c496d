/* Allocates, uses and frees as many blocks as it is told to, with a thousand alive at a time. */
#include <stdlib.h>

enum { ALIVE = 1000 };

int main(int argc, char **argv)
{
    static char *volatile blocks[ALIVE];
    for (long i = 0, count = argc > 1 ? atol(argv[1]) : 0; i < count; i++) {
        free(blocks[i % ALIVE]);
        blocks[i % ALIVE] = malloc(16 + i % 97);
        blocks[i % ALIVE][i % 16] = 1;
    }
    return 0;
}
