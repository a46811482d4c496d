/* Threads and a timer's signals interleave while each thread makes the same calls. */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

static volatile int alarms;
static _Thread_local long own;

static void ring(int number) { alarms += number == SIGALRM; }

static long work(long thread, long round)
{
    for (volatile int idle = 0; idle < 2000; idle++)
        continue;
    return own = 1000 * thread + round;
}

static void *run(void *thread)
{
    for (long round = 0; round < 300; round++)
        work((long)thread, round);
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    signal(SIGALRM, ring);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run, (void *)(i + 2));
    run((void *)1);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
