#include "chaos/runners.h"

#include "chaos/exchange.h"
#include "guest.h"
#include "record/threads.h"

enum { OWNER_BITS = 0x3fffffff };

Runner runners[MAX_WAITERS];
ThreadId runner_limit;
Runner *running;
Int runners_unborn;

static ULong handled_signals;
static ULong waits;
static Bool published;

static void publish(ThreadId tid)
{
    if (!report)
        return;
    for (ThreadId each = published ? tid : 0; each < (published ? tid + 1 : runner_limit); each++)
        report->waiters[each] = runners[each].wait;
    report->header.waiters = runner_limit;
    report->header.handled_signals = handled_signals;
    published = True;
}

/* A signal's handler can start without the call having returned. */
static void leave_syscall(ThreadId tid)
{
    Runner *runner = &runners[tid];
    runner->state = RUNNER_READY;
    if (runner->wait.address) {
        runner->wait.address = 0;
        publish(tid);
    }
}

Bool runner_starting(ThreadId tid)
{
    tl_assert(tid < MAX_WAITERS);
    running = &runners[tid];
    leave_syscall(tid);
    if (running->number)
        return False;
    UInt number = recorded_thread(tid)->number;
    *running = (Runner){.number = number,
                        .state = RUNNER_READY,
                        .random = scramble(plan.seed) ^ scramble(number),
                        .wait.system_id = VG_(gettid)()};
    runners_unborn -= runners_unborn > 0;
    runner_limit = max_of(runner_limit, tid + 1);
    publish(tid);
    return True;
}

static UInt futex_command(UWord operation)
{
    return operation & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
}

static Bool waits_without_limit(UInt number, const UWord *args)
{
    UInt command = futex_command(args[1]);
    return number == __NR_futex && !args[3] &&
           (command == VKI_FUTEX_WAIT || command == VKI_FUTEX_WAIT_BITSET ||
            command == VKI_FUTEX_LOCK_PI);
}

void runner_before_syscall(ThreadId tid, UInt number, const UWord *args)
{
    Runner *runner = &runners[tid];
    Bool awaits_signal = number == __NR_pause || number == __NR_rt_sigsuspend ||
                         (number == __NR_rt_sigtimedwait && !args[2]);
    runner->state = awaits_signal ? RUNNER_BLOCKED : RUNNER_SLEEPS;
    if (number == __NR_exit) {
        *runner = (Runner){0};
        publish(tid);
    } else if (waits_without_limit(number, args) && exchange_open_report()) {
        runner->wait =
            (Waiter){runner->wait.system_id, ++waits, args[0], (UInt)args[1], (UInt)args[2]};
        publish(tid);
    }
}

static void note_action(UInt signal, Addr action)
{
    if (guest_accessible(action, sizeof(Addr), VKI_PROT_READ) < sizeof(Addr))
        return;
    ULong bit = 1ULL << (signal - 1);
    Bool handles = *(const Addr *)action > (Addr)VKI_SIG_IGN;
    handled_signals = handles ? handled_signals | bit : handled_signals & ~bit;
}

void runner_after_syscall(ThreadId tid, UInt number, const UWord *args, SysRes result)
{
    leave_syscall(tid);
    if (number == __NR_rt_sigaction && !sr_isError(result)) {
        note_action(args[0], args[1]);
        publish(tid);
    }
}

void runners_forked(void)
{
    VG_(memset)(runners, 0, runner_limit * sizeof *runners);
    runner_limit = runners_unborn = 0;
    published = False;
}

RunnerState runner_state(const Runner *runner)
{
    const Waiter *wait = &runner->wait;
    if (!wait->address || guest_accessible(wait->address, sizeof(UInt), VKI_PROT_READ) < sizeof(UInt))
        return runner->state;
    UInt word = *(const UInt *)wait->address;
    Bool woken = futex_command(wait->operation) == VKI_FUTEX_LOCK_PI
                     ? (word & OWNER_BITS) == wait->system_id /* the kernel hands the lock over */
                     : word != wait->value;
    return woken ? RUNNER_SLEEPS : RUNNER_BLOCKED;
}

ULong runner_draw(Runner *runner, ULong limit)
{
    runner->random += 0x9e3779b97f4a7c15;
    return scramble(runner->random) % limit;
}

ULong runner_draw_magnitude(Runner *runner, UInt lowest, ULong limit)
{
    UInt highest = 63 - __builtin_clzll(max_of(limit, 1ULL << lowest));
    ULong base = 1ULL << (lowest + runner_draw(runner, highest - lowest + 1));
    return min_of(base + runner_draw(runner, base), limit);
}
