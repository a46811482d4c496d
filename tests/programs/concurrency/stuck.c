/* Never ends, in the way that its argument names. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t tokens;

static void *lock_left(void *unused)
{
    pthread_mutex_lock(&left); /* @lock-left */
    return unused;
}

static void *await_ready(void *unused)
{
    pthread_mutex_lock(&left);
    pthread_cond_wait(&ready, &left); /* @condition */
    return unused;
}

static void *read_table(void *unused)
{
    pthread_rwlock_rdlock(&table); /* @rwlock */
    return unused;
}

static void *take_token(void *unused)
{
    sem_wait(&tokens); /* @semaphore */
    return unused;
}

static void *lock_right_then_left(void *unused)
{
    pthread_mutex_lock(&right);
    pthread_barrier_wait(&meeting);
    return lock_left(unused);
}

static void *tick(void *unused)
{
    while (usleep(5000) == 0) {}
    return unused;
}

static pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    return thread;
}

static void lock_in_a_cycle(void)
{
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_mutex_lock(&left);
    start(lock_right_then_left);
    pthread_barrier_wait(&meeting);
    pthread_mutex_lock(&right); /* @lock-right */
}

static void use_robust_and_inheriting_mutexes(void)
{
    pthread_mutexattr_t robust, inheriting;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&left, &robust);
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&right, &inheriting);
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    if (!strcmp(way, "self")) {
        lock_left(NULL);
        lock_left(NULL);
    } else if (!strcmp(way, "abandoned")) {
        pthread_join(start(lock_left), NULL);
        lock_left(NULL);
    } else if (!strcmp(way, "everything")) {
        sem_init(&tokens, 0, 0);
        pthread_rwlock_wrlock(&table);
        start(await_ready);
        start(read_table);
        start(take_token);
        start(take_token);
        pthread_barrier_init(&meeting, NULL, 2);
        pthread_barrier_wait(&meeting); /* @barrier */
    } else if (!strcmp(way, "main-gone")) {
        start(await_ready);
        pthread_exit(NULL);
    } else if (!strcmp(way, "spin")) {
        start(await_ready);
        for (;;) usleep(0); /* @spin */
    } else {
        if (!strcmp(way, "special-cycle"))
            use_robust_and_inheriting_mutexes();
        signal(SIGTERM, _exit);
        start(tick);
        lock_in_a_cycle();
    }
}
