#include <errno.h>
#include <pthread.h>
#include <stddef.h>

__thread int mine = 1;
int shared;
static pthread_barrier_t started;

static void *worker(void *argument)
{
    mine = 2;
    errno = EPERM;
    pthread_barrier_wait(&started);
    shared = 40; /* @worker */
    shared += 1;
    return argument;
}

int main(void)
{
    pthread_t thread;
    int *nowhere = NULL;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    errno = ENOENT;
    pthread_barrier_wait(&started);
    pthread_join(thread, NULL);
    int seen = shared; /* @joined */
    *nowhere = seen; /* @crash */
}
