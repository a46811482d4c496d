/* Threads that take turns within one line, so that every step has to follow its own. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static pthread_barrier_t barrier;
int rounds, last_writer;

static void *work(void *argument)
{
    int id = (int)(long)argument; /* @begin */
    for (int round = 0; round < 3; round++) {
        pthread_barrier_wait(&barrier);   /* @wait */
        __sync_fetch_and_add(&rounds, 1); /* @count */
        last_writer = id;                 /* @write */
    }
    return NULL; /* @done */
}

int main(void)
{
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, 3);
    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 2));
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL); /* @join */
    printf("%d %d\n", rounds, last_writer); /* @report */
    return 0;
}
