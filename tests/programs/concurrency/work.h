/* A program that includes this has one bug that seldom shows. -DFIXED makes its correct twin. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Private computation, which keeps the threads' critical moments apart. */
static inline unsigned work(unsigned rounds)
{
    volatile unsigned state = 1;
    for (unsigned i = 0; i < rounds; i++)
        state = state * 1664525 + 1013904223;
    return state;
}

#ifdef FIXED
#define WHEN_FIXED(statement) statement
#else
#define WHEN_FIXED(statement)
#endif
