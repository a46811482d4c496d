/* The futex operations that write to memory. The kernel would do that while other threads run, at a
   moment that the log could not name. */
#include "overrides/overrides.h"
#include "record/limits.h"
#include "record/syscalls.h"
#include "space/areas.h"

enum { LOCK_PI_MONOTONIC = 13, WAITERS = 1u << 31, OWNER_DIED = 1u << 30, OWNER = OWNER_DIED - 1 };
enum { REAL_TIME = 0, MONOTONIC_TIME = 1, NANOSECONDS = 1000000000, TURN_NANOSECONDS = 20000000 };
enum { WOULD_DEADLOCK = 35, TIMED_OUT = 110 }; /* errno */
enum { MUST_WAIT = 1, SYSCALL_INSTRUCTION_SIZE = 2 };

static void set_word(const Call *call, UInt value)
{
    *(UInt *)call->arg[0] = value;
    syscalls_wrote(call->tid, call->arg[0], sizeof value);
}

static Long try_lock(const Call *call, Bool has_waited)
{
    if (!can_write(call->arg[0], sizeof(UInt)))
        return -VKI_EFAULT;
    UInt word = *(UInt *)call->arg[0], owner = word & OWNER, self = VG_(gettid)();
    if (owner == self)
        return -WOULD_DEADLOCK;
    Bool is_abandoned = owner && VG_(lwpid_to_vgtid)(owner) == VG_INVALID_THREADID;
    if (is_abandoned && !has_waited)
        return -VKI_ESRCH;
    if (owner && !is_abandoned) {
        if (!(word & WAITERS))
            set_word(call, word | WAITERS);
        return MUST_WAIT;
    }
    /* Others may still be waiting, so the unlock must come to us. */
    set_word(call, self | (word & ~OWNER) | (has_waited ? WAITERS : 0) | (is_abandoned ? OWNER_DIED : 0));
    return 0;
}

static Bool has_passed(UInt clock, const struct vki_timespec *deadline)
{
    struct vki_timespec now;
    host_syscall(__NR_clock_gettime, clock, (UWord)&now, 0, 0);
    return now.tv_sec > deadline->tv_sec ||
           (now.tv_sec == deadline->tv_sec && now.tv_nsec >= deadline->tv_nsec);
}

/* Signals are blocked while the tool runs, so it waits in short turns and looks for them between. */
static void wait_a_turn(const Call *call)
{
    UInt word = *(UInt *)call->arg[0];
    VG_(release_BigLock)(call->tid, THREAD_YIELDING, "futex");
    host_syscall(__NR_futex, call->arg[0], VKI_FUTEX_WAIT, word,
                 (UWord) & (struct vki_timespec){0, TURN_NANOSECONDS});
    VG_(acquire_BigLock)(call->tid, "futex");
}

static Bool is_interrupted(ThreadId tid)
{
    vki_sigset_t pending, blocked;
    host_syscall(__NR_rt_sigpending, (UWord)&pending, sizeof pending, 0, 0);
    VG_(do_sys_sigprocmask)(tid, VKI_SIG_BLOCK, NULL, &blocked);
    return pending.sig[0] & ~blocked.sig[0] || VG_(is_exiting)(tid);
}

/* As Linux does, the call starts again after the signal. */
static void restart(Call *call)
{
    Addr pc = VG_(get_IP)(call->tid) - SYSCALL_INSTRUCTION_SIZE;
    VG_(set_shadow_regs_area)(call->tid, 0, offsetof(GuestState, guest_RIP), sizeof pc, (UChar *)&pc);
    call_finish(call, __NR_futex);
    *call->flags |= CALL_THEN_SIGNALS;
}

static void lock(Call *call, UInt clock)
{
    struct vki_timespec deadline = {.tv_sec = 1LL << 62};
    if (call->arg[3] && can_read(call->arg[3], sizeof deadline)) {
        syscalls_reads(call->tid, call->arg[3], sizeof deadline);
        deadline = *(const struct vki_timespec *)call->arg[3];
    }
    Long result = (ULong)deadline.tv_nsec < NANOSECONDS ? try_lock(call, False) : -VKI_EINVAL;
    while (result == MUST_WAIT && !has_passed(clock, &deadline) && !is_interrupted(call->tid)) {
        wait_a_turn(call);
        result = try_lock(call, True);
    }
    if (result == MUST_WAIT && !has_passed(clock, &deadline))
        restart(call);
    else
        call_finish(call, result == MUST_WAIT ? -TIMED_OUT : result);
}

static Long unlock(const Call *call)
{
    if ((*(UInt *)call->arg[0] & OWNER) != (UInt)VG_(gettid)())
        return -VKI_EPERM;
    set_word(call, 0);
    host_syscall(__NR_futex, call->arg[0], VKI_FUTEX_WAKE, 1, 0);
    return 0;
}

static void wake_and_change(Call *call)
{
    syscalls_reads(call->tid, call->arg[4], sizeof(UInt));
    call_finish(call, call_kernel(call));
    if (call_result(call) >= 0)
        syscalls_wrote(call->tid, call->arg[4], sizeof(UInt));
}

/* One thread runs at a time, so priorities mean nothing, and a priority-inheriting lock is a plain
   one that we keep ourselves. In shared memory it stays the kernel's, whose writes are inputs there. */
static void futex(Call *call)
{
    UInt operation = call->arg[1] & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
    Bool inherits = operation == VKI_FUTEX_LOCK_PI || operation == LOCK_PI_MONOTONIC ||
                    operation == VKI_FUTEX_TRYLOCK_PI || operation == VKI_FUTEX_UNLOCK_PI;
    if (operation == VKI_FUTEX_WAKE_OP) {
        wake_and_change(call);
    } else if (operation == VKI_FUTEX_WAIT_REQUEUE_PI || operation == VKI_FUTEX_CMP_REQUEUE_PI) {
        limit_met(LIMIT_REQUEUE_PI, 0);
        call_finish(call, -VKI_ENOSYS);
    } else if (!inherits || call->arg[0] % sizeof(UInt) || !can_write(call->arg[0], sizeof(UInt)) ||
               area_at(call->arg[0])->shared) {
        call_core(call);
    } else if (operation == VKI_FUTEX_UNLOCK_PI) {
        call_finish(call, unlock(call));
    } else if (operation == VKI_FUTEX_TRYLOCK_PI) {
        Long result = try_lock(call, False);
        call_finish(call, result == MUST_WAIT ? -VKI_EAGAIN : result);
    } else {
        Bool is_real = operation == VKI_FUTEX_LOCK_PI || call->arg[1] & VKI_FUTEX_CLOCK_REALTIME;
        lock(call, is_real ? REAL_TIME : MONOTONIC_TIME);
    }
}

const Override futex_overrides[] = {{__NR_futex, futex, NULL}, {0}};
