/* The clock: the number of guest instructions executed so far, over all threads.

   Generated code counts down a budget of instructions, which it keeps in the running thread's
   shadow registers, and leaves for the scheduler rather than overdraw it. So the program never
   runs past the deadline. */
#ifndef BACKSLICE_CLOCK_H
#define BACKSLICE_CLOCK_H

#include "core.h"

/* These shadow the scheduler's own fields, and two that no instruction touches. */
enum {
    SLOT_BUDGET = sizeof(GuestState),
    SLOT_UNCOUNTED = sizeof(GuestState) + 8, /* at a fault: completed, but still in the budget */
    /* Why the block has ended. The first has a bit for each register that the log must supply. */
    SLOT_UNPREDICTABLE = sizeof(GuestState) + offsetof(GuestState, guest_SC_CLASS),
    SLOT_IN_SYSCALL = sizeof(GuestState) + offsetof(GuestState, guest_NRADDR),
};

#define NEVER (1ULL << 62)

/* Exact while no generated code runs. */
extern ULong clock_now;

/* Where the mode wants to be stopped. The deadline is this, unless a step has brought it nearer
   since the thread entered generated code. */
extern ULong clock_limit;
extern ULong clock_deadline;

void clock_set_limit(ULong clock);

ULong slot_get(ThreadId tid, Int slot);
void slot_set(ThreadId tid, Int slot, ULong value);

/* The thread enters and leaves generated code. */
void clock_start(ThreadId tid);
void clock_stop(ThreadId tid);
void clock_stop_at_fault(ThreadId tid);

/* For helpers that generated code calls. */
static inline ULong *clock_budget(GuestState *state)
{
    return (ULong *)((UChar *)state + SLOT_BUDGET);
}

/* Only before a block's first instruction. */
static inline void clock_stop_early(GuestState *state, ULong clock)
{
    *clock_budget(state) -= clock_deadline - clock;
    clock_deadline = clock;
}

#endif
