/* Uses shared memory where the tool's protection of it could show. Each case prints what it saw. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, LARGE = 256 << 20, BOTH = PROT_READ | PROT_WRITE };

static void *shared(size_t size) { return mmap(NULL, size, BOTH, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

/* Long enough for the tool to protect all shared memory again. */
static void work_elsewhere(void)
{
    for (volatile int i = 0; i < 200000; i++) {}
}

static sigjmp_buf back;
static char *volatile faulted_at;

static void on_fault(int number, siginfo_t *info, void *context)
{
    faulted_at = info->si_addr;
    siglongjmp(back, number);
}

static void try(volatile char *byte, int writes)
{
    work_elsewhere();
    int number = sigsetjmp(back, 1);
    if (number)
        printf("signal %d at %td\n", number, faulted_at - byte);
    else
        printf("value %d\n", writes ? (*byte = 7) : *byte);
}

static void faults(void)
{
    stack_t stack = {.ss_sp = shared(16 * PAGE), .ss_size = 16 * PAGE};
    sigaltstack(&stack, NULL);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    int file = open("short", O_RDWR | O_CREAT | O_TRUNC, 0600), reader = open("short", O_RDONLY);
    write(file, "x", 1);
    char *maps[] = {mmap(NULL, 4 * PAGE, BOTH, MAP_SHARED, file, 0),
                    mmap(NULL, LARGE, BOTH, MAP_SHARED, file, 0)};
    for (int i = 0; i < 2; i++) {
        ftruncate(file, 1);
        try(maps[i] + PAGE + 1, 0);
        try(maps[i] + PAGE + 1, 1);
        pwrite(file, "yz", 2, PAGE);
        try(maps[i] + PAGE + 1, 0);
        mprotect(maps[i], 2 * PAGE, PROT_READ);
        try(maps[i] + 2, 1);
        mprotect(maps[i], 2 * PAGE, PROT_NONE);
        try(maps[i], 0);
        mprotect(maps[i], 2 * PAGE, BOTH);
        try(maps[i], 1);
        munmap(maps[i], i ? LARGE : 4 * PAGE);
    }
    ftruncate(file, 1);
    char *private = mmap(NULL, LARGE, PROT_READ, MAP_PRIVATE, reader, 0);
    try(private + 9 * PAGE, 0);
    pwrite(file, "q", 1, 9 * PAGE);
    try(private + 9 * PAGE, 0);
    try(private + 9 * PAGE, 1);
    pwrite(file, "r", 1, 9 * PAGE);
    try(private + 9 * PAGE, 0);
}

static void calls(void)
{
    char *memory = shared(LARGE);
    int ends[2];
    pipe(ends);
    strcpy(memory, "/dev/null");
    struct iovec *part = (void *)(memory + (8 << 20));
    *part = (struct iovec){memory, 4};
    work_elsewhere();
    printf("%d", access(memory, R_OK));
    printf(" %zd", writev(ends[1], part, 1));
    printf(" %d", ioctl(ends[0], FIONREAD, memory + (16 << 20)));
    printf(" %zd", read(ends[0], memory + (32 << 20) - 2, 4));
    printf(" %d %d", mlock(memory + (40 << 20), PAGE), msync(memory, PAGE, MS_SYNC));
    printf(" %d %.4s", memory[16 << 20], memory + (32 << 20) - 2);
    char *second = mremap(memory, 0, PAGE, MREMAP_MAYMOVE);
    second[1] = 'D';
    printf(" %s %s", memory, second);
    madvise(memory, PAGE, MADV_REMOVE);
    printf(" %d\n", second[0]);
}

static void owner_killed(void)
{
    pthread_mutex_t *mutex = shared(PAGE);
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &kind);
    fflush(stdout);
    if (fork() == 0) {
        pthread_mutex_lock(mutex);
        work_elsewhere();
        kill(getpid(), SIGKILL);
    }
    wait(NULL);
    printf("%s\n", strerror(pthread_mutex_trylock(mutex)));
    pthread_mutex_consistent(mutex);
    pthread_mutex_unlock(mutex);
}

static struct {
    sem_t asked, answered;
    long number, ticks;
} *talk;

static void tick(int number) { __atomic_add_fetch(&talk->ticks, 1, __ATOMIC_RELAXED); }

static void *ask(void *unused)
{
    for (int i = 0; i < 50; i++) {
        talk->number++;
        sem_post(&talk->asked);
        while (sem_wait(&talk->answered)) {}
    }
    return NULL;
}

static void threads_and_signals(void)
{
    talk = shared(PAGE);
    sem_init(&talk->asked, 1, 0);
    sem_init(&talk->answered, 1, 0);
    fflush(stdout);
    if (fork() == 0) {
        for (int i = 0; i < 50; i++) {
            sem_wait(&talk->asked);
            talk->number *= 2;
            sem_post(&talk->answered);
        }
        _exit(0);
    }
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    pthread_t asker;
    pthread_create(&asker, NULL, ask, NULL);
    for (int i = 0; i < 20; i++)
        work_elsewhere();
    pthread_join(asker, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    wait(NULL);
    printf("%ld\n", talk->number);
}

/* More separate pages than Linux allows a process mappings. */
static void scattered(void)
{
    enum { PAGES = 80000 };
    int file = open("sparse", O_WRONLY | O_CREAT, 0600);
    pwrite(file, "x", 1, (PAGES - 2L) * PAGE);
    const char *bytes = mmap(NULL, 1L * PAGES * PAGE, PROT_READ, MAP_PRIVATE, open("sparse", O_RDONLY), 0);
    long sum = 0;
    for (int round = 0; round < 2; round++)
        for (long page = 0; page < PAGES; page += 2)
            sum += bytes[page * PAGE];
    printf("%ld %d\n", sum, shared(PAGE) != MAP_FAILED);
}

int main(int argc, char **argv)
{
    const char *names[] = {"faults", "calls", "owner_killed", "threads_and_signals", "scattered"};
    void (*cases[])(void) = {faults, calls, owner_killed, threads_and_signals, scattered};
    for (int i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], names[i]) == 0)
            cases[i]();
}
