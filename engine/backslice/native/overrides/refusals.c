/* System calls whose effects cannot be recorded. They fail as on a system that lacks or forbids them,
   which programs are ready for, and the user is told. */
#include "overrides/overrides.h"
#include "record/limits.h"
#include "record/syscalls.h"
#include "seccomp/verdicts.h"

enum { SYS_USERFAULTFD = 323, SYS_IO_URING_SETUP = 425 };
enum { SET_SECCOMP = 22, SET_SYSCALL_USER_DISPATCH = 59 }; /* options of prctl */

static void refuse(Call *call, enum LimitKind kind, Long error)
{
    limit_met(kind, 0);
    call_finish(call, -error);
}

/* The kernel fills their buffers at moments of its own. */
static void refuse_io_uring(Call *call) { refuse(call, LIMIT_IO_URING, VKI_ENOSYS); }
static void refuse_aio(Call *call) { refuse(call, LIMIT_AIO, VKI_ENOSYS); }

/* A thread would wait for its page while it holds the lock that the serving thread needs. */
static void refuse_userfaultfd(Call *call) { refuse(call, LIMIT_USERFAULTFD, VKI_ENOSYS); }

/* A tracer would see and change the tool, not the program. */
static void refuse_ptrace(Call *call) { refuse(call, LIMIT_PTRACE, VKI_EPERM); }

static void check_prctl(Call *call)
{
    if ((Int)call->arg[0] == SET_SECCOMP)
        verdicts_set_mode(call);
    else if ((Int)call->arg[0] == SET_SYSCALL_USER_DISPATCH) /* It would divert the tool's own calls. */
        refuse(call, LIMIT_USER_DISPATCH, VKI_EINVAL);
    else
        call_core(call);
}

/* The first process dies with the recorder, by a setting that is not the program's. */
static void hide_death_signal(Call *call)
{
    static Bool is_its_own;
    Int *number = (Int *)call->arg[1];
    is_its_own |= (Int)call->arg[0] == VKI_PR_SET_PDEATHSIG;
    if ((Int)call->arg[0] == VKI_PR_GET_PDEATHSIG && !is_its_own && *number == VKI_SIGKILL) {
        *number = 0;
        syscalls_wrote(call->tid, (Addr)number, sizeof *number);
    }
}

const Override refusal_overrides[] = {
    {SYS_IO_URING_SETUP, refuse_io_uring, NULL},
    {__NR_io_setup, refuse_aio, NULL},
    {SYS_USERFAULTFD, refuse_userfaultfd, NULL},
    {__NR_ptrace, refuse_ptrace, NULL},
    {__NR_prctl, check_prctl, hide_death_signal},
    {0},
};
