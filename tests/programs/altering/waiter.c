/* The main thread waits, in the way that the argument names, for a thread that crashes first. */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static const char *way;
static pthread_t first;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t started, posted;
static int done, pipe_ends[2], sockets[2], counter;
static volatile sig_atomic_t signalled;
static int *volatile nowhere;

static int is(const char *name) { return strcmp(way, name) == 0; }

static void note_signal(int number) { signalled = 1; }

static void *work(void *unused)
{
    pthread_mutex_lock(&held);
    sem_post(&started);
    usleep(50000); /* so that the other is waiting by now */
    if (!done)     /* @wrong */
        *nowhere = 1;
    pthread_mutex_unlock(&held);
    pthread_mutex_lock(&guard);
    done = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&guard);
    sem_post(&posted);
    if (is("barrier"))
        pthread_barrier_wait(&barrier);
    if (is("sigwait") || is("sigsuspend"))
        pthread_kill(first, SIGUSR1);
    eventfd_write(counter, 1);
    return (void *)(write(pipe_ends[1], "x", 1) + write(sockets[1], "x", 1));
}

static int wait_for(pthread_t worker, const sigset_t *blocked, const sigset_t *before)
{
    struct timespec later = {time(NULL) + 600, 0};
    struct epoll_event event = {EPOLLIN};
    eventfd_t count;
    char byte;
    int number;

    if (is("join"))
        return pthread_join(worker, NULL) == 0;
    if (is("mutex"))
        return pthread_mutex_lock(&held) == 0;
    if (is("semaphore"))
        return sem_wait(&posted) == 0;
    if (is("timed"))
        return sem_timedwait(&posted, &later) == 0;
    if (is("barrier"))
        return pthread_barrier_wait(&barrier) <= 0;
    if (is("pipe") || is("socket"))
        return read(is("pipe") ? pipe_ends[0] : sockets[0], &byte, 1) == 1 && byte == 'x';
    if (is("eventfd"))
        return eventfd_read(counter, &count) == 0 && count == 1;
    if (is("poll"))
        return poll(&(struct pollfd){pipe_ends[0], POLLIN}, 1, -1) == 1;
    if (is("epoll")) {
        number = epoll_create1(0);
        epoll_ctl(number, EPOLL_CTL_ADD, pipe_ends[0], &event);
        return epoll_wait(number, &event, 1, -1) == 1;
    }
    if (is("sigwait"))
        return sigwait(blocked, &number) == 0 && number == SIGUSR1;
    if (is("sigsuspend"))
        return sigsuspend(before) == -1 && signalled;
    pthread_mutex_lock(&guard);
    while (!done)
        pthread_cond_wait(&changed, &guard);
    return is("condition");
}

int main(int argc, char **argv)
{
    sigset_t blocked, before;
    pthread_t worker;

    way = argv[1];
    first = pthread_self();
    signal(SIGUSR1, note_signal);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&started, 0, 0);
    sem_init(&posted, 0, 0);
    counter = eventfd(0, 0);
    if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
        return 2;
    pthread_create(&worker, NULL, work, NULL);
    sem_wait(&started);
    puts(wait_for(worker, &blocked, &before) ? "released" : "the wait failed");
    return 0;
}
