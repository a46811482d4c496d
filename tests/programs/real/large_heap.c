/* Fills as many megabytes of heap as its argument says, and crashes on a pointer kept in the first. */
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = (1 << 20) / sizeof(long *), WORDS_IN_PAGE = 512 };

static long answer = 42;
long **blocks[4096];

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    for (int i = 0; i < count; i++) {
        blocks[i] = malloc(WORDS * sizeof(long *));
        for (int word = 0; word < WORDS; word += WORDS_IN_PAGE)
            blocks[i][word] = &answer;
        if (i == 0) {            /* @guard */
            blocks[i][0] = NULL; /* @origin */
        }
    }
    long *first = blocks[0][0]; /* @before */
    printf("%ld\n", *first);    /* @crash */
}
