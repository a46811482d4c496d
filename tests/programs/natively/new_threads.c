/* Starts a thread with its own descriptors, or counts how often a creator goes on first. */
#include "probe.h"
#include <sched.h>

static volatile int is_done;
static int done_count, descriptor;

static int live_apart(void *unused)
{
    syscall(SYS_dup2, descriptor, STDOUT_FILENO);
    syscall(SYS_write, STDOUT_FILENO, "hidden\n", 7);
    syscall(SYS_chdir, "/proc");
    is_done = 1;
    return 0;
}

static void *count(void *unused)
{
    __atomic_add_fetch(&done_count, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

static int is_creator_first(void)
{
    pthread_t thread;
    int before = done_count;
    CHECK(pthread_create(&thread, NULL, count, NULL) == 0);
    int is_first = __atomic_load_n(&done_count, __ATOMIC_SEQ_CST) == before;
    pthread_join(thread, NULL);
    return is_first;
}

int main(int argc, char **argv)
{
    if (argc > 1) { /* Natively this is only likely. */
        int firsts = 0;
        for (int i = 0; i < 10; i++)
            firsts += is_creator_first();
        return say("%d", firsts), 0;
    }
    descriptor = open("/dev/null", O_WRONLY);
    char *stack = map_pages(16, READ_WRITE) + 16 * PAGE, folder[PAGE];
    CHECK(clone(live_apart, stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, NULL) > 0);
    while (!is_done)
        sched_yield();
    say("kept its output, and its folder %d", strcmp(getcwd(folder, sizeof folder), "/proc") != 0);
}
