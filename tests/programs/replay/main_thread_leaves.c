#include "report.h"
#include <pthread.h>

static void *outlive(void *main_thread)
{
    say("joined %d", pthread_join((pthread_t)main_thread, NULL));
    exit(7);
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}
