/* The monitor tests a pointer and then uses it. The server can clear it in between. */
#include "work.h"

struct request {
    int size;
};

static struct request *volatile current;
pthread_mutex_t current_lock = PTHREAD_MUTEX_INITIALIZER;
static long sampled;

static void *serve(void *requests)
{
    for (int i = 0; i < 4; i++) {
        WHEN_FIXED(pthread_mutex_lock(&current_lock));
        current = (struct request *)requests + i; /* @publish */
        WHEN_FIXED(pthread_mutex_unlock(&current_lock));
        work(30000);
        WHEN_FIXED(pthread_mutex_lock(&current_lock));
        current = NULL; /* @clear */
        WHEN_FIXED(pthread_mutex_unlock(&current_lock));
        work(3000);
    }
    return NULL;
}

static void *monitor(void *unused)
{
    for (int i = 0; i < 8; i++) {
        work(17000);
        WHEN_FIXED(pthread_mutex_lock(&current_lock));
        if (current)                  /* @test */
            sampled += current->size; /* @failure */
        WHEN_FIXED(pthread_mutex_unlock(&current_lock));
    }
    return unused;
}

int main(void)
{
    static struct request requests[] = {{10}, {20}, {30}, {40}};
    pthread_t server, watcher;
    pthread_create(&server, NULL, serve, requests);
    pthread_create(&watcher, NULL, monitor, NULL);
    pthread_join(server, NULL);
    pthread_join(watcher, NULL);
    puts("served");
}
