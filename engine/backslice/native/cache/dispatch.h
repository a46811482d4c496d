/* Runs one thread in the cache, and does what code there cannot: linking, exact stops, probes. */
#ifndef BACKSLICE_CACHE_DISPATCH_H
#define BACKSLICE_CACHE_DISPATCH_H

#include "core.h"

typedef enum {
    OUTCOME_STOPPED,  /* at the deadline, or for a probe */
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
    ULong detours; /* how often a probe or a watch took it out of the cache */
} Dispatch;

/* The processor must have been acquired. */
Outcome dispatch(Dispatch *run);

#endif
