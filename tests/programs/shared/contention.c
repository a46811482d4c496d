/* Processes count together, with each kind of atomic operation and under a mutex. Each also reads
   words that the others keep changing, and prints a sum of what it saw. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 3 };

static struct {
    unsigned __int128 pair;
    pthread_mutex_t mutex;
    pthread_barrier_t start;
    long added, swapped, locked, spun;
    short narrow;
    char busy;
    char before_edge[4096 - 200], text[400];
} *all;

static void count(int rounds)
{
    unsigned long seen = 0;
    pthread_barrier_wait(&all->start);
    for (int i = 0; i < rounds; i++) {
        seen += __atomic_fetch_add(&all->added, 1, __ATOMIC_SEQ_CST);
        __atomic_add_fetch(&all->narrow, 1, __ATOMIC_SEQ_CST);
        for (long old; old = all->swapped, !__sync_bool_compare_and_swap(&all->swapped, old, old + 1);) {}
        for (unsigned __int128 old; old = all->pair, !__sync_bool_compare_and_swap(&all->pair, old, old + 1);) {}
        while (__atomic_exchange_n(&all->busy, 1, __ATOMIC_ACQUIRE))
            sched_yield();
        all->spun++;
        __atomic_store_n(&all->busy, 0, __ATOMIC_RELEASE);
        pthread_mutex_lock(&all->mutex);
        all->locked++;
        pthread_mutex_unlock(&all->mutex);
        memset(all->text, 'a' + i % 26, i % (sizeof all->text - 1));
        seen = seen * 31 + strlen(all->text) + all->text[i % sizeof all->text];
    }
    fprintf(stderr, "%lu\n", seen);
}

int main(int argc, char **argv)
{
    all = mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t mutex;
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&all->mutex, &mutex);
    pthread_barrierattr_t barrier;
    pthread_barrierattr_init(&barrier);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&all->start, &barrier, PROCESSES);
    for (int i = 1; i < PROCESSES; i++)
        if (fork() == 0) {
            count(atoi(argv[1]));
            return 0;
        }
    count(atoi(argv[1]));
    while (wait(NULL) > 0) {}
    printf("%ld %d %ld %ld %ld %ld\n", all->added, all->narrow, all->swapped, (long)all->pair,
           all->spun, all->locked);
}
