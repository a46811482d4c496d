/* Ends in the way that its argument names. */
#include "report.h"
#include <pthread.h>

static void *write_to_null(void *null)
{
    *(volatile int *)null = 1;
    return NULL;
}

static int descend(int depth)
{
    volatile char frame[1000];
    frame[0] = depth;
    return descend(depth + 1) + frame[0];
}

int main(int count, char **arguments)
{
    const char *way = arguments[1];
    volatile int zero = 0;
    pthread_t thread;
    int ends[2];
    say("about to end by %s", way);
    if (!strcmp(way, "null"))
        write_to_null(NULL);
    if (!strcmp(way, "thread") && pthread_create(&thread, NULL, write_to_null, NULL) == 0)
        pthread_join(thread, NULL);
    if (!strcmp(way, "jump"))
        ((void (*)(void))16)();
    if (!strcmp(way, "jump-to-1"))
        ((void (*)(void))1)();
    if (!strcmp(way, "constant"))
        *(volatile char *)"constant" = 0;
    if (!strcmp(way, "recursion"))
        descend(0);
    if (!strcmp(way, "abort"))
        abort();
    if (!strcmp(way, "division"))
        return count / zero;
    if (!strcmp(way, "trap"))
        __builtin_trap();
    if (!strcmp(way, "bus"))
        return *(char *)mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fileno(tmpfile()), 0);
    if (!strcmp(way, "pipe") && pipe(ends) == 0 && close(ends[0]) == 0)
        return write(ends[1], "x", 1);
    if (!strcmp(way, "alarm") && ualarm(1000, 0) == 0)
        for (;;)
            zero++;
}
