#include "overrides/defaults.h"

#include "guest.h"
#include "overrides/overrides.h"
#include "space/areas.h"

static Bool is_on;
static vki_sigaction_toK_t core_actions[VKI_SIGTTOU + 1]; /* of those that are left to the kernel */

static Bool stops(Int number) { return number >= VKI_SIGTSTP && number <= VKI_SIGTTOU; }

static vki_sigaction_fromK_t action_of(Int number)
{
    vki_sigaction_fromK_t action;
    VG_(do_sys_sigaction)(number, NULL, &action);
    return action;
}

static void tell_kernel(Int number, const vki_sigaction_toK_t *action, vki_sigaction_toK_t *old)
{
    host_syscall(__NR_rt_sigaction, number, (UWord)action, (UWord)old, sizeof action->sa_mask);
}

void defaults_take_from_kernel(Int number)
{
    if (!stops(number) || core_actions[number].ksa_handler == VKI_SIG_DFL)
        return;
    tell_kernel(number, &core_actions[number], NULL);
    core_actions[number].ksa_handler = VKI_SIG_DFL;
}

/* A handler of the core's would make a waiting call fail with EINTR. */
void defaults_leave_to_kernel(Int number)
{
    if (stops(number) && action_of(number).ksa_handler == VKI_SIG_DFL)
        tell_kernel(number, &(vki_sigaction_toK_t){0}, &core_actions[number]);
}

void defaults_init(void)
{
    is_on = True;
    for (Int number = VKI_SIGTSTP; stops(number); number++)
        defaults_leave_to_kernel(number);
}

Bool defaults_apply(const vki_siginfo_t *info)
{
    Int number = info->si_signo;
    if (!is_on || action_of(number).ksa_handler != VKI_SIG_DFL)
        return False;
    if (stops(number)) {
        __real_vgPlain_kill_self(number);
        return True;
    }
    Bool may_be_fault = number == VKI_SIGSEGV || number == VKI_SIGBUS || number == VKI_SIGILL ||
                        number == VKI_SIGFPE || number == VKI_SIGTRAP || number == VKI_SIGSYS;
    return !(may_be_fault && info->si_code > 0) && VG_(getpid)() == 1;
}

Bool defaults_fault_instead(ThreadId tid, Addr top, const vki_siginfo_t *info)
{
    enum { SMALLEST_FRAME = 3 * sizeof(GuestState) + sizeof(struct vki_ucontext) + sizeof *info };
    if (!is_on || info->si_signo == VKI_SIGSEGV || can_write(top - SMALLEST_FRAME, SMALLEST_FRAME))
        return False;
    VG_(synth_fault)(tid);
    return True;
}

/* The core leaves SIGSYS open while it runs, as for a fault, but dies if one comes then. */
Int __wrap_vgPlain_sigprocmask(Int how, const vki_sigset_t *set, vki_sigset_t *old)
{
    const ULong system_call = 1ULL << (VKI_SIGSYS - 1);
    const ULong faults = 1ULL << (VKI_SIGSEGV - 1) | 1ULL << (VKI_SIGBUS - 1) | 1ULL << (VKI_SIGFPE - 1) |
                         1ULL << (VKI_SIGILL - 1) | 1ULL << (VKI_SIGTRAP - 1);
    const ULong unblockable = 1ULL << (VKI_SIGKILL - 1) | 1ULL << (VKI_SIGSTOP - 1);
    if (!is_replayer() && how == VKI_SIG_SETMASK && set && set->sig[0] == ~(system_call | faults | unblockable))
        return __real_vgPlain_sigprocmask(how, &(vki_sigset_t){{set->sig[0] | system_call}}, old);
    return __real_vgPlain_sigprocmask(how, set, old);
}

/* The first process of a namespace survives what it sends itself, but not a real fault. */
void __wrap_vgPlain_kill_self(Int number)
{
    __real_vgPlain_kill_self(number);
    for (Int each = VKI_SIGILL; each <= VKI_SIGSEGV; each++)
        tell_kernel(each, &(vki_sigaction_toK_t){0}, NULL);
    if (number == VKI_SIGILL)
        __asm__ volatile("ud2");
    else if (number == VKI_SIGTRAP)
        __asm__ volatile("int3");
    else if (number == VKI_SIGFPE)
        __asm__ volatile("div %%ecx" : : "c"(0) : "rax", "rdx");
    __asm__ volatile("hlt");
}
