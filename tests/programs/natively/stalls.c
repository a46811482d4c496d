/* Takes no notice that ptrace has failed, and so waits for a child's stop that is never reported. */
#include "probe.h"
#include <sys/ptrace.h>

int main(int argc, char **argv)
{
    pid_t child = fork();
    if (!child) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
        _exit(0);
    }
    if (argc > 1)
        alarm(1000);
    status_of(child);
}
