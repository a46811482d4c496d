/* Runs for as many rounds as it is told, or for ever. */
#include <stdlib.h>

long rounds;

void spin(long limit)
{
    while (rounds != limit)
        rounds++; /* @round */
}

int main(int argc, char **argv)
{
    long limit = argc > 1 ? atol(argv[1]) : -1;
    spin(limit); /* @spin */
    rounds = 0;  /* @after */
    return 0;    /* @last */
}
