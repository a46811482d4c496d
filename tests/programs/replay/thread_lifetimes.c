/* Threads that are joined, detached and cancelled, and whose stacks are used again. */
#include "report.h"
#include <pthread.h>
#include <semaphore.h>

static __thread long own = 100;
static sem_t done;

static void *add(void *amount)
{
    own += (long)amount;
    sem_post(&done);
    return (void *)own;
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
}

int main(void)
{
    pthread_t thread;
    void *result;
    sem_init(&done, 0, 0);
    for (long i = 0; i < 6; i++) {
        pthread_create(&thread, NULL, add, (void *)i);
        sem_wait(&done);
        if (i % 2)
            pthread_detach(thread);
        else if (pthread_join(thread, &result) == 0)
            say("%ld %ld", (long)result, own);
    }
    pthread_create(&thread, NULL, sleep_for_ever, NULL);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    say("cancelled %d", result == PTHREAD_CANCELED);
    pthread_create(&thread, NULL, sleep_for_ever, NULL); /* Still alive at the exit. */
}
