#include "seccomp/verdicts.h"

#include "record/signals.h"
#include "record/syscalls.h"
#include "record/threads.h"
#include "seccomp/filters.h"

enum { SYS_SECCOMP = 317, LARGEST_ERROR = 4095, BY_FILTER = 1, BY_KERNEL = 0x80 };
enum { SET_STRICT, SET_FILTER, HAS_ACTION, GET_SIZES }; /* operations of seccomp */
enum { MODE_STRICT = 1, MODE_FILTER = 2 };              /* of prctl */

/* The start of the siginfo_t of a SIGSYS. */
typedef struct {
    Int signal, data, code;
    Addr pc;
    UInt number, architecture;
} Refusal;

UInt verdicts_decide(ThreadId tid, UInt number, const UWord *args)
{
    RecordedThread *thread = recorded_thread(tid);
    thread->verdict = filters_judge(tid, number, args);
    UInt action = thread->verdict & FILTER_ACTION;
    thread->is_forbidden = action != FILTER_ALLOW && action != FILTER_LOG;
    return thread->is_forbidden ? number | CALL_FILTERED : number;
}

Bool verdicts_forbid(ThreadId tid) { return recorded_thread(tid)->is_forbidden; }

/* As with a fault, a program that blocks or ignores the signal dies of it. */
static void force_signal(Call *call, UInt data, Bool is_fatal)
{
    const vki_sigset_t only = {{1ULL << (VKI_SIGSYS - 1)}};
    vki_sigset_t blocked;
    vki_sigaction_fromK_t action;
    VG_(do_sys_sigprocmask)(call->tid, VKI_SIG_UNBLOCK, &only, &blocked);
    VG_(do_sys_sigaction)(VKI_SIGSYS, NULL, &action);
    if (is_fatal || blocked.sig[0] & only.sig[0] || action.ksa_handler == VKI_SIG_IGN)
        VG_(do_sys_sigaction)(VKI_SIGSYS, &(vki_sigaction_toK_t){0}, NULL);
    vki_siginfo_t info = {0};
    *(Refusal *)&info = (Refusal){VKI_SIGSYS, data, BY_FILTER, VG_(get_IP)(call->tid), call->number, FILTER_ARCHITECTURE};
    host_syscall(__NR_rt_tgsigqueueinfo, VG_(getpid)(), VG_(gettid)(), VKI_SIGSYS, (UWord)&info);
    *call->flags |= CALL_THEN_SIGNALS;
}

static void kill_thread(Call *call, UInt data)
{
    if (VG_(count_living_threads)() > 1) {
        recorded_thread(call->tid)->syscall.number = __NR_exit;
        call_core_as(call, (CallArguments){.number = __NR_exit});
    } else if (filters_are_strict(call->tid)) {
        signals_report(call->tid, &(vki_siginfo_t){.si_signo = VKI_SIGKILL, .si_code = BY_KERNEL});
        call_core_as(call, (CallArguments){__NR_tgkill, {VG_(getpid)(), VG_(gettid)(), VKI_SIGKILL}});
    } else {
        force_signal(call, data, True);
    }
}

void verdicts_refuse(Call *call)
{
    UInt verdict = recorded_thread(call->tid)->verdict, action = verdict & FILTER_ACTION, data = verdict - action;
    if (action == FILTER_ERROR) {
        call_finish(call, -(Long)min_of(data, LARGEST_ERROR));
    } else if (action == FILTER_TRACE || action == FILTER_NOTIFY) { /* Nobody is there to ask. */
        call_finish(call, -VKI_ENOSYS);
    } else {
        if (action == FILTER_KILL_THREAD)
            kill_thread(call, data);
        else
            force_signal(call, data, action != FILTER_TRAP);
        call_finish(call, call->number); /* which leaves the register as it was */
    }
}

void verdicts_set_mode(Call *call)
{
    call_finish(call, call->arg[1] == MODE_STRICT   ? filters_make_strict(call->tid)
                      : call->arg[1] == MODE_FILTER ? filters_add(call->tid, 0, call->arg[2])
                                                    : -VKI_EINVAL);
}

static void seccomp(Call *call)
{
    UInt operation = call->arg[0], flags = call->arg[1];
    if (operation == SET_FILTER) {
        call_finish(call, filters_add(call->tid, flags, call->arg[2]));
    } else if (operation == SET_STRICT) {
        call_finish(call, flags || call->arg[2] ? -VKI_EINVAL : filters_make_strict(call->tid));
    } else if (operation == HAS_ACTION) {
        syscalls_reads(call->tid, call->arg[2], sizeof(UInt));
        call_finish(call, call_kernel(call));
    } else if (operation == GET_SIZES) {
        syscalls_may_write(call->tid, call->arg[2], 3 * sizeof(UShort));
        call_finish(call, call_kernel(call));
        if (!call_result(call))
            syscalls_wrote(call->tid, call->arg[2], 3 * sizeof(UShort));
    } else {
        call_finish(call, -VKI_EINVAL);
    }
}

const Override seccomp_overrides[] = {{SYS_SECCOMP, seccomp, NULL}, {0}};
