/* Does what a recording cannot follow, and then waits for its input to end. */
#include "probe.h"
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

static int nothing(void *unused) { return 0; }

int main(void)
{
    static char stack[1 << 16], word;
    long context = 0;
    say("ptrace %d", ERROR_OF(ptrace(PTRACE_TRACEME, 0, 0, 0)));
    say("seccomp %d", ERROR_OF(prctl(PR_SET_SECCOMP, 1)));
    say("aio %d", ERROR_OF(syscall(SYS_io_setup, 1, &context)));
    say("clone %d", ERROR_OF(clone(nothing, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL)));
    say("unknown %d", ERROR_OF(syscall(999)));
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    say("address %d", ERROR_OF(mmap((void *)0x58000000, PAGE, PROT_READ, flags, -1, 0)));

    pid_t child = fork();
    if (!child)
        pause();
    struct iovec place = {&word, 1};
    say("to the child %d", ERROR_OF(process_vm_writev(child, &place, 1, &place, 1, 0)));
    kill(child, SIGTERM);
    status_of(child);
    say("last signal %d", ERROR_OF(kill(getpid(), SIGRTMAX)));
    return getchar() != EOF;
}
