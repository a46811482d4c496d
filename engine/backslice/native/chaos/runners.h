/* The threads, as the scheduler sees them. Their waits are published for Python. */
#ifndef BACKSLICE_CHAOS_RUNNERS_H
#define BACKSLICE_CHAOS_RUNNERS_H

#include "chaos/wire.h"
#include "core.h"

typedef enum {
    RUNNER_BLOCKED, /* only another thread or a signal can end its wait */
    RUNNER_SLEEPS,  /* in a system call that may return of itself */
    RUNNER_READY,
} RunnerState;

typedef struct {
    Bool active;
    UInt rank;     /* 0 unless it serves an order */
    ULong length;  /* in the other threads' instructions. An idle nanosecond counts as one */
    ULong elapsed;
    ULong counted; /* the clock up to which `elapsed` is counted */
} Hold;

typedef struct {
    UInt number; /* 0 for an unused entry */
    ULong random;
    RunnerState state; /* as its system call began */
    Waiter wait;
    Hold hold;
    Bool resuming;  /* the next point is the one at which it was held */
    Bool gives_way; /* it is to be held at the next point */
} Runner;

/* By ThreadId, up to `runner_limit`. */
extern Runner runners[MAX_WAITERS];
extern ThreadId runner_limit;

/* The one that is in generated code, or last was. */
extern Runner *running;

/* Threads that are created, but have not had a turn. */
extern Int runners_unborn;

/* Returns whether this is the thread's first turn. */
Bool runner_starting(ThreadId tid);
void runner_before_syscall(ThreadId tid, UInt number, const UWord *args);
void runner_after_syscall(ThreadId tid, UInt number, const UWord *args, SysRes result);
void runners_forked(void);

RunnerState runner_state(const Runner *runner);

/* The next number below `limit` in the thread's own sequence, so that its choices depend little
   on the other threads' timing. */
ULong runner_draw(Runner *runner, ULong limit);

/* A number between 2^lowest and `limit`, with each magnitude as likely as any other. */
ULong runner_draw_magnitude(Runner *runner, UInt lowest, ULong limit);

/* The finaliser of SplitMix64. */
static inline ULong scramble(ULong bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#endif
