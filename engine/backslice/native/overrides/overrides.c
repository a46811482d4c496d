#include "overrides/overrides.h"

#include "guest.h"
#include "record/limits.h"
#include "seccomp/verdicts.h"

typedef struct {
    void (*before)(ThreadId tid, void *layout, CallArguments *, CallStatus *, UWord *flags);
    void (*after)(ThreadId tid, CallArguments *, CallStatus *);
} CoreEntry;

const CoreEntry *__real_vgModuleLocal_get_linux_syscall_entry(UInt number);
const CoreEntry *__wrap_vgModuleLocal_get_linux_syscall_entry(UInt number);

enum { CALL_NUMBERS = 512 };

static const Override *overrides[CALL_NUMBERS];
static Bool *core_has_call; /* for each thread. NULL in a replay */

void overrides_init(void)
{
    const Override *lists[] = {memory_overrides,  signal_overrides, futex_overrides,
                               process_overrides, procfs_overrides, missing_overrides,
                               refusal_overrides, poke_overrides,   seccomp_overrides};
    for (UInt i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const Override *each = lists[i]; each->before; each++)
            overrides[each->number] = each;
    core_has_call = VG_(calloc)("overrides", VG_N_THREADS, sizeof *core_has_call);
}

static void refuse_unknown(Call *call)
{
    enum { FIRST_UNUSED = 1000 }; /* Linux fails these as well */
    if (call->number < FIRST_UNUSED)
        limit_met(LIMIT_UNKNOWN_CALL, call->number);
    call_finish(call, -VKI_ENOSYS);
}

void call_core_as(Call *call, CallArguments arguments)
{
    const CoreEntry *core = __real_vgModuleLocal_get_linux_syscall_entry(arguments.number);
    core->before(call->tid, call->layout, &arguments, call->status, call->flags);
}

void call_core(Call *call)
{
    const CoreEntry *core = __real_vgModuleLocal_get_linux_syscall_entry(call->number);
    core_has_call[call->tid] = core != NULL;
    if (core)
        core->before(call->tid, call->layout, (CallArguments *)(call->arg - 1), call->status,
                     call->flags);
    else
        refuse_unknown(call);
}

void call_finish(Call *call, Long result)
{
    Bool failed = result < 0 && result >= -4095;
    *call->status = (CallStatus){
        CALL_COMPLETE, failed ? VG_(mk_SysRes_Error)(-result) : VG_(mk_SysRes_Success)(result)};
    if (call->flags) /* The core insists on these. */
        *call->flags &= failed ? CALL_AFTER_FAILURE | CALL_THEN_SIGNALS
                               : ~(UWord)(CALL_AFTER_FAILURE | CALL_MAY_BLOCK);
}

Long call_result(const Call *call)
{
    SysRes result = call->status->result;
    return sr_isError(result) ? -(Long)sr_Err(result) : (Long)sr_Res(result);
}

Long call_kernel(const Call *call)
{
    const UWord *arg = call->arg;
    return host_syscall6(call->number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

Bool can_read(Addr address, SizeT size)
{
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ);
}

Bool can_write(Addr address, SizeT size)
{
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ | VKI_PROT_WRITE);
}

static const Override *override_of(UWord number)
{
    return number < CALL_NUMBERS ? overrides[number] : NULL;
}

static void before(ThreadId tid, void *layout, CallArguments *arguments, CallStatus *status,
                   UWord *flags)
{
    Call call = {tid, (UInt)arguments->number, arguments->arg, status, flags, layout};
    const Override *override = override_of(call.number);
    core_has_call[tid] = False;
    (verdicts_forbid(tid) ? verdicts_refuse : override ? override->before : call_core)(&call);
}

static void after(ThreadId tid, CallArguments *arguments, CallStatus *status)
{
    Call call = {tid, (UInt)arguments->number, arguments->arg, status, NULL, NULL};
    const CoreEntry *core = __real_vgModuleLocal_get_linux_syscall_entry(call.number);
    const Override *override = override_of(call.number);
    if (core_has_call[tid] && core->after)
        core->after(tid, arguments, status);
    if (override && override->after && !verdicts_forbid(tid))
        override->after(&call);
}

const CoreEntry *__wrap_vgModuleLocal_get_linux_syscall_entry(UInt number)
{
    static const CoreEntry ours = {before, after};
    return core_has_call ? &ours : __real_vgModuleLocal_get_linux_syscall_entry(number);
}
