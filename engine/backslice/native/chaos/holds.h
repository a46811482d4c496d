/* Holds threads back while others run.

   The core still gives each thread its turns, in a fair queue; a held thread passes them up. Every
   hold ends: when its length has run out, or when no other thread can go on. So a hold is only a
   delay that the kernel could have caused too, and never a deadlock. */
#ifndef BACKSLICE_CHAOS_HOLDS_H
#define BACKSLICE_CHAOS_HOLDS_H

#include "chaos/runners.h"

void hold_at_random(Runner *runner);

/* For as long as the run can afford. The caller ends it early with `hold_end`. When one of
   several must end, it is the one of the lowest rank. */
void hold_for_order(Runner *runner, UInt rank);
void hold_end(Runner *runner);

/* Lets the others run on for a moment, with whatever the program has torn down by now. */
void hold_before_exit(Runner *runner);

/* At each of the thread's turns: whether it must pass this one up. */
Bool hold_continues(Runner *runner);

#endif
