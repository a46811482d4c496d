/* A grandchild crashes on a value that the first process computed, while it had other threads. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int slots[4];

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, idle, NULL);
    char *secret = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(secret, 4096, MADV_WIPEONFORK);
    secret[0] = 1;
    int *slot = NULL; /* @origin */
    if (fork() == 0) {
        pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
        pthread_mutex_lock(&lock); /* reads the thread id that the kernel wrote */
        printf("child %d %d\n", secret[0], lock.__data.__owner == getpid());
        fflush(stdout);
        if (fork() == 0) {
            if (secret[0]) /* @choice */
                slot = slots;
            *slot = 1; /* @crash */
            printf("survived %d\n", getpid() != getppid());
            return 0;
        }
        wait(NULL);
        return 0;
    }
    slot = slots; /* @parent_only */
    wait(NULL);
    return *slot;
}
