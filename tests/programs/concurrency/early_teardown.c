/* main waits for the result, but not for the thread, which still has its statistics to note. */
#include "work.h"
#include <semaphore.h>

static long *volatile jobs_done;
static sem_t delivered;

static void *compute(void *unused)
{
    sem_post(&delivered);
    ++*jobs_done; /* @failure */
    return unused;
}

int main(void)
{
    static long count;
    pthread_t worker;
    jobs_done = &count;
    sem_init(&delivered, 0, 0);
    pthread_create(&worker, NULL, compute, NULL);
    sem_wait(&delivered);
    work(3000000);
    WHEN_FIXED(pthread_join(worker, NULL));
    jobs_done = NULL; /* @teardown */
}
