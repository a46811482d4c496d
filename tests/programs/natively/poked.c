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

int main(void)
{
    poke_one_that_waits();
    poke_one_that_runs();
    CHECK(pwrite(through_socket(open_memory(getpid())), &(long){55}, sizeof(long), (off_t)&third) > 0);
    say("itself: %ld", third);
}
