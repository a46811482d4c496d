/* Recursion that steps over its base case. With an argument, it runs on a second thread. */
#include <pthread.h>
#include <stdio.h>

static long sum_down(long from) /* @enter */
{
    if (from == 0) { /* @guard */
        return 0;
    }
    return from + sum_down(from - 2); /* @recurse */
}

static void *run(void *unused)
{
    printf("%ld\n", sum_down(7)); /* @first */
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc == 1)
        return run(NULL) != NULL;
    pthread_create(&thread, NULL, run, NULL);
    return pthread_join(thread, NULL);
}
