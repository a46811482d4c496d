/* A correct program that tries the scheduler: spinning, timer signals, cancellation, forks from a
   thread, string instructions on shared memory, and threads that outlive main's interest. */
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 4, ROUNDS = 30 };

static atomic_int go, ticks;
static atomic_long total;
static pthread_spinlock_t spin;
static pthread_barrier_t round_end;
static char page[4096];

static void tick(int signal) { (void)signal, ticks++; }

static void *work(void *number)
{
    while (!go)
        if ((long)number % 2)
            sched_yield();
    for (int round = 0; round < ROUNDS; round++) {
        char *copy = malloc(sizeof page);
        pthread_spin_lock(&spin);
        char *target = copy, *source = page;
        size_t size = 64;
        __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
        memset(page, copy[0] + 1, sizeof page);
        pthread_spin_unlock(&spin);
        assert(copy[0] == copy[63]);
        free(copy);
        total += round;
        if (round % 10 == 0)
            pthread_barrier_wait(&round_end);
    }
    return NULL;
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *count(void *counter) { return ++*(int *)counter, NULL; }

static void *fork_a_threaded_child(void *unused)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, count, &status);
        pthread_join(thread, NULL);
        _exit(status - 1);
    }
    while (waitpid(child, &status, 0) < 0) {}
    assert(status == 0);
    return unused;
}

int main(void)
{
    pthread_t workers[WORKERS], cancelled, left_behind, forker;
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, NULL);
    pthread_spin_init(&spin, 0);
    pthread_barrier_init(&round_end, NULL, WORKERS);
    pthread_create(&cancelled, NULL, idle, NULL);
    pthread_create(&left_behind, NULL, idle, NULL);
    for (long i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, (void *)i);
    pthread_create(&forker, NULL, fork_a_threaded_child, NULL);
    go = 1;
    pthread_cancel(cancelled);
    pthread_join(cancelled, NULL);
    pthread_join(forker, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("%ld %d\n", total, page[0]);
    return total != WORKERS * ROUNDS * (ROUNDS - 1) / 2 || page[0] != WORKERS * ROUNDS;
}
