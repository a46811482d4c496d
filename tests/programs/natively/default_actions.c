/* Signals that stop a process, or find no room, and instructions and settings that VEX lacks. */
#include "probe.h"
#include <sys/prctl.h>
#include <ucontext.h>

static void stop_and_continue(int while_waiting)
{
    int ready[2], input[2], status;
    char byte;
    CHECK(pipe(ready) == 0 && pipe(input) == 0);
    pid_t child = fork();
    if (!child) {
        CHECK(setpgid(0, 0) == 0); /* An orphaned group would not stop. */
        signal(SIGTSTP, SIG_IGN);
        signal(SIGTSTP, SIG_DFL);
        CHECK(write(ready[1], "r", 1) == 1);
        if (!while_waiting)
            raise(SIGTSTP);
        _exit(ERROR_OF(read(input[0], &byte, 1)));
    }
    CHECK(read(ready[0], &byte, 1) == 1);
    if (while_waiting) {
        usleep(50000);
        kill(child, SIGTSTP);
    }
    CHECK(waitpid(child, &status, WUNTRACED) == child);
    kill(child, SIGCONT);
    CHECK(write(input[1], "i", 1) == 1);
    say("stopped %#x, then %#x", status, WIFSTOPPED(status) ? status_of(child) : -1);
}

static volatile int received, skipped_bytes;

static void skip_instruction(int number, siginfo_t *info, void *context)
{
    received = 1000 * number + info->si_code;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += skipped_bytes;
}

int main(void)
{
    stop_and_continue(0);
    stop_and_continue(1);

    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){other_stack, 0, sizeof other_stack}, NULL);
    handle(SIGSEGV, skip_instruction, SA_ONSTACK);
    handle(SIGILL, skip_instruction, SA_NODEFER);
    skipped_bytes = 1;
    __asm__ volatile("hlt");
    say("privileged %d", received);
    received = 0, skipped_bytes = 2;
    __asm__ volatile("mov %%rsp, %%rdx; mov $65536, %%esp; ud2; mov %%rdx, %%rsp" ::: "rdx");
    say("without a stack %d", received);

    int lock = 1, signal_at_death = -1;
    __asm__ volatile("xacquire lock addl $2, %0; xrelease lock xorl $4, %0" : "+m"(lock));
    say("elided %d", lock);
    prctl(PR_GET_PDEATHSIG, &signal_at_death);
    say("when the parent dies %d", signal_at_death);

    static long area[1] = {9};
    long child = syscall(SYS_clone, CLONE_SETTLS | SIGCHLD, 0, 0, 0, area);
    if (!child)
        __asm__ volatile("mov %%fs:0, %%edi; syscall" ::"a"(SYS_exit));
    say("own thread pointer %#x", status_of(child));
}
