#include "cache/faults.h"

#include "cache/exits.h"
#include "shared/guards.h"

/* As large as the core's own, since a replay that has faulted answers requests from the handler. */
enum { HANDLER_STACK_SIZE = 1 << 20 };

typedef void (*Handler)(Int number, vki_siginfo_t *info, struct vki_ucontext *context);

static Handler core_handler;
static vki_siginfo_t latest_info;
static struct vki_ucontext latest_context;

static Bool is_guarded(const vki_siginfo_t *info)
{
    return info->si_signo == VKI_SIGSEGV && info->si_code == VKI_SEGV_ACCERR &&
           guards_cover((Addr)info->_sifields._sigfault._addr);
}

Bool faults_latest_is_guarded(void) { return is_guarded(&latest_info); }

static void on_signal(Int number, vki_siginfo_t *info, struct vki_ucontext *context)
{
    Bool was_sent = info->si_code <= 0;
    if (was_sent || !exits_take_fault(context->uc_mcontext.rip)) {
        if (is_guarded(info))
            guards_open((Addr)info->_sifields._sigfault._addr, 1);
        else
            core_handler(number, info, context);
        return;
    }
    latest_info = *info;
    latest_context = *context;
    context->uc_mcontext.rip = (Addr)processor_leave;
}

void faults_deliver(const GuestState *state)
{
    Int number = latest_info.si_signo;
    if (number == VKI_SIGFPE || number == VKI_SIGILL)
        latest_info._sifields._sigfault._addr = (void *)state->guest_RIP;
    core_handler(number, &latest_info, &latest_context);
}

void faults_thread_started(ThreadId tid)
{
    static void **stacks;
    if (!stacks)
        stacks = VG_(calloc)("stacks", VG_N_THREADS, sizeof *stacks);
    if (!stacks[tid])
        stacks[tid] = reserve_table(HANDLER_STACK_SIZE);
    vki_stack_t stack = {.ss_sp = stacks[tid], .ss_size = HANDLER_STACK_SIZE};
    host_syscall(__NR_sigaltstack, (Addr)&stack, 0, 0, 0);
}

/* The core blocks all others while the program runs. */
static Bool may_arrive_in_the_cache(Int number)
{
    return number == VKI_SIGSEGV || number == VKI_SIGBUS || number == VKI_SIGFPE ||
           number == VKI_SIGILL || number == VKI_SIGTRAP;
}

/* Puts our handler in front of the core's, which later checks that it still finds its own. */
Int __wrap_vgPlain_sigaction(Int number, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old)
{
    vki_sigaction_toK_t ours;
    if (action && may_arrive_in_the_cache(number) && action->sa_flags & VKI_SA_SIGINFO &&
        action->ksa_handler != VKI_SIG_DFL && action->ksa_handler != VKI_SIG_IGN) {
        ours = *action;
        core_handler = (void *)action->ksa_handler;
        ours.ksa_handler = (void *)on_signal;
        ours.sa_flags |= VKI_SA_ONSTACK;
        action = &ours;
    }
    Int result = __real_vgPlain_sigaction(number, action, old);
    if (old && (void *)old->ksa_handler == on_signal) {
        old->ksa_handler = (void *)core_handler;
        old->sa_flags &= ~VKI_SA_ONSTACK;
    }
    return result;
}
