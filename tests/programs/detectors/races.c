/* A race, and a correct twin, for each way that C can synchronise. See turns.h. */
#define _GNU_SOURCE
#include "turns.h"

#include "publish.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>

#define DATA(name) long name##_data
#define WRITE(name) (*(volatile long *)&name##_data = 1)
#define READ(name) (sink = *(volatile long *)&name##_data)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, other_lock = PTHREAD_MUTEX_INITIALIZER;

static const struct timespec *far(void)
{
    static const struct timespec time = {4000000000, 0};
    return &time;
}

DATA(mutex);
FIRST(mutex)
{
    pthread_mutex_lock(&lock); /* @mutex_taken */
    WRITE(mutex);              /* @mutex_earlier */
    pthread_mutex_unlock(&lock);
    return pass(1), NULL;
}
SECOND(mutex)
{
    turn(1);
    pthread_mutex_timedlock(bad ? &other_lock : &lock, far());
    READ(mutex); /* @mutex */
    pthread_mutex_unlock(bad ? &other_lock : &lock);
    return NULL;
}

DATA(failed_try);
FIRST(failed_try)
{
    pthread_mutex_lock(&lock);
    WRITE(failed_try); /* @failed_try_earlier */
    pthread_mutex_unlock(&lock);
    if (!bad)
        return pass(1), NULL;
    pthread_mutex_lock(&lock);
    pass(1), turn(2);
    return pthread_mutex_unlock(&lock), NULL;
}
SECOND(failed_try)
{
    turn(1);
    int failed = pthread_mutex_trylock(&lock);
    READ(failed_try); /* @failed_try */
    if (!failed)
        pthread_mutex_unlock(&lock);
    return pass(2), NULL;
}

static pthread_rwlock_t shared_lock = PTHREAD_RWLOCK_INITIALIZER;
DATA(rwlock);
FIRST(rwlock)
{
    pthread_rwlock_rdlock(&shared_lock);
    READ(rwlock); /* @rwlock_earlier */
    pthread_rwlock_unlock(&shared_lock);
    pass(1), turn(2);
    if (bad)
        return NULL;
    pthread_rwlock_tryrdlock(&shared_lock);
    READ(rwlock);
    return pthread_rwlock_unlock(&shared_lock), NULL;
}
SECOND(rwlock)
{
    turn(1);
    (bad ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&shared_lock);
    WRITE(rwlock); /* @rwlock */
    pthread_rwlock_unlock(&shared_lock);
    return pass(2), NULL;
}

static pthread_spinlock_t spin_lock;
DATA(spin);
FIRST(spin)
{
    pthread_spin_init(&spin_lock, 0);
    pthread_spin_lock(&spin_lock);
    pass(1), usleep(2000);
    WRITE(spin); /* @spin_earlier */
    pthread_spin_unlock(&spin_lock);
    return pass(2), NULL;
}
SECOND(spin)
{
    turn(bad ? 2 : 1);
    if (!bad)
        pthread_spin_lock(&spin_lock);
    return READ(spin), NULL; /* @spin */
}

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_ready;
DATA(condition);
FIRST(condition)
{
    turn(1);
    if (!bad)
        WRITE(condition);
    pthread_mutex_lock(&lock);
    is_ready = 1; /* @condition_ready */
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    if (bad)
        WRITE(condition); /* @condition_earlier */
    return pass(2), NULL;
}
SECOND(condition)
{
    pthread_mutex_lock(&lock);
    pass(1);
    while (!is_ready)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    turn(2);
    return READ(condition), NULL; /* @condition */
}

static sem_t tickets;
DATA(semaphore);
FIRST(semaphore)
{
    sem_init(&tickets, 0, bad);
    WRITE(semaphore); /* @semaphore_earlier */
    pass(1);
    return bad || sem_post(&tickets), NULL;
}
SECOND(semaphore)
{
    turn(1);
    sem_wait(&tickets);
    return READ(semaphore), NULL; /* @semaphore */
}

/* The last to arrive passes first, and is at the barrier again before the other has woken. */
static pthread_barrier_t gate;
DATA(barrier);
FIRST(barrier)
{
    turn(1), usleep(5000);
    pthread_barrier_wait(&gate);
    WRITE(barrier); /* @barrier_earlier */
    pass(2);
    return pthread_barrier_wait(&gate), NULL;
}
SECOND(barrier)
{
    pthread_barrier_init(&gate, NULL, 2);
    pass(1);
    pthread_barrier_wait(&gate);
    turn(2);
    if (bad)
        READ(barrier); /* @barrier */
    pthread_barrier_wait(&gate);
    return READ(barrier), NULL;
}

static pthread_once_t first_time = PTHREAD_ONCE_INIT;
DATA(once);
static void set_up(void)
{
    pass(1), usleep(2000);
    WRITE(once); /* @once_earlier */
}
FIRST(once) { return pthread_once(&first_time, set_up), pass(2), NULL; }
SECOND(once)
{
    turn(bad ? 2 : 1);
    if (!bad)
        pthread_once(&first_time, set_up);
    return READ(once), NULL; /* @once */
}

static void *fill(void *result)
{
    *(volatile long *)result = 1; /* @join_earlier */
    return pass(1), NULL;
}
FIRST(join)
{
    pthread_t thread;
    volatile long result = 0;
    pthread_create(&thread, NULL, fill, (void *)&result);
    turn(1);
    if (bad)
        sink = result; /* @join */
    pthread_join(thread, NULL);
    return sink = result, NULL;
}
SECOND(join) { return NULL; }

DATA(create);
static void *look(void *unused) { return turn(1), READ(create), NULL; } /* @create */
FIRST(create)
{
    pthread_t thread;
    WRITE(create);
    pthread_create(&thread, NULL, look, NULL);
    if (bad)
        WRITE(create); /* @create_earlier */
    return pass(1), pthread_join(thread, NULL), NULL;
}
SECOND(create) { return NULL; }

static atomic_int released;
DATA(release);
FIRST(release)
{
    if (!bad)
        WRITE(release);
    atomic_store_explicit(&released, 1, memory_order_release);
    if (bad)
        WRITE(release); /* @release_earlier */
    return pass(1), NULL;
}
SECOND(release)
{
    while (!released)
        sched_yield();
    turn(1);
    return READ(release), NULL; /* @release */
}

static int published;
DATA(macro);
FIRST(macro)
{
    if (!bad)
        WRITE(macro);
    PUBLISH(published, 1);
    if (bad)
        WRITE(macro); /* @macro_earlier */
    return pass(1), NULL;
}
SECOND(macro)
{
    while (!consume(published))
        sched_yield();
    turn(1);
    return READ(macro), NULL; /* @macro */
}

static atomic_flag busy = ATOMIC_FLAG_INIT;
DATA(flag_lock);
FIRST(flag_lock)
{
    atomic_flag_test_and_set(&busy);
    if (!bad)
        WRITE(flag_lock);
    atomic_flag_clear_explicit(&busy, memory_order_release);
    if (bad)
        WRITE(flag_lock); /* @flag_lock_earlier */
    return pass(1), NULL;
}
SECOND(flag_lock)
{
    turn(1);
    while (atomic_flag_test_and_set(&busy))
        continue;
    return READ(flag_lock), NULL; /* @flag_lock */
}

static atomic_long counted;
static volatile long miscounted;
static void count(void)
{
    if (bad)
        miscounted++; /* @counter @counter_earlier */
    else
        counted++;
}
FIRST(counter) { return count(), pass(1), NULL; }
SECOND(counter) { return turn(1), count(), NULL; }

/* Only the flag is reported: once it is atomic, the data is in order. */
static volatile int plain_flag;
DATA(volatile_flag);
FIRST(volatile_flag)
{
    WRITE(volatile_flag);
    if (bad)
        plain_flag = 1; /* @volatile_flag_earlier */
    else
        __atomic_store_n(&plain_flag, 1, __ATOMIC_RELEASE);
    return pass(1), NULL;
}
SECOND(volatile_flag)
{
    turn(1);
    if (bad)
        sink = plain_flag; /* @volatile_flag */
    else
        sink = __atomic_load_n(&plain_flag, __ATOMIC_ACQUIRE);
    return READ(volatile_flag), NULL;
}

static int ends[2];
DATA(piped);
FIRST(piped)
{
    if (!bad)
        WRITE(piped);
    write(ends[1], "x", 1);
    if (bad)
        WRITE(piped); /* @piped_earlier */
    return pass(1), NULL;
}
SECOND(piped)
{
    read(ends[0], &(char){0}, 1);
    turn(1);
    return READ(piped), NULL; /* @piped */
}

/* Neither stdio's locks nor malloc's order the program's own accesses. */
DATA(logged);
static void log_line(void) { printf("%s\n", realloc(strdup("a line"), 5000)), fflush(stdout); }
FIRST(logged)
{
    if (bad)
        WRITE(logged); /* @logged_earlier */
    return log_line(), pass(1), NULL;
}
SECOND(logged) { return turn(1), log_line(), READ(logged), NULL; } /* @logged */

static volatile char letters[64];
static volatile size_t split = 21;
FIRST(neighbours)
{
    memset((char *)letters, 'x', split + bad); /* @neighbours_earlier */
    return pass(1), NULL;
}
SECOND(neighbours)
{
    turn(1);
    letters[split] = 'y'; /* @neighbours */
    return NULL;
}

static volatile long *block;
FIRST(freed)
{
    pthread_mutex_lock(&lock);
    sink = block[3]; /* @freed_earlier */
    pthread_mutex_unlock(&lock);
    return pass(1), NULL;
}
SECOND(freed)
{
    turn(1);
    if (!bad)
        pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock);
    free((void *)block); /* @freed */
    return NULL;
}

static char message[8];
FIRST(kernel)
{
    write(ends[1], "message", 8);
    read(ends[0], message, bad ? 8 : 4); /* @kernel_earlier */
    return pass(1), NULL;
}
SECOND(kernel) { return turn(1), sink = ((volatile char *)message)[6], NULL; } /* @kernel */

static mtx_t c11_lock;
static cnd_t c11_changed;
static once_flag c11_first_time = ONCE_FLAG_INIT;
static int c11_stage;
DATA(c11);
static void c11_set_up(void) { mtx_init(&c11_lock, mtx_plain), cnd_init(&c11_changed); }
static int c11_child(void *unused) { return WRITE(c11), 0; } /* @c11_earlier */
FIRST(c11)
{
    thrd_t child;
    call_once(&c11_first_time, c11_set_up);
    turn(1);
    thrd_create(&child, c11_child, NULL);
    thrd_join(child, NULL);
    pass(2), turn(bad ? 3 : 0);
    mtx_lock(&c11_lock);
    c11_stage = 1;
    cnd_broadcast(&c11_changed);
    return mtx_unlock(&c11_lock), NULL;
}
SECOND(c11)
{
    call_once(&c11_first_time, c11_set_up);
    mtx_lock(&c11_lock);
    pass(1), turn(2);
    while (!bad && !c11_stage)
        cnd_wait(&c11_changed, &c11_lock);
    READ(c11); /* @c11 */
    return mtx_unlock(&c11_lock), pass(3), NULL;
}

/* The rest have no racing twin. */

static void *use_stack_and_heap(void *next)
{
    volatile char local[20000];
    local[0] = local[19999] = sink = errno = 1;
    volatile long *own = malloc(8);
    *own = 1;
    free((void *)own);
    return pass((long)next), NULL;
}
FIRST(detached)
{
    for (long i = 1; i <= 4; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, use_stack_and_heap, (void *)i);
        pthread_detach(thread);
        turn(i), usleep(3000);
    }
    return NULL;
}
SECOND(detached) { return NULL; }

DATA(cancelled);
static void clean_up(void *unused) { WRITE(cancelled), pthread_mutex_unlock(&lock); }
static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(clean_up, NULL);
    for (pass(1);;)
        pthread_cond_wait(&changed, &lock);
    pthread_cleanup_pop(0);
}
FIRST(cancelled)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    turn(1);
    pthread_mutex_lock(&lock), WRITE(cancelled), pthread_mutex_unlock(&lock);
    return pthread_cancel(thread), pthread_join(thread, NULL), READ(cancelled), NULL;
}
SECOND(cancelled) { return NULL; }

static pthread_mutex_t robust_lock;
DATA(robust);
FIRST(robust)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind), pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust_lock, &kind);
    return pthread_mutex_lock(&robust_lock), WRITE(robust), pass(1), NULL;
}
SECOND(robust) { return turn(1), pthread_mutex_lock(&robust_lock), READ(robust), NULL; }

DATA(signalled);
FIRST(signalled) { return WRITE(signalled), kill(getpid(), SIGUSR1), NULL; }
SECOND(signalled)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigwait(&blocked, &(int){0}), READ(signalled), NULL;
}

DATA(stream);
FIRST(stream) { return flockfile(stdout), WRITE(stream), funlockfile(stdout), NULL; }
SECOND(stream) { return flockfile(stdout), WRITE(stream), funlockfile(stdout), NULL; }

int main(int argc, char **argv)
{
    sigset_t blocked;
    sigemptyset(&blocked), sigaddset(&blocked, SIGUSR1), sigprocmask(SIG_BLOCK, &blocked, NULL);
    pipe(ends);
    block = calloc(8, sizeof *block); /* @block */
    RUN(mutex), RUN(failed_try), RUN(rwlock), RUN(spin), RUN(condition), RUN(semaphore);
    RUN(barrier), RUN(once), RUN(join), RUN(create), RUN(release), RUN(macro), RUN(flag_lock);
    RUN(counter), RUN(volatile_flag), RUN(piped), RUN(logged), RUN(neighbours), RUN(freed);
    RUN(kernel), RUN(c11);
    RUN(detached), RUN(cancelled), RUN(robust), RUN(signalled), RUN(stream);
    return 0;
}
