/* Runs one thread in the cache, and does what code there cannot: linking, exact stops, probes. */
#ifndef BACKSLICE_CACHE_DISPATCH_H
#define BACKSLICE_CACHE_DISPATCH_H

#include "core.h"

typedef enum {
    OUTCOME_STOPPED,  /* at the deadline, or for a probe or a step */
    OUTCOME_SLICE_OVER,
    OUTCOME_NEEDS_VEX, /* for the next instruction */
    OUTCOME_SYSCALL,
    OUTCOME_PAUSE,
    OUTCOME_FAULT,
} Outcome;

typedef struct {
    GuestState *state;
    ULong budget; /* it runs no more instructions than this... */
    ULong slice;  /* ...and ends some time after this many */
    ULong done;
    ULong detours; /* how often a probe, a watch or a step took it out of the cache */
    UInt shown;    /* this many more instructions are of a block that a step has seen */
    Bool near_deadline;
} Dispatch;

/* The processor must have been acquired, and the clock be exact. */
Outcome dispatch(Dispatch *run);

#endif
