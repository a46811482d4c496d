/* Fails early, so that a branch has to go on where the recording has no answers.
 * Usage: beyond WAY [mended]. What it prints when mended does not depend on the load. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SHOW(expression) printf("%s: %ld\n", #expression, (long)(expression))

int mended;
static sem_t answer;
static int ends[2];
static volatile int ball;
static volatile pid_t taker;

void crash(void)
{
    if (!mended)
        *(volatile int *)0 = 0;
}

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static pthread_t start(void *(*work)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    return thread;
}

static void *reply(void *unused)
{
    usleep(1000);
    sem_post(&answer);
    usleep(1000);
    write(ends[1], "x", 1);
    return unused;
}

static void *return_balls(void *unused)
{
    for (int count = 0; count < 20; count++) {
        while (!ball)
            sched_yield();
        ball = 0;
    }
    return unused;
}

static void *signal_process(void *unused)
{
    sem_wait(&answer); /* pthread_create blocks every signal for a moment */
    kill(getpid(), SIGUSR2);
    return unused;
}

static void note_taker(int number) { taker = gettid(); }

static void time_out(void)
{
    pipe(ends);
    if (mended)
        start(reply);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 50000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    SHOW(sem_timedwait(&answer, &deadline));
    SHOW(poll(&(struct pollfd){ends[0], POLLIN}, 1, 50));
}

static void be_killed(int by_a_child)
{
    int order[2];
    pipe(ends);
    pipe(order);
    if (by_a_child && !fork()) {
        read(order[0], &order[1], 1);
        usleep(50000);
        _exit(kill(getppid(), SIGTERM));
    }
    if (mended)
        start(reply);
    if (by_a_child)
        write(order[1], "x", 1);
    else
        ualarm(50000, 0);
    SHOW(sem_wait(&answer));
}

static void meet_errors(void)
{
    char byte;
    signal(SIGPIPE, SIG_IGN);
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    if (mended)
        write(ends[1], "x", 1);
    SHOW(read(ends[0], &byte, 1));
    if (!mended)
        close(ends[0]);
    SHOW(write(ends[1], "x", 1));
    SHOW(write(open("file", O_CREAT | (mended ? O_WRONLY : O_RDONLY), 0600), "x", 1));
    if (mended)
        mkdir("folder", 0700);
    SHOW(creat("folder/file", 0600) < 0 ? -1 : 1);
    listen(ends[1], 1);
}

static void nap(void)
{
    long began = milliseconds();
    if (!mended)
        usleep(100000);
    printf("%ld\n", milliseconds() - began);
}

static void go_on(void)
{
    long began = milliseconds();
    alarm(600);
    usleep(50000);

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    raise(SIGUSR1);

    pipe(ends);
    for (int job = 1; job <= 3; job++)
        write(ends[1], &job, sizeof job);

    int edge = eventfd(1, 0), once = eventfd(1, 0), set = epoll_create1(0);
    struct epoll_event events[2] = {{EPOLLIN | EPOLLET, {.fd = edge}},
                                    {EPOLLIN | EPOLLONESHOT, {.fd = once}}};
    epoll_ctl(set, EPOLL_CTL_ADD, edge, &events[0]);
    epoll_ctl(set, EPOLL_CTL_ADD, once, &events[1]);
    SHOW(epoll_wait(set, events, 2, 0));

    crash();

    struct itimerval timer;
    getitimer(ITIMER_REAL, &timer);
    SHOW(timer.it_value.tv_sec * 1000 + timer.it_value.tv_usec / 1000 <= 599950);
    SHOW(milliseconds() - began >= 50);
    SHOW(sigtimedwait(&blocked, NULL, &(struct timespec){0}));

    sigset_t none;
    sigemptyset(&none);
    signal(SIGUSR1, note_taker);
    raise(SIGUSR1);
    SHOW(ppoll(NULL, 0, &(struct timespec){60}, &none));
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    SHOW(sigismember(&blocked, SIGUSR1));
    taker = 0;

    int jobs[3];
    read(ends[0], jobs, sizeof jobs);
    SHOW(jobs[0] + jobs[1] + jobs[2]);
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    write(ends[0], "ab", 2);
    write(ends[0], "cde", 3);
    SHOW(read(ends[1], jobs, sizeof jobs));

    SHOW(epoll_wait(set, events, 2, 0));
    eventfd_write(edge, 1);
    eventfd_write(once, 1);
    SHOW(epoll_wait(set, events, 2, 0));
    SHOW(epoll_ctl(set, EPOLL_CTL_ADD, edge, events) ? errno : 0);
    close(edge);
    SHOW(epoll_ctl(set, EPOLL_CTL_MOD, eventfd(1, 0), events) ? errno : 0);
    SHOW(epoll_wait(set, events, 2, 0));

    struct rlimit limit;
    cpu_set_t processors;
    SHOW(getrlimit(RLIMIT_NOFILE, &limit));
    SHOW(sched_getaffinity(0, sizeof processors, &processors));
    SHOW(sysconf(_SC_PHYS_PAGES) > 1000); /* qsort is stable only if this is large */
    SHOW(wait(NULL));

    static char block[3000];
    int blocks = 0;
    pipe2(ends, O_NONBLOCK);
    while (write(ends[1], block, sizeof block) > 0)
        blocks++;
    SHOW(blocks);

    mkdir("full", 0700);
    close(creat("full/file", 0600));
    SHOW(rmdir("full"));

    signal(SIGUSR2, note_taker);
    pthread_t sender = start(signal_process);
    sem_post(&answer);
    pthread_join(sender, NULL);
    while (!taker)
        sched_yield();
    SHOW(taker == getpid());

    pthread_t partner = start(return_balls);
    for (int count = 0; count < 20; count++)
        for (ball = 1; ball;)
            sched_yield();
    SHOW(pthread_join(partner, NULL));
}

static void miss(const char *what)
{
    char text[] = "longer than what the log keeps";
    pipe(ends);
    write(ends[1], text, sizeof text);
    if (!strcmp(what, "child") && !fork())
        _exit(0);
    crash();
    if (!strcmp(what, "child"))
        wait(NULL);
    else if (!strcmp(what, "pipe"))
        read(ends[0], text, sizeof text);
    else if (!strcmp(what, "/proc/self"))
        open("/proc/self/status", O_RDONLY);
    else if (!strcmp(what, "getsockname"))
        getsockname(socket(AF_UNIX, SOCK_STREAM, 0), (void *)text, &(socklen_t){sizeof text});
    else if (!strcmp(what, "full"))
        write(ends[1], calloc(1, 1 << 17), 1 << 17);
    poll(&(struct pollfd){socket(AF_UNIX, SOCK_DGRAM, 0), POLLIN}, 1, 10);
}

void choose(const char *way)
{
    if (!strcmp(way, "timeout"))
        time_out();
    else if (!strcmp(way, "alarm") || !strcmp(way, "kill"))
        be_killed(way[0] == 'k');
    else if (!strcmp(way, "errors"))
        meet_errors();
    else if (!strcmp(way, "nap"))
        nap();
    else if (!strcmp(way, "on"))
        go_on();
    else
        miss(way);
}

int main(int count, char **words)
{
    mended = count > 2;
    sem_init(&answer, 0, 0);
    choose(words[1]);
    return 0;
}
