/* Values that lie still for a long time between the steps of their journeys. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int initial = 5, typed, threaded;

static __attribute__((noinline)) void idle(void)
{
    for (volatile int i = 0; i < 40000; i++)
        ;
}

static void *work(void *from)
{
    idle();
    threaded = *(int *)from;
    idle();
    return NULL;
}

int main(int argc, char **argv)
{
    int *block = calloc(4, sizeof *block), *fresh = malloc(1 << 20);
    read(0, &typed, sizeof typed);
    idle();
    block[1] = typed;
    block[2] = argc * 3;
    idle();
    block = realloc(block, 1 << 18);
    idle();
    pthread_t thread;
    pthread_create(&thread, NULL, work, &block[1]);
    pthread_join(thread, NULL);
    int copies[4];
    memcpy(copies, block, argc * sizeof copies);
    idle();
    printf("%d %d %d %d %p\n", initial, threaded, copies[2], copies[3] + fresh[9], argv); /* @end */
    return 0;
}
