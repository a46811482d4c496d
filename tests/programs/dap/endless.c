/* Runs until it is stopped, and leaves a daemon that would run for ever too. */
#include <stdio.h>
#include <unistd.h>

volatile long turns;

int main(void)
{
    if (fork() == 0) {
        setsid();
        if (fork() == 0) {
            printf("daemon %d\n", getpid());
            fflush(stdout);
            for (;;)
                pause();
        }
        _exit(0);
    }
    for (;;) {
        turns++; /* @turn */
        if (turns % 100000 == 0)
            usleep(1000);
    }
}
