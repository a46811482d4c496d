/* A held thread passes up its turns in Valgrind's fair queue. Ijk_Yield would not do, since the
   thread runs on for 300 blocks after it. */
#include "chaos/holds.h"

#include "chaos/exchange.h"
#include "clock.h"

static ULong holds;

/* The lengths of the holds that ran out, during which the others may only have spun or slept. */
static ULong wasted;
static ULong patience_used;

/* Keeps a run within a small multiple of its usual length. */
static ULong longest_affordable(void)
{
    ULong allowed = 2 * plan.horizon + clock_now / 2;
    ULong spare = allowed > wasted ? (allowed - wasted) / 2 : 0;
    return max_of(min_of(spare, plan.horizon), 1 << plan.shortest_magnitude);
}

void hold_at_random(Runner *runner)
{
    if (holds > plan.free_holds + clock_now / plan.instructions_per_hold)
        return;
    holds++;
    ULong length = runner_draw_magnitude(runner, plan.shortest_magnitude, longest_affordable());
    runner->hold = (Hold){.active = True, .length = length, .counted = NEVER};
}

void hold_for_order(Runner *runner, UInt rank)
{
    runner->hold =
        (Hold){.active = True, .rank = rank, .length = longest_affordable(), .counted = NEVER};
}

void hold_end(Runner *runner) { runner->hold = (Hold){0}; }

void hold_before_exit(Runner *runner)
{
    for (ThreadId tid = 1; tid < runner_limit; tid++)
        hold_end(&runners[tid]);
    runner->hold = (Hold){.active = True, .length = plan.exit_length, .counted = NEVER};
}

static ULong now_in_nanoseconds(void)
{
    struct vki_timespec now;
    host_syscall(__NR_clock_gettime, VKI_CLOCK_MONOTONIC, (UWord)&now, 0, 0);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Returns how long it took. */
static ULong nap(void)
{
    ULong start = now_in_nanoseconds();
    host_syscall(__NR_nanosleep, (UWord)&(struct vki_timespec){0, plan.nap}, 0, 0, 0);
    return now_in_nanoseconds() - start;
}

/* Returns whether to wait any longer. An order may have to wait for a thread that sleeps much
   longer than the run computes, so it draws only on the run's patience. */
static Bool wait_for_sleepers(void)
{
    static ULong since, waited;
    if (since != clock_now)
        waited = 0;
    since = clock_now;
    if (waited > plan.grace && patience_used >= plan.patience)
        return False;
    ULong idle = nap();
    waited += idle;
    patience_used += waited > plan.grace ? idle : 0;
    for (ThreadId tid = 1; tid < runner_limit; tid++)
        if (runners[tid].hold.active && !runners[tid].hold.rank)
            runners[tid].hold.elapsed += idle;
    return True;
}

static RunnerState readiest_unheld(void)
{
    RunnerState best = runners_unborn ? RUNNER_READY : RUNNER_BLOCKED;
    for (ThreadId tid = 1; tid < runner_limit && best != RUNNER_READY; tid++)
        if (runners[tid].number && !runners[tid].hold.active)
            best = max_of(best, runner_state(&runners[tid]));
    return best;
}

static Bool ends_sooner(const Hold *one, const Hold *other)
{
    if (one->rank != other->rank)
        return one->rank < other->rank;
    return one->length + other->elapsed < other->length + one->elapsed;
}

static void end_soonest_hold(Runner *soonest)
{
    for (ThreadId tid = 1; tid < runner_limit; tid++)
        if (runners[tid].hold.active && ends_sooner(&runners[tid].hold, &soonest->hold))
            soonest = &runners[tid];
    hold_end(soonest);
}

Bool hold_continues(Runner *runner)
{
    Hold *hold = &runner->hold;
    if (!hold->active)
        return False;
    Bool stalled = hold->counted == clock_now;
    if (hold->counted < clock_now)
        hold->elapsed += clock_now - hold->counted + plan.turn_cost;
    hold->counted = clock_now;
    if (hold->elapsed >= hold->length) {
        wasted += hold->length;
        hold_end(runner);
        return False;
    }
    RunnerState others = readiest_unheld();
    if (others == RUNNER_BLOCKED || (stalled && others == RUNNER_SLEEPS && !wait_for_sleepers())) {
        end_soonest_hold(runner);
    } else if (stalled && others == RUNNER_READY) { /* the kernel has yet to run that thread */
        nap();
        hold->elapsed += plan.turn_cost;
    }
    return hold->active;
}
