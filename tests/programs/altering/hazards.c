/* Each condition is false, and guards something that a branch has to survive. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int never;

int main(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char *block = malloc(8);
    pthread_mutex_lock(&lock);
    if (never) /* @endless */
        for (;;) {}
    if (never) /* @deadlock */
        pthread_mutex_lock(&lock);
    if (never) /* @memory */
        for (;;) { block = malloc(1 << 28); }
    if (never) /* @wild */
        memset(block, 0xff, (size_t)1 << 40);
    if (never) /* @unsupported */
        fork();
    if (never) /* @overflow */
        block[8] = 1; /* @beyond */
    free(block);
    puts("fine");
    return 0;
}
