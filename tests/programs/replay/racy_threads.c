/* The result depends on exactly where each thread was switched out. */
#include "report.h"
#include <pthread.h>

static volatile unsigned long shared;
static pthread_barrier_t start;

static void *mix(void *seed)
{
    pthread_barrier_wait(&start);
    for (int i = 0; i < 300000; i++)
        shared = shared * 31 + (unsigned long)seed;
    return NULL;
}

int main(void)
{
    pthread_t threads[4];
    pthread_barrier_init(&start, NULL, 4);
    for (long i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, mix, (void *)(i + 1));
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    say("%lx", shared);
}
