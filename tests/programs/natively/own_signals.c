#include "probe.h"
#include <poll.h>
#include <sys/select.h>
#include <ucontext.h>

static volatile int value;
static char order[8];

static void take_value(int number, siginfo_t *info, void *context) { value = info->si_value.sival_int; }

static void block_on_return(int number, siginfo_t *info, void *context)
{
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGWINCH);
}

static void note_order(int number, siginfo_t *info, void *context)
{
    order[strlen(order)] = number == SIGUSR1 ? '1' : '2';
}

static int is_blocked(int number)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void look_at_mask(int number) { value = 10 * is_blocked(SIGHUP) + is_blocked(number); }

int main(int argc, char **argv)
{
    handle(SIGUSR1, take_value, 0);
    sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 5});
    say("to the process %d", value);
    pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){.sival_int = 6});
    say("to the thread %d", value);
    siginfo_t info = {.si_signo = SIGUSR1, .si_code = SI_QUEUE, .si_value.sival_int = 7};
    if (argc == 1) /* Branches do not model these. */
        syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, getpid(), 0), SIGUSR1, &info, 0);
    say("by descriptor %d", value);

    handle(SIGUSR2, block_on_return, 0);
    raise(SIGUSR2);
    say("blocked by the handler %d", is_blocked(SIGWINCH));

    sigset_t both = {0};
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    handle(SIGUSR1, note_order, 0);
    handle(SIGUSR2, note_order, 0);
    sigprocmask(SIG_BLOCK, &both, NULL);
    raise(SIGUSR1);
    raise(SIGUSR2);
    sigprocmask(SIG_UNBLOCK, &both, NULL);
    say("two at once %s", order);

    struct sigaction action = {.sa_handler = look_at_mask, .sa_flags = SA_NODEFER};
    sigaddset(&action.sa_mask, SIGHUP);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    say("mask of an undeferred handler %d", value);

    sigset_t while_waiting = {0};
    sigaddset(&while_waiting, SIGHUP);
    signal(SIGUSR1, look_at_mask);
    sigprocmask(SIG_BLOCK, &both, NULL);
    for (int selects = 0; selects < 2; selects++) {
        raise(SIGUSR1);
        int error = ERROR_OF(selects ? pselect(0, NULL, NULL, NULL, NULL, &while_waiting)
                                     : ppoll(NULL, 0, NULL, &while_waiting));
        say("mask after a wait %d %d, then %d", error, value, is_blocked(SIGHUP));
    }
}
