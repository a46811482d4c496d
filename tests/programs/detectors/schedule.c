/* Runs the steps on its input in their order, each in the thread that it names. See turns.h. */
#include "turns.h"

#include <semaphore.h>

enum { THREADS = 4, MOST = 4096 };

static struct {
    int thread, object, size;
    char action;
} steps[MOST];
static int step_count;

static char *memory;
static pthread_mutex_t mutexes[MOST];
static pthread_rwlock_t rwlocks[MOST];
static sem_t semaphores[MOST];

#define TOUCH(type) (writes ? *(volatile type *)place = 1 : (sink = *(volatile type *)place))

static void touch(char *place, int size, int writes)
{
    static __thread char copy[256];
    switch (size) {
    case 1: TOUCH(char); break;
    case 2: TOUCH(short); break;
    case 4: TOUCH(int); break;
    case 8: TOUCH(long); break;
    default: writes ? memset(place, 1, size) : memcpy(copy, place, size);
    }
}

static void *act(void *self)
{
    for (int i = 0; i < step_count; i++) {
        if (steps[i].thread != (long)self)
            continue;
        while (lseek(turns, 0, SEEK_CUR) < i)
            sched_yield();
        int object = steps[i].object;
        switch (steps[i].action) {
        case 'r': case 'w': touch(memory + object, steps[i].size, steps[i].action == 'w'); break;
        case 'l': pthread_mutex_lock(&mutexes[object]); break;
        case 'u': pthread_mutex_unlock(&mutexes[object]); break;
        case 'R': pthread_rwlock_rdlock(&rwlocks[object]); break;
        case 'W': pthread_rwlock_wrlock(&rwlocks[object]); break;
        case 'U': pthread_rwlock_unlock(&rwlocks[object]); break;
        case 'p': sem_post(&semaphores[object]); break;
        case 't': sem_wait(&semaphores[object]); break;
        }
        pass(i + 1);
    }
    return NULL;
}

int main(void)
{
    for (int i = 0; i < MOST; i++) {
        sem_init(&semaphores[i], 0, 0);
        step_count += scanf("%d %c %d %d", &steps[i].thread, &steps[i].action, &steps[i].object,
                            &steps[i].size) == 4;
    }
    memory = aligned_alloc(4096, 1 << 16);
    turns = fileno(tmpfile());
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, act, (void *)i);
    for (long i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
