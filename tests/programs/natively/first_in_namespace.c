/* Starts the first process of a new namespace, which crashes, or with an argument stays. */
#include "probe.h"

int main(int argc, char **argv)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        return 77;
    int ready[2];
    char byte;
    CHECK(pipe(ready) == 0);
    pid_t child = fork();
    if (!child) {
        kill(getpid(), SIGTERM);
        say("spared as %d", getpid());
        CHECK(write(ready[1], "r", 1) == 1);
        if (argc > 1)
            pause();
        *(volatile char *)8 = 1;
    }
    close(ready[1]);
    if (read(ready[0], &byte, 1) == 1 && argc == 1)
        say("ended by %d", WTERMSIG(status_of(child)));
}
