/* Replaces itself in one way after another. */
#include "probe.h"
#include <sys/sendfile.h>

static char next[2], *arguments[] = {"next", next, NULL};

static void *from_thread(void *unused)
{
    execv("/proc/self/exe", arguments);
    return NULL;
}

static void fail_and_go_on(void)
{
    static char huge[200000];
    memset(huge, 'x', sizeof huge - 1);
    say("too long: %d", ERROR_OF(execl("/bin/true", "true", huge, NULL)));
    say("a folder: %d", ERROR_OF(execl("/", "root", NULL)));
}

int main(int argc, char **argv)
{
    int life = argc > 1 ? atoi(argv[1]) : 0;
    next[0] = '1' + life;
    sigset_t signals;
    sigpending(&signals);
    say("life %d, pending %d, free descriptor %d", life, sigismember(&signals, SIGUSR1), dup(0));
    close(dup(0) - 1);
    if (life == 0) {
        sigaddset(&signals, SIGUSR1);
        sigprocmask(SIG_BLOCK, &signals, NULL);
        kill(getpid(), SIGUSR1);
        fail_and_go_on();
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, from_thread, NULL) == 0);
        pthread_join(thread, NULL);
    } else if (life == 1) {
        int copy = memfd_create("copy", MFD_CLOEXEC), own = open("/proc/self/exe", O_CLOEXEC);
        CHECK(sendfile(copy, own, NULL, 1 << 24) > 0);
        fexecve(copy, arguments, environ);
    } else if (life == 2) {
        execv("/proc/self/exe", arguments); /* which has no name */
    }
    return life != 3;
}
