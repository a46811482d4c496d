/* Writes to its children's memory while they wait, and while they run. */
#include "probe.h"
#include <sys/socket.h>
#include <sys/uio.h>

static volatile long first, second, third;
static const volatile long constant __attribute__((section(".rodata"))) = 1;

static int open_memory(pid_t process)
{
    char path[64];
    sprintf(path, "/proc/%d/mem", process);
    int fd = open(path, O_WRONLY);
    CHECK(fd >= 0);
    return fd;
}

static int through_socket(int fd)
{
    int ends[2];
    char control[CMSG_SPACE(sizeof fd)] = {0}, byte = 0;
    struct msghdr message = {NULL, 0, &(struct iovec){&byte, 1}, 1, control, sizeof control, 0};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    *(int *)CMSG_DATA(CMSG_FIRSTHDR(&message)) = fd;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(sendmsg(ends[0], &message, 0) == 1 && recvmsg(ends[1], &message, 0) == 1);
    return *(int *)CMSG_DATA(CMSG_FIRSTHDR(&message));
}

static void put(pid_t process, volatile long *target, long value)
{
    struct iovec here = {&value, sizeof value}, there = {(void *)target, sizeof value};
    CHECK(process_vm_writev(process, &here, 1, &there, 1, 0) == sizeof value);
}

static void poke_one_that_waits(void)
{
    int go[2];
    CHECK(pipe(go) == 0);
    pid_t child = fork();
    if (!child) {
        CHECK(read(go[0], &(char){0}, 1) == 1);
        say("waiting: %ld %ld %ld %ld", first, second, third, constant); /* @sees */
        _exit(0);
    }
    int fd = open_memory(child), passed = through_socket(fd);
    put(child, &first, 11);
    CHECK(pwrite(passed, &(long){22}, sizeof(long), (off_t)&second) > 0);
    CHECK(lseek(fd, (off_t)&third, SEEK_SET) > 0 && write(fd, &(long){33}, sizeof(long)) > 0);
    (void)pwrite(fd, &(long){44}, sizeof(long), (off_t)&constant); /* Some kernels forbid this. */
    CHECK(write(go[1], "", 1) == 1 && status_of(child) == 0);
}

/* Its sum depends on the very instruction at which each write came. */
static void poke_one_that_runs(void)
{
    int ready[2];
    CHECK(pipe(ready) == 0);
    pid_t child = fork();
    if (!child) {
        CHECK(write(ready[1], "", 1) == 1);
        for (long seen; (seen = first) < 20;)
            second += seen;
        _exit(write(open("/dev/null", O_WRONLY), (void *)&second, sizeof second) < 0);
    }
    CHECK(read(ready[0], &(char){0}, 1) == 1);
    for (long value = 1; value <= 20; value++, usleep(100))
        put(child, &first, value);
    say("running: %d", status_of(child));
}

/* The kernel reads the cell, while the writes come as fast as they can. */
static void poke_one_that_calls(void)
{
    pid_t child = fork();
    if (!child) {
        for (int sink = open("/dev/null", O_WRONLY); first >= 0; access((char *)&second, F_OK))
            CHECK(write(sink, (void *)&second, sizeof second) > 0);
        _exit(0);
    }
    for (long value = 1; value <= 1500; value++)
        put(child, &second, value);
    put(child, &first, -1);
    say("calling: %d", status_of(child));
}

static long *untouched_shared_cell(void) { return mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

/* A pause lets the recorder protect the memory again. */
static void compute(void)
{
    for (volatile int i = 0; i < 300000; i++) {}
}

static long peek(pid_t process, long *source)
{
    long value = -1;
    process_vm_readv(process, &(struct iovec){&value, sizeof value}, 1, &(struct iovec){source, sizeof value}, 1, 0);
    return value;
}

static void poke_own_shared_memory(void)
{
    long *cell = untouched_shared_cell();
    int fd = open_memory(getpid());
    CHECK(lseek(fd, (off_t)(cell + 1), SEEK_SET) > 0);
    compute();
    put(getpid(), cell, 66);
    compute();
    CHECK(write(fd, &(long){77}, sizeof(long)) > 0);
    compute();
    long seen = peek(getpid(), cell + 1);
    say("shared: %ld %ld", *cell, seen);
}

static void reach_into_shared_memory(const char *way)
{
    long *cell = untouched_shared_cell();
    pid_t child = fork();
    if (!child)
        _exit(pause());
    if (!strcmp(way, "read"))
        peek(child, cell);
    else
        (void)pwrite(open_memory(child), &(long){1}, sizeof(long), (off_t)cell);
    kill(child, SIGKILL);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return reach_into_shared_memory(argv[1]), 0;
    poke_one_that_waits();
    poke_one_that_runs();
    poke_one_that_calls();
    poke_own_shared_memory();
    CHECK(pwrite(through_socket(open_memory(getpid())), &(long){55}, sizeof(long), (off_t)&third) > 0);
    say("itself: %ld", third);
}
