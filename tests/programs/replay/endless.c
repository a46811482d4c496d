/* Fills the log with noise until it is stopped. Says its process id when well under way. */
#include "report.h"
#include <sys/random.h>

static char noise[1 << 16];

static void leave(int number, siginfo_t *info, void *context)
{
    say("handled %d", number);
    _exit(42);
}

int main(int count, char **arguments)
{
    if (count > 1)
        handle(atoi(arguments[1]), leave, 0);
    for (int round = 0;; round++) {
        CHECK(getrandom(noise, sizeof noise, 0) > 0);
        if (round == 200)
            say("%d", getpid());
        if (round > 200)
            usleep(10000);
    }
}
