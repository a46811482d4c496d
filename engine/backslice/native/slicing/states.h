/* Copies of all that the walker knows of the running thread, each kept once, for shortcuts.c.

   They leave out the clocks at which instances start, and the numbers of those without a record. */
#ifndef BACKSLICE_SLICING_STATES_H
#define BACKSLICE_SLICING_STATES_H

#include "slicing/walker.h"

typedef struct State {
    struct State *next; /* with the same low bits of the hash */
    UWord hash;
    struct Shortcut *shortcuts;
    SizeT size;
    ULong words[];
} State;

/* NULL if the stack is too deep, or something waits that a copy cannot hold. */
State *states_capture(void);
void states_restore(const State *state);

/* Returns whether it had to forget all states. If not, there is room to learn a block. */
Bool states_make_room(void);

/* Memory that lasts as long as the states. */
void *states_allocate(SizeT size);

#endif
