/* Three threads add up payments. One payment, of the second thread, is wrongly turned down. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

enum { TELLERS = 3, LIMIT = 50 };

static const int payments[TELLERS][4] = {{1, 2, 3, 4}, {5, 6, LIMIT, 7}, {8, 9, 10, 10}};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int total;

static void *serve(void *queue)
{
    for (int i = 0; i < 4; i++) {
        int amount = ((const int *)queue)[i];
        pthread_mutex_lock(&lock);
        sched_yield();
        if (amount < LIMIT) /* @limit */
            total += amount;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[TELLERS];
    for (int i = 0; i < TELLERS; i++)
        pthread_create(&threads[i], NULL, serve, (void *)payments[i]);
    for (int i = 0; i < TELLERS; i++)
        pthread_join(threads[i], NULL);
    printf("%d\n", total);
    return total - 115;
}
