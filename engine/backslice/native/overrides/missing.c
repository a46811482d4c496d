/* Recent or rare system calls that the core may not know. They go to the kernel as they are, so we
   only say which memory they use. */
#include "overrides/overrides.h"
#include "record/syscalls.h"

enum {
    SYS_MLOCK2 = 325,
    SYS_PIDFD_SEND_SIGNAL = 424,
    SYS_PIDFD_OPEN = 434,
    SYS_OPENAT2 = 437,
    SYS_PIDFD_GETFD = 438,
    SYS_EPOLL_PWAIT2 = 441,
    SYS_FUTEX_WAITV = 449,
    SYS_FCHMODAT2 = 452,
};

static void uses_no_memory(Call *call UNUSED) {}
static void reads_path(Call *call) { syscalls_reads_string(call->tid, call->arg[1]); }

static void open_how(Call *call)
{
    reads_path(call);
    syscalls_reads(call->tid, call->arg[2], call->arg[3]);
    *call->flags |= CALL_MAY_BLOCK;
}

static void keep_within_limit(Call *call)
{
    if (call_result(call) >= VG_(fd_soft_limit)) {
        VG_(close)(call_result(call));
        call_finish(call, -VKI_EMFILE);
    }
}

static void send_signal(Call *call)
{
    syscalls_reads(call->tid, call->arg[2], sizeof(vki_siginfo_t));
    *call->flags |= CALL_THEN_SIGNALS;
}

static void wait_for_events(Call *call)
{
    syscalls_reads(call->tid, call->arg[3], sizeof(struct vki_timespec));
    syscalls_reads(call->tid, call->arg[4], sizeof(vki_sigset_t));
    syscalls_may_write(call->tid, call->arg[1], (UInt)call->arg[2] * sizeof(struct vki_epoll_event));
    *call->flags |= CALL_MAY_BLOCK;
}

static void got_events(Call *call)
{
    syscalls_wrote(call->tid, call->arg[1], call_result(call) * sizeof(struct vki_epoll_event));
}

static void wait_for_futexes(Call *call)
{
    enum { WAITER_SIZE = 24 };
    syscalls_reads(call->tid, call->arg[0], (UInt)call->arg[1] * (SizeT)WAITER_SIZE);
    syscalls_reads(call->tid, call->arg[3], sizeof(struct vki_timespec));
    *call->flags |= CALL_MAY_BLOCK;
}

static Bool reads_descriptor_table(const Call *call) { return (Int)call->arg[0] == 0 || (Int)call->arg[0] == 2; }

static void use_descriptor_table(Call *call)
{
    (reads_descriptor_table(call) ? syscalls_may_write : syscalls_reads)(call->tid, call->arg[1], call->arg[2]);
}

static void used_descriptor_table(Call *call)
{
    if (reads_descriptor_table(call) && (Int)call_result(call) > 0) /* Its errors have only 32 bits. */
        syscalls_wrote(call->tid, call->arg[1], call_result(call));
}

const Override missing_overrides[] = {
    {__NR_modify_ldt, use_descriptor_table, used_descriptor_table},
    {SYS_MLOCK2, uses_no_memory, NULL},
    {SYS_PIDFD_SEND_SIGNAL, send_signal, NULL},
    {SYS_PIDFD_OPEN, uses_no_memory, keep_within_limit},
    {SYS_OPENAT2, open_how, keep_within_limit},
    {SYS_PIDFD_GETFD, uses_no_memory, keep_within_limit},
    {SYS_EPOLL_PWAIT2, wait_for_events, got_events},
    {SYS_FUTEX_WAITV, wait_for_futexes, NULL},
    {SYS_FCHMODAT2, reads_path, NULL},
    {0},
};
