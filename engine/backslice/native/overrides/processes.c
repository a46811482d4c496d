/* The calls that make and replace processes and threads, or set their limits. */
#include "overrides/growth.h"
#include "overrides/overrides.h"
#include "overrides/vforks.h"
#include "record/descriptors.h"
#include "record/execs.h"
#include "record/limits.h"
#include "record/syscalls.h"

enum { BORROWS = VKI_CLONE_VM | VKI_CLONE_VFORK };
enum { AS_THREAD = VKI_CLONE_VM | VKI_CLONE_FS | VKI_CLONE_FILES };

/* The core refuses to give a new process a thread pointer. */
static void clone_process(Call *call, Bool borrows)
{
    CallArguments clone = *(const CallArguments *)(call->arg - 1);
    clone.arg[0] &= ~(UWord)VKI_CLONE_SETTLS;
    (borrows ? vforks_clone : vforks_fork)(call, clone);
    if (call_result(call) == 0 && call->arg[0] & VKI_CLONE_SETTLS)
        VG_(set_shadow_regs_area)(call->tid, 0, offsetof(GuestState, guest_FS_CONST), sizeof(UWord),
                                  (const UChar *)&call->arg[4]);
}

static void fork_process(Call *call) { vforks_fork(call, (CallArguments){.number = __NR_fork}); }

static UWord kept_apart; /* what the thread that is being created is not to share */

/* The core knows only threads that share their descriptors and working folder. */
Long __wrap_do_syscall_clone_amd64_linux(Word (*run)(void *), void *stack, Long flags, void *argument,
                                         Int *child_id, Int *parent_id, void *thread_pointer)
{
    return __real_do_syscall_clone_amd64_linux(run, stack, flags & ~kept_apart, argument, child_id, parent_id,
                                               thread_pointer);
}

/* The creator does give way now and then, or threads that are soon done would pile up. */
static UInt threads_per_yield = 16;

void overrides_favour_new_threads(void) { threads_per_yield = 1; }

static void clone_thread(Call *call)
{
    static UInt created;
    CallArguments clone = *(const CallArguments *)(call->arg - 1);
    kept_apart = AS_THREAD & ~clone.arg[0];
    clone.arg[0] |= AS_THREAD;
    call_core_as(call, clone);
    if (++created % threads_per_yield)
        *call->flags &= ~CALL_THEN_YIELDS;
}

static void unshared(Call *call)
{
    if (call->arg[0] & VKI_CLONE_FILES)
        descriptors_separate(call->tid);
}

static void clone_task(Call *call)
{
    UWord sharing = call->arg[0] & (BORROWS | AS_THREAD);
    if (sharing == AS_THREAD || (call->arg[0] & VKI_CLONE_THREAD && (sharing & BORROWS) == VKI_CLONE_VM)) {
        clone_thread(call);
    } else if ((sharing & ~BORROWS) || sharing == VKI_CLONE_VM) {
        limit_met(LIMIT_CLONE, call->arg[0]);
        call_finish(call, -VKI_EINVAL);
    } else {
        clone_process(call, sharing == BORROWS);
    }
}

static void vfork_process(Call *call)
{
    vforks_clone(call, (CallArguments){__NR_clone, {BORROWS | VKI_SIGCHLD}});
}

static void exec_path(Call *call)
{
    const UWord *arg = call->arg;
    call_finish(call, execs_replace(call->tid, (Exec){VKI_AT_FDCWD, arg[0], arg[1], arg[2], 0}));
}

static void exec_at(Call *call)
{
    const UWord *arg = call->arg;
    call_finish(call, execs_replace(call->tid, (Exec){arg[0], arg[1], arg[2], arg[3], arg[4]}));
}

/* The core keeps its own descriptors above the program's limit, so that can only be lowered. */
static Long limit_descriptors(const struct vki_rlimit *wanted, struct vki_rlimit *old)
{
    static ULong lowered = ~0ULL;
    struct vki_rlimit real;
    *old = (struct vki_rlimit){VG_(fd_soft_limit), min_of(lowered, VG_(fd_hard_limit))};
    if (!wanted)
        return 0;
    if (wanted->rlim_cur > wanted->rlim_max)
        return -VKI_EINVAL;
    if (wanted->rlim_max > old->rlim_max) {
        VG_(getrlimit)(VKI_RLIMIT_NOFILE, &real);
        if (wanted->rlim_max <= min_of(lowered, real.rlim_max))
            limit_met(LIMIT_DESCRIPTORS, wanted->rlim_max);
        return -VKI_EPERM;
    }
    VG_(fd_soft_limit) = wanted->rlim_cur;
    lowered = wanted->rlim_max;
    return 0;
}

static void exchange_limit(Call *call, UInt resource, Addr wanted, Addr old)
{
    struct vki_rlimit before;
    if ((wanted && !can_read(wanted, sizeof before)) || (old && !can_write(old, sizeof before))) {
        call_finish(call, -VKI_EFAULT);
    } else if (resource == VKI_RLIMIT_NOFILE) {
        syscalls_reads(call->tid, wanted, sizeof before);
        call_finish(call, limit_descriptors((const struct vki_rlimit *)wanted, &before));
        if (old && !call_result(call)) {
            *(struct vki_rlimit *)old = before;
            syscalls_wrote(call->tid, old, sizeof before);
        }
    } else {
        call_core(call);
        if (resource == VKI_RLIMIT_STACK)
            stack_fill_limit();
    }
}

static void get_limit(Call *call) { exchange_limit(call, call->arg[0], 0, call->arg[1]); }
static void set_limit(Call *call) { exchange_limit(call, call->arg[0], call->arg[1], 0); }

static void limit_process(Call *call)
{
    if (!(Int)call->arg[0] || (Int)call->arg[0] == VG_(getpid)())
        exchange_limit(call, call->arg[1], call->arg[2], call->arg[3]);
    else
        call_core(call);
}

const Override process_overrides[] = {
    {__NR_clone, clone_task, NULL},
    {__NR_fork, fork_process, NULL},
    {__NR_vfork, vfork_process, NULL},
    {__NR_execve, exec_path, NULL},
    {__NR_execveat, exec_at, NULL},
    {__NR_getrlimit, get_limit, NULL},
    {__NR_setrlimit, set_limit, NULL},
    {__NR_prlimit64, limit_process, NULL},
    {__NR_unshare, call_core, unshared},
    {0},
};
