/* A value that is computed early, a long stretch that has nothing to do with it, and a crash. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int divisor, noise, signals;
char *hidden, *grown;

static void on_signal(int number) { signals++; }

static void *churn(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++)
        noise += i % 7; /* @noise */
    return NULL;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGUSR1, on_signal);
    int seed = argc * 21; /* @seed */
    hidden = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    strcpy(hidden, "hidden");
    mprotect(hidden, 1 << 30, PROT_NONE);
    puts("before");
    pthread_t thread;
    pthread_create(&thread, NULL, churn, (void *)atol(argv[1]));
    grown = strcpy(malloc(1 << 18), "grown"); /* @first */
    grown = realloc(grown, 1 << 24);
    raise(SIGUSR1);
    pthread_join(thread, NULL);
    puts("during");
    divisor = seed - 42;                  /* @divisor */
    mprotect(hidden, 1 << 30, PROT_READ); /* @last */
    churn((void *)20000);
    puts("after");
    return 100 / divisor; /* @crash */
}
