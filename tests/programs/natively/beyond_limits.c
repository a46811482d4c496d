/* Does what a recording cannot follow, and then waits for its input to end. */
#include "filters.h"
#include <sched.h>
#include <sys/ptrace.h>

static int nothing(void *unused) { return 0; }

int main(void)
{
    static char stack[1 << 16];
    long context = 0;
    say("ptrace %d", ERROR_OF(ptrace(PTRACE_TRACEME, 0, 0, 0)));
    struct sock_filter allow = RETURN(SECCOMP_RET_ALLOW);
    say("seccomp %d", ERROR_OF(install(&allow, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER)));
    say("aio %d", ERROR_OF(syscall(SYS_io_setup, 1, &context)));
    say("clone %d", ERROR_OF(clone(nothing, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL)));
    say("unknown %d", ERROR_OF(syscall(999)));
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    say("address %d", ERROR_OF(mmap((void *)0x58000000, PAGE, PROT_READ, flags, -1, 0)));
    say("last signal %d", ERROR_OF(kill(getpid(), SIGRTMAX)));
    return getchar() != EOF;
}
