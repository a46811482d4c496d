/* The calls that send signals or set their actions, and the return from a handler. */
#include "guest.h"
#include "overrides/defaults.h"
#include "overrides/overrides.h"
#include "record/limits.h"
#include "record/log.h"

enum { RESERVED_SIGNAL = 64 }; /* with which the core ends threads */

static Bool has_handler(Int number, const void *handler)
{
    vki_sigaction_fromK_t action;
    VG_(do_sys_sigaction)(number, NULL, &action);
    return (const void *)action.ksa_handler == handler;
}

static void set_action(Call *call)
{
    Int number = call->arg[0];
    const vki_sigaction_toK_t *action = (const void *)call->arg[1];
    defaults_take_from_kernel(number);
    call_core(call);
    defaults_leave_to_kernel(number);
    if (!call_result(call) && number != VKI_SIGKILL)
        log_handler(number, !has_handler(number, VKI_SIG_DFL) && !has_handler(number, VKI_SIG_IGN));
    /* Many programs give one handler to all signals in turn, and never use this one. */
    if (number == RESERVED_SIGNAL && call_result(call) < 0 && can_read((Addr)action, sizeof *action) &&
        !has_handler(number - 1, action->ksa_handler))
        limit_met(LIMIT_RESERVED_SIGNAL, 0);
}

/* A signal to oneself is delivered before the call returns. */
static void send_signal(Call *call)
{
    Bool names_thread = call->number == __NR_tgkill || call->number == __NR_rt_tgsigqueueinfo;
    if ((Int)call->arg[1 + names_thread] == RESERVED_SIGNAL) {
        limit_met(LIMIT_RESERVED_SIGNAL, 0);
        call_finish(call, -VKI_EINVAL);
        return;
    }
    call_core(call);
    *call->flags |= CALL_THEN_SIGNALS;
}

/* The core restores the mask and the flags from a copy of its own, not from the context that the
   handler may have changed. */
static void return_from_handler(Call *call)
{
    enum { ARITHMETIC_AND_DIRECTION = 0xcd5 };
    const struct vki_ucontext *context = (const void *)VG_(get_SP)(call->tid);
    call_core(call);
    if (!can_read((Addr)context, sizeof *context) || VG_(is_exiting)(call->tid))
        return;
    VG_(do_sys_sigprocmask)(call->tid, VKI_SIG_SETMASK, &context->uc_sigmask, NULL);
    if (context->uc_mcontext.eflags & EFLAGS_TRAP)
        limit_met(LIMIT_TRAP_FLAG, context->uc_mcontext.rip);
    GuestState state;
    guest_load(call->tid, &state);
    ULong flags = guest_word(&state, REG_EFLAGS);
    ULong changed = (flags ^ context->uc_mcontext.eflags) & ARITHMETIC_AND_DIRECTION;
    if (changed) {
        guest_set_word(&state, REG_EFLAGS, flags ^ changed);
        guest_store(call->tid, &state);
    }
}

const Override signal_overrides[] = {
    {__NR_rt_sigaction, set_action, NULL},
    {__NR_kill, send_signal, NULL},
    {__NR_tgkill, send_signal, NULL},
    {__NR_rt_sigqueueinfo, send_signal, NULL},
    {__NR_rt_tgsigqueueinfo, send_signal, NULL},
    {__NR_rt_sigreturn, return_from_handler, NULL},
    {0},
};
