/* Allocates as many megabytes as its argument says, writes to every 64 KB of them, and crashes on a
   pointer kept in the first. */
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = (1 << 20) / sizeof(long *), STRIDE = WORDS / 16 };

static long answer = 42;
long **blocks[4096];

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    for (int i = 0; i < count; i++) {
        blocks[i] = malloc(WORDS * sizeof(long *));
        for (int word = 0; word < WORDS; word += STRIDE)
            blocks[i][word] = &answer;
        if (i == 0) {            /* @guard */
            blocks[i][0] = NULL; /* @origin */
        }
    }
    long *first = blocks[0][0]; /* @before */
    printf("%ld\n", *first);    /* @crash */
}
