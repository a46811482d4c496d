/* Finds the pairs of sites at which two threads use the same memory, and reports them. This only
   guides later runs, so it may miss pairs. It leaves out the two commonest kinds whose order cannot
   be forced: under one mutex, and a creator's before it made the other thread. */
#ifndef BACKSLICE_CHAOS_CONFLICTS_H
#define BACKSLICE_CHAOS_CONFLICTS_H

#include "chaos/wire.h"
#include "core.h"

/* Accesses count as being to the same memory if they start in the same aligned word. */
enum { GRANULE = 4 };

typedef struct {
    Addr start;
    SizeT size;
} PrivateStack;

/* The running thread's accesses here are passed over, by generated code. */
extern PrivateStack private_stack;

/* Starts afresh, with the present report. */
void conflicts_init(void);

/* The running thread has made one with this id. */
void conflicts_thread_created(ULong system_id);

void conflicts_thread_starts(ThreadId tid);
void conflicts_thread_runs(ThreadId tid);

/* Other threads may use what the thread has on its stack from `address` up. */
void conflicts_share_stack(ThreadId tid, Addr address);

/* The running thread makes this access now. */
void conflicts_note(Addr address, Site *site);

#endif
