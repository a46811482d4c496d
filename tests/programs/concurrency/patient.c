/* Every thread waits, for a while, in each of the ways that could be taken for a deadlock. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { MICROSECONDS = 600000 };

static sem_t own;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static void post(int signal) { (void)signal, sem_post(&own); }

static void *pass_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    return unused;
}

static void wait_for_another_process(void)
{
    sem_t *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared, 1, 0);
    if (fork() == 0) {
        usleep(MICROSECONDS);
        _exit(sem_post(shared));
    }
    sem_wait(shared);
}

static void kill_an_idle_child(void)
{
    pid_t child = fork();
    if (child == 0)
        sem_wait(&own);
    usleep(MICROSECONDS);
    kill(child, SIGKILL);
}

static void wait_with_a_time_limit(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + MICROSECONDS * 1000L;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    sem_timedwait(&own, &until);
}

static void wait_for_a_handler(void)
{
    signal(SIGALRM, post);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = MICROSECONDS}, NULL);
    while (sem_wait(&own)) {}
}

int main(void)
{
    pthread_t other;
    sem_init(&own, 0, 0);
    pthread_mutex_lock(&gate);
    pthread_create(&other, NULL, pass_gate, NULL);
    wait_for_another_process();
    kill_an_idle_child();
    wait_with_a_time_limit();
    wait_for_a_handler();
    pthread_mutex_unlock(&gate);
    return pthread_join(other, NULL);
}
