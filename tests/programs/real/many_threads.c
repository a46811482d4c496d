/* 200 threads are alive at once, and one of them leaves a null pointer for the main thread. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

enum { THREADS = 200 };

static pthread_barrier_t everyone;
static sem_t scored; /* so that the threads reach the guard in the order of their ids */
static long scores[THREADS], *results[THREADS];

static void *work(void *argument)
{
    long id = (long)argument;
    scores[id] = id * id;
    results[id] = &scores[id];
    if (id == 137) {        /* @guard */
        results[id] = NULL; /* @origin */
    }
    sem_post(&scored);
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&everyone, NULL, THREADS + 1);
    sem_init(&scored, 0, 0);
    for (long id = 0; id < THREADS; id++) {
        pthread_create(&threads[id], NULL, work, (void *)id);
        sem_wait(&scored);
    }
    pthread_barrier_wait(&everyone);
    long *result = results[137]; /* @before */
    printf("%ld\n", *result);    /* @crash */
    pthread_barrier_wait(&everyone);
    for (int id = 0; id < THREADS; id++)
        pthread_join(threads[id], NULL);
}
