/* The kernel marks a robust mutex when its owner exits, with no system call to say so. */
#include "report.h"
#include <pthread.h>

static pthread_mutex_t mutex;

static void *die_holding(void *unused)
{
    pthread_mutex_lock(&mutex);
    return NULL;
}

int main(void)
{
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &robust);
    pthread_t thread;
    pthread_create(&thread, NULL, die_holding, NULL);
    pthread_join(thread, NULL);
    say("owner died %d", pthread_mutex_lock(&mutex) == EOWNERDEAD);
}
