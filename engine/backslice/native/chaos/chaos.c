#include "chaos/chaos.h"

#include "chaos/conflicts.h"
#include "chaos/exchange.h"
#include "chaos/holds.h"
#include "chaos/orders.h"
#include "chaos/points.h"
#include "chaos/sites.h"
#include "clock.h"
#include "guest.h"
#include "overrides/overrides.h"
#include "record/log.h"
#include "record/threads.h"

static const Mode *recording;

/* The recording knows nothing of this turn, in which no instruction runs. */
static Bool turn_hidden;

/* The core counts a turn's blocks down in the guest state, and takes the next thread at 0. */
static void limit_turn(ThreadId tid, ULong blocks)
{
    UInt left;
    Int offset = GUEST_OFFSET(host_EvC_COUNTER);
    VG_(get_shadow_regs_area)(tid, (UChar *)&left, 0, offset, sizeof left);
    left = min_of(left, blocks);
    VG_(set_shadow_regs_area)(tid, 0, offset, sizeof left, (UChar *)&left);
}

static ULong draw_turn(Runner *runner)
{
    return 1 + runner_draw(runner, max_of(plan.turn, clock_now / plan.clock_per_block_of_turn));
}

static void perhaps_hold_at_start(Runner *runner)
{
    if (!runner_draw(runner, plan.start_rarity + runner_limit / plan.threads_per_rarity))
        hold_at_random(runner);
}

static void schedule(ThreadId tid)
{
    Bool turn_begins = running != &runners[tid];
    if (runner_starting(tid)) {
        sites_forget_calls(tid);
        conflicts_thread_starts(tid);
        perhaps_hold_at_start(running);
    }
    conflicts_thread_runs(tid);
    if (hold_continues(running)) {
        limit_turn(tid, 0);
        turn_hidden = !recorded_thread(tid)->disturbed;
    } else if (turn_begins) {
        limit_turn(tid, draw_turn(running));
    }
}

static void starting(ThreadId tid)
{
    turn_hidden = False;
    if (points_enabled)
        schedule(tid);
    if (!turn_hidden)
        recording->starting(tid);
    if (!points_enabled && log_is_open()) /* only now has the first thread a number */
        runner_starting(tid);
}

static Bool stopped(ThreadId tid) { return !turn_hidden && recording->stopped(tid); }

static void before_syscall(ThreadId tid, UInt number, const UWord *args)
{
    recording->before_syscall(tid, number, args);
    if (log_is_open())
        runner_before_syscall(tid, number, args);
}

/* A program with one thread runs at the speed of a plain recording. */
static void enable_points(ThreadId tid)
{
    sites_init();
    orders_init();
    conflicts_init();
    sites_forget_calls(tid);
    conflicts_thread_starts(tid);
    points_enabled = True;
    blocks_discard_all();
}

static void thread_created(ThreadId parent, ULong system_id)
{
    runners_unborn++;
    if (!plan.perturb || !exchange_open_report())
        return;
    if (!points_enabled)
        enable_points(parent);
    running = &runners[parent];
    conflicts_thread_runs(parent);
    conflicts_thread_created(system_id);
    conflicts_share_stack(parent, sites_caller_sp(VG_(get_SP)(parent)));
    perhaps_hold_at_start(running);
}

static void after_syscall(ThreadId tid, UInt number, const UWord *args, SysRes result)
{
    if (log_is_open())
        runner_after_syscall(tid, number, args, result);
    recording->after_syscall(tid, number, args, result);
    if (log_is_open() && number == __NR_clone && args[0] & VKI_CLONE_THREAD && !sr_isError(result))
        thread_created(tid, sr_Res(result));
}

static void start_afresh_in_child(ThreadId tid UNUSED)
{
    report = NULL;
    runners_forked();
    if (points_enabled) {
        points_enabled = False;
        blocks_discard_all();
    }
}

const Mode *chaos_init(const Mode *inner, const HChar *folder)
{
    static Mode mode;
    if (!exchange_init(folder))
        return inner;
    overrides_favour_new_threads(); /* Either may then be held. */
    recording = inner;
    mode = *inner;
    mode.starting = starting;
    mode.stopped = stopped;
    mode.before_syscall = before_syscall;
    mode.after_syscall = after_syscall;
    VG_(atfork)(NULL, NULL, start_afresh_in_child);
    return &mode;
}
