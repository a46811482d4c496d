/* The calls that send signals, and the return from a handler. */
#include "guest.h"
#include "overrides/overrides.h"
#include "record/limits.h"

/* A signal to oneself is delivered before the call returns. */
static void queue_signal(Call *call)
{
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
    {__NR_rt_sigqueueinfo, queue_signal, NULL},
    {__NR_rt_tgsigqueueinfo, queue_signal, NULL},
    {__NR_rt_sigreturn, return_from_handler, NULL},
    {0},
};
