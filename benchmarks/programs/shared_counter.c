/* Computes for ROUNDS rounds, and counts in shared memory once in every PERIOD. With a period of 0
   it has no shared memory. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    long rounds = atol(argv[1]), period = atol(argv[2]), since = 0;
    int sharing = period ? MAP_SHARED : MAP_PRIVATE;
    volatile long *counter = mmap(NULL, 4096, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    static unsigned long table[1024];
    unsigned long hash = 1;
    for (long i = 0; i < rounds; i++) {
        table[i % 1024] = hash = hash * 6364136223846793005 + table[hash >> 54] + 1;
        if (++since == period) {
            since = 0;
            ++*counter;
        }
    }
    printf("%lu\n", hash);
}
