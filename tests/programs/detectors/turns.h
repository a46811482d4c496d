/* Each case is two functions that run at once. With `bad` set they race, and without it they do not.
   `turn` fixes their schedule through a file's offset, which orders nothing for a race detector. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST(name) static void *name##_first(void *unused)
#define SECOND(name) static void *name##_second(void *unused)
#define RUN(name) run(#name, name##_first, name##_second, argc, argv)

static int bad, turns;
static __thread volatile long sink;

static void pass(long next) { lseek(turns, next, SEEK_SET); }

static void turn(long mine)
{
    while (lseek(turns, 0, SEEK_CUR) < mine)
        usleep(500);
}

static void run(const char *name, void *(*first)(void *), void *(*second)(void *), int argc,
                char **argv)
{
    if (strcmp(argv[1], name) != 0 && strcmp(argv[1], "all") != 0)
        return;
    bad = argc > 2;
    if (!turns)
        turns = fileno(tmpfile());
    pass(0);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, first, NULL);
    pthread_create(&threads[1], NULL, second, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}
