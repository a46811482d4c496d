/* Signals that are blocked, nested, waited for, and sent to another thread with a value. */
#include "report.h"
#include <pthread.h>

static volatile int inner_ran;

static void inner(int number, siginfo_t *info, void *context)
{
    say("inner %d", info->si_value.sival_int);
    inner_ran = 1;
}

static void outer(int number, siginfo_t *info, void *context)
{
    say("outer begins");
    sigqueue(getpid(), SIGUSR2, (union sigval){.sival_int = 42});
    while (!inner_ran) {
    }
    say("outer ends");
}

static void *suspend(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    say("suspended %d", sigsuspend(&none));
    return NULL;
}

int main(void)
{
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    handle(SIGUSR1, outer, 0);
    handle(SIGUSR2, inner, 0);
    raise(SIGUSR1);

    sigprocmask(SIG_BLOCK, &both, NULL);
    siginfo_t info;
    sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 5});
    CHECK(sigwaitinfo(&both, &info) == SIGUSR1);
    say("waited %d", info.si_value.sival_int);

    pthread_t thread;
    pthread_create(&thread, NULL, suspend, NULL);
    pthread_sigqueue(thread, SIGUSR2, (union sigval){.sival_int = 9});
    pthread_join(thread, NULL);
}
