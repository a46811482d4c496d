/* Faults of code in the cache, which runs on the program's stack with its state in the processor.

   Our handler runs on a stack of its own, and only makes that code leave. The core's handler is
   called afterwards, when the guest state and the clock are exact. */
#ifndef BACKSLICE_CACHE_FAULTS_H
#define BACKSLICE_CACHE_FAULTS_H

#include "core.h"

/* Call in each new thread of the host. */
void faults_thread_started(ThreadId tid);

/* Whether the latest fault may only mean that the instruction needs VEX (shared/guards.h). */
Bool faults_latest_is_guarded(void);

/* Hands the latest fault to the core. Returns only if the core has cured it by growing the stack. */
void faults_deliver(const GuestState *state);

#endif
