/* Two threads share a counter. With an argument, one of them forgets the lock once. */
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER;
static int counter;

static void *work(void *careless)
{
    for (int i = 0; i < 3; i++) {
        pthread_mutex_t *taken = careless && i == 0 ? &other : &lock;
        pthread_mutex_lock(taken);
        counter = counter + 1; /* @count */
        pthread_mutex_unlock(taken);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    work(NULL);
    pthread_create(&thread, NULL, work, count > 1 ? arguments : NULL);
    pthread_join(thread, NULL);
    return 0;
}
