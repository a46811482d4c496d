/* Threads, signals, mappings and input all through one run, for tests that move about in it. */
#include "report.h"
#include <pthread.h>
#include <sys/random.h>
#include <sys/time.h>

volatile unsigned long state[64];

static void tick(int number, siginfo_t *info, void *context)
{
    state[0] += state[1];
}

static void *churn(void *seed)
{
    for (int round = 0; round < 20; round++) {
        char *scratch = map_pages(2, PROT_READ | PROT_WRITE);
        getrandom(scratch, 256, 0);
        for (int i = 0; i < 5000; i++)
            state[i % 64] = state[(i + 7) % 64] * 31 + scratch[i % 256] + (long)seed;
        munmap(scratch, 2 * PAGE);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    handle(SIGALRM, tick, SA_RESTART);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, churn, (void *)i);
    churn((void *)2);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    say("%x", hash((void *)state, sizeof state));
}
